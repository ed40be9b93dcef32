"""Progress of long work, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

logger = logging.getLogger("listing_tagger")

_LOG_EVERY_SECONDS = 5.0


@contextmanager
def step(description: str) -> Iterator[None]:
    """Logs a stage of long work as it starts, with a spinner on a terminal."""
    started = time.monotonic()
    logger.info("%s", description)
    if sys.stderr.isatty() and logger.isEnabledFor(logging.INFO):
        from rich.console import Console

        with Console(stderr=True).status(""):
            yield
    else:
        yield
    logger.debug("%s took %.1f s", description, time.monotonic() - started)


@contextmanager
def counted(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and otherwise log lines. Call what it gives with the count done."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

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
