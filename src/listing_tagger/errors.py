"""Errors that a user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Its message names the cause and the remedy, so the command line prints no traceback."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the imports of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{purpose} needs {error.name}, which is not installed. "
            f"In a checkout of listing-tagger, run: pip install '.[{extra}]'"
        ) from error
