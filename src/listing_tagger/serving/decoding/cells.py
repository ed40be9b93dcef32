"""One value from a file, an event or Python. Each function raises ValueError for a bad one."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import Any

# How databases, spreadsheets and pandas write a missing value.
MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"}
MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

MAX_PARTS = 10_000

_GRADES = dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y"), 1) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "f", "no", "n"), 0
)
_ID_AS_FORMULA = re.compile(r'="(.*)"')
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d")


def plain(value: Any) -> Any:
    """As one of Python's own types, with None for each library's kind of missing value."""
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        value = value.tolist()
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, float):
        return None if value != value else value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return list(value) if isinstance(value, tuple) else value


def as_text(value: Any) -> Any:
    """Lists and objects are left as they are."""
    if type(value) is str or (value := plain(value)) is None or isinstance(value, list | dict):
        return value
    if isinstance(value, float):
        return str(value).removesuffix(".0")  # A sheet holds 17 as 17.0.
    return value.decode() if isinstance(value, bytes) else str(value)


def text(value: Any, field: str, joiner: str | None = None) -> str | None:
    """A number counts as its text. With a `joiner`, so does a list of texts."""
    if type(value) is not str:
        value = plain(value)
        if joiner and isinstance(value, list) and len(value) <= MAX_PARTS:
            return joiner.join(filter(None, (text(part, field) for part in value)))
        if field == "brand" and isinstance(value, Mapping) and type(value.get("name")) is str:
            value = value["name"]  # As schema.org and shops' APIs give it.
        if isinstance(value, list | Mapping | bool):
            kind = {list: "a list", bool: "true or false"}.get(type(value), "an object")
            raise ValueError(f"{field} must be text, not {kind}")
        if (value := as_text(value)) is None:
            return None
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise UnicodeError(f"{field} is not UTF-8, or has a lone surrogate") from None
    return value


def listing_id(value: Any) -> str | None:
    """An id from a file, where a spreadsheet may have altered it."""
    if type(value) is str and value.isalnum():
        return value
    found = (text(value, "id") or "").strip()
    if found.startswith("=") and (quoted := _ID_AS_FORMULA.fullmatch(found)):
        return quoted[1]  # ="007" is how an export keeps Excel from dropping the zeros.
    if "+" in found and _ROUNDED_ID.fullmatch(found):
        raise ValueError(f"a spreadsheet has rounded the id to {found}; format that column as text")
    return found or None


def grade(value: Any, field: str) -> int | None:
    word = str(plain(value)).strip().lower()
    if word in MISSING:
        return None
    if word not in _GRADES:
        raise ValueError(f"{field} is {word[:40]!r}; write 1 or 0, true or false, or yes or no")
    return _GRADES[word]
