"""Logs on standard error, as text for people or as JSON lines for collectors."""

import json
import logging
import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Literal

Format = Literal["text", "json"]
Level = Literal["debug", "info", "warning", "error"]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Messages quote sellers' text, which must not forge a line or drive the terminal.
        message = _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], record.message)
        message = message.replace("\n", "\n    ")
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname} {message}"


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _StandardErrorHandler(logging.StreamHandler):
    def emit(self, record: logging.LogRecord) -> None:
        # A spinner or progress bar replaces sys.stderr, to print lines above itself.
        self.stream = sys.stderr
        super().emit(record)


def configure(log_format: Format = "text", level: Level = "info") -> None:
    """`level` is for our own messages. Libraries speak from warnings up."""
    global _repeat
    _repeat = partial(configure, log_format, level)
    threshold = logging.getLevelNamesMapping()[level.upper()]
    handler = _StandardErrorHandler()
    handler.setFormatter(_JsonFormatter() if log_format == "json" else _TextFormatter())
    # At lower levels, HTTP and object-store clients log their requests, credentials included.
    logging.basicConfig(level=max(threshold, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("listing_tagger").setLevel(threshold)
    logging.captureWarnings(True)


_repeat: Callable[[], None] = configure


def for_child_process() -> Callable[[], None]:
    """A function to hand to a spawned process, which makes it log as this one does."""
    return _repeat
