"""Keeps text in a CSV file from running as a spreadsheet formula, in a way that can be undone."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from listing_tagger.serving.decoding.cells import as_text

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def guarded_column(texts: list[str | None]) -> list[str | None]:
    """Empty cells become None."""
    return [(text if text[0].isalnum() else guarded(text)) if text else None for text in texts]


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([guarded(as_text(cell) or "") for cell in row] for row in rows)
    return text.getvalue()


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
