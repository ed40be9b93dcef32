"""Where the command starts. It imports little, so that Ctrl-C is handled from the first moment."""

import os
import signal
import sys
import threading
from types import FrameType
from typing import Any


def launch() -> None:
    # A shell starts a background job with Ctrl-C ignored, and that must stay so.
    ignored = signal.getsignal(signal.SIGINT) is signal.SIG_IGN
    at_once = signal.SIG_IGN if ignored else signal.SIG_DFL
    signal.signal(signal.SIGINT, at_once)  # There is nothing to clean up yet.
    from listing_tagger.cli.app import main

    sys.unraisablehook = _repeat_lost_interrupt
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN if ignored else _interrupt)
        main()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, at_once)  # Exit handlers would print a traceback.


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Waits for an import to end, since compiled libraries turn its interruption into errors."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if not frame:
        raise KeyboardInterrupt
    _interrupt_soon()


def _repeat_lost_interrupt(unraisable: Any) -> None:
    """Python cannot raise out of a finaliser or a C library's callback, and numba runs many."""
    if unraisable.exc_type is KeyboardInterrupt:
        _interrupt_soon()
    else:
        sys.__unraisablehook__(unraisable)


def _interrupt_soon() -> None:
    timer = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))
    timer.daemon = True
    timer.start()


if __name__ == "__main__":
    launch()
