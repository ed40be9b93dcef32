import os
import shutil
import subprocess
import sys
from pathlib import Path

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


def test_a_cached_loop_is_reused_until_a_file_that_it_reads_changes(tmp_path):
    source, caches = Path(listing_tagger.__file__).parent, shutil.ignore_patterns("__pycache__")
    featurizers = shutil.copytree(source, tmp_path / source.name, ignore=caches) / "featurizers"
    (featurizers / "loop.py").write_text(LOOP)

    def call_with(value):
        (featurizers / "constant.py").write_text(f"ANSWER = {value}")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-B", "-c", CALL], env=environment).split()

    assert [call_with(1), call_with(1), call_with(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
