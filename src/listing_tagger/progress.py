"""Progress of long work, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("listing_tagger")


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
