import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import listing_tagger

LOOP = """
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.constant import ANSWER

@compiled
def answer():
    return ANSWER
"""
CALL = (
    "from listing_tagger.featurizers.loop import answer;"
    "print(answer(), len(answer.stats.cache_hits))"
)


@pytest.fixture
def call_with(tmp_path):
    """Runs a loop that returns the value in a copy of the package, and gives its cache hits too."""
    source, caches = Path(listing_tagger.__file__).parent, shutil.ignore_patterns("__pycache__")
    featurizers = shutil.copytree(source, tmp_path / source.name, ignore=caches) / "featurizers"
    (featurizers / "loop.py").write_text(LOOP)

    def call_with(value, **variables):
        (featurizers / "constant.py").write_text(f"ANSWER = {value}")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)} | variables
        printed = subprocess.check_output([sys.executable, "-B", "-c", CALL], env=environment)
        return tuple(map(int, printed.split()))

    return call_with


def test_a_cached_loop_is_reused_until_a_file_that_it_reads_changes(call_with):
    assert [call_with(1), call_with(1), call_with(2)] == [(1, 0), (1, 1), (2, 0)]


def test_a_read_only_install_and_home_use_a_private_temporary_folder(call_with, tmp_path):
    # A file in a folder's place stops even root from writing there.
    blocked = tmp_path / "listing_tagger" / "featurizers" / "__pycache__"
    blocked.touch()
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    variables["TMPDIR"] = str(tmp_path)
    assert [call_with(1, **variables), call_with(1, **variables)] == [(1, 0), (1, 1)]

    [folder] = tmp_path.glob("listing-tagger-compiled-*")
    folder.chmod(0o777)
    assert call_with(1, **variables) == (1, 0)
