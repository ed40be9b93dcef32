"""What every file format is read into."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

Cells = dict[str, Any]

# Headers, columns and decimal marks are recognised from this many rows.
PREVIEW_ROWS = 1_000


class Unreadable(NamedTuple):
    """A row that could not be split into cells."""

    reason: str


@dataclass
class Table:
    rows: Iterator[tuple[int, Cells | Unreadable]]
    """Each with its number in the file. Empty rows are left out."""
    columns: list[str] | None
    """None for JSON, where each row names its own."""
    numbered_by: str = "line"
    delimiter: str | None = None
    arrow_schema: Any = None
    """The types of a Parquet file's columns."""
    from_spreadsheet: bool = False


def unique_names(header: list[str]) -> list[str]:
    """Every column keeps a name of its own, also where the header is blank or repeats itself."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        names[name if name and name not in names else f"{name} (column {number})".strip()] = None
    return list(names)


def frame_library(value: object) -> str | None:
    """Told by the class, so that neither pandas nor Polars has to be installed."""
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return min(packages & {"pandas", "polars", "pyarrow"}, default=None)
