"""A script that leads the brokers' process group, and ends it when its own parent is gone.

The kernel closes the parent's end of standard input however the parent ends, SIGKILL included.
"""

import os
import shutil
import signal
import sys

if __name__ == "__main__":
    sys.stdin.read()
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)
