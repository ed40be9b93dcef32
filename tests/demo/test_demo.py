import os
import re
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.retraining.support import is_alive
from tests.support.streams import command, wait_until


@pytest.mark.slow
def test_the_demo_shows_the_whole_loop_and_leaves_nothing_behind(tmp_path):
    recipe, scratch = tmp_path / "quick.toml", tmp_path / "scratch"
    recipe.write_text("folds = 3")
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    output, descendants = "", set()
    arguments = "demo", "--seconds", 1, "--recipe", recipe
    with command(*arguments, stdout=subprocess.PIPE, env=environment) as demo:
        for line in demo.stdout:
            output += line
            with suppress(psutil.NoSuchProcess):
                descendants.update(psutil.Process(demo.pid).children(recursive=True))
        assert demo.wait() == 0

    assert "synthetic, model-labelled" in output
    assert re.search(r"labels for \w+ arrive.*Promoted.*switched.*got both events", output, re.S)
    assert re.search(r"It put [1-9]\d* of the last", output)
    assert "\x1b" not in output
    assert len(descendants) >= 2
    wait_until(lambda: not any(map(is_alive, descendants)))
    assert not list(scratch.glob("listing-tagger*"))
