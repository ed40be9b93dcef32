"""Ctrl-C gives no traceback, whenever it comes."""

import signal
import subprocess
import sys

import pytest

LAUNCH = """
import runpy, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
%s
runpy.run_module("listing_tagger", run_name="__main__")
"""
AT_THE_FIRST_LIBRARY = """
def press(event, arguments):
    if event == "import" and arguments[0] in ("msgspec", "cyclopts"):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(press)
"""
IN_A_COMMAND = """
from listing_tagger.cli import app
app.main = lambda: (__import__("library"), time.sleep(60))
"""
# As NumPy's compiled modules do.
MASKING = """
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    raise ImportError
"""
IN_A_FINALISER = """
class Handle:
    def __del__(self):
        raise KeyboardInterrupt
Handle()
"""
CHILD = """
import multiprocessing, os, signal
from listing_tagger.streams.worker.supervisor import interrupts_held
signal.signal(signal.SIGINT, signal.default_int_handler)
context = multiprocessing.get_context("spawn")
child = context.Process(target=signal.raise_signal, args=[signal.SIGINT])
with interrupts_held():
    child.start()
child.join()
print(child.exitcode, signal.pthread_sigmask(signal.SIG_BLOCK, []))
"""


def launch(preparation, folder):
    command = [sys.executable, "-c", LAUNCH % preparation, "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    return ended.returncode, ended.stderr


def test_ctrl_c_just_after_launch_ends_the_command_quietly(tmp_path):
    assert launch(AT_THE_FIRST_LIBRARY, tmp_path) == (-signal.SIGINT, "")


@pytest.mark.parametrize("library", [MASKING, IN_A_FINALISER], ids=["masked", "lost"])
def test_ctrl_c_inside_a_library_ends_the_command_quietly(tmp_path, library):
    (tmp_path / "library.py").write_text("import signal" + library)
    assert launch(IN_A_COMMAND, tmp_path) == (128 + signal.SIGINT, "")


def test_a_child_that_is_starting_does_not_see_ctrl_c():
    assert subprocess.check_output([sys.executable, "-c", CHILD], text=True) == "0 set()\n"
