import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_no_compiled_loop_leaves_its_arrays(tmp_path):
    # Cached machine code has no checks in it, so this compiles afresh, and unoptimised for speed.
    checks = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    script = Path(__file__).with_name("odd_listings.py")
    run = subprocess.run(
        [sys.executable, script], env=os.environ | checks, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
