"""How far a long read has come, and how long it has left."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

logger = logging.getLogger(__name__)

_LOG_EVERY_SECONDS = 5.0


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and otherwise log lines. Call what it gives with the count done."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task(description, total=total, completed=done)
    logged_at = 0.0

    def show(count: int) -> None:
        nonlocal logged_at
        bar.update(task, completed=count)
        seconds = bar.tasks[0].time_remaining
        is_due = time.monotonic() > logged_at + _LOG_EVERY_SECONDS
        if bar.disable and is_due and seconds is not None:
            logged_at = time.monotonic()
            left = timedelta(seconds=seconds)
            logger.info("%s: %s of %s, %s left", description, f"{count:,}", f"{total:,}", left)

    with bar:
        yield show
