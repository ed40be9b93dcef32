"""A cell's value as a field's. Each function raises ValueError for one that it cannot read."""

import ast
import html
import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from listing_tagger.events import CategoryPath, parse_path

# How databases, spreadsheets and pandas write a missing value.
MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"}
MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

_GRADES = dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y"), 1) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "f", "no", "n"), 0
)
_ID_AS_FORMULA = re.compile(r'="(.*)"')
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d")


def as_text(value: Any) -> Any:
    """Lists and objects are left as they are."""
    if value is None or isinstance(value, str | list | dict):
        return value
    if isinstance(value, float):
        # A sheet holds 17 as 17.0, and pandas holds a missing text as NaN.
        return None if value != value else str(value).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)


def text(value: Any, field: str) -> str | None:
    if type(value) is str or value is None:
        return value or None
    if isinstance(value, list | dict):
        raise ValueError(f"{field} must be text, not a list or an object")
    return as_text(value)


def code(value: Any, field: str) -> str | None:
    return None if value is None else (text(value, field) or "").strip() or None


def listing_id(value: Any) -> str | None:
    if type(value) is str and value.isalnum():
        return value
    found = code(value, "id") or ""
    if found.startswith("=") and (quoted := _ID_AS_FORMULA.fullmatch(found)):
        return quoted[1]  # ="007" is how an export keeps Excel from dropping the zeros.
    if "+" in found and _ROUNDED_ID.fullmatch(found):
        raise ValueError(f"a spreadsheet has rounded the id to {found}; format that column as text")
    return found or None


def grade(value: Any, field: str) -> int | None:
    word = str(value).strip().lower()
    if word in MISSING:
        return None
    if word not in _GRADES:
        raise ValueError(f"{field} is {word[:40]!r}; write 1 or 0, true or false, or yes or no")
    return _GRADES[word]


def category(values: list[Any]) -> CategoryPath | None:
    """From one cell that holds the whole path, or from a cell for each level."""
    if len(values) == 1 and not isinstance(values[0], list):
        return _whole_path(text(values[0], "category") or "")
    levels = values[0] if len(values) == 1 else values
    return _path_of_levels(tuple(text(level, "category") or "" for level in levels))


# The caches also let a million labels share a few thousand tuples.
@lru_cache(maxsize=50_000)
def _whole_path(cell: str) -> CategoryPath | None:
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                levels = parse(cell)
                break
        else:
            levels = None
        if isinstance(levels, list):
            return category(levels if len(levels) == 1 else [levels])
    if cell.lower() in MISSING:
        return None
    # Google asks feeds to write ">" as "&gt;".
    return parse_path(html.unescape(cell) if "&gt;" in cell else cell) or None


@lru_cache(maxsize=50_000)
def _path_of_levels(levels: tuple[str, ...]) -> CategoryPath | None:
    named = list(levels)
    while named and named[-1].strip().lower() in MISSING:
        named.pop()
    return parse_path(named) or None
