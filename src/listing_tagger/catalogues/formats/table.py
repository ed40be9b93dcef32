"""The table that every format is read into, and how its header is found among rows of cells."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from listing_tagger.catalogues.columns import Columns
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.serving.decoding.cells import as_text

logger = logging.getLogger(__name__)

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
    text_columns: Collection[str] = ()
    """Those that are sure to hold nothing but decoded text, or None."""
    platform: str | None = None
    """Where the format alone says whose columns these are."""
    grid: "GridRows | None" = None
    """For delimited text and sheets, the same rows as bare cells. Use either these or `rows`."""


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


GridRows = Iterable[tuple[int, list[Any] | Unreadable]]

HEADER_WITHIN = 40


class Header(NamedTuple):
    has_title: bool
    is_a_platforms: bool
    known_names: int
    cells_in_line: int
    """How many cells, in it and below it, are in rows of its width."""
    number: int
    """Its row, or 0 in a table without one."""
    names: list[str]


def find_header(first_rows: GridRows, options: FileOptions) -> Header:
    """The row that reads most like a header: reports often have a title and a date above it."""
    columns = Columns(options.column)
    rows = [(number, cells) for number, cells in first_rows if isinstance(cells, list)]
    widths = Counter(len(cells) for _, cells in rows)
    guesses = []
    for number, cells in rows:
        names = [str(as_text(cell) or "").strip() for cell in cells]
        # A title that a spreadsheet padded with empty cells is as wide as the header below it.
        filled = sum(map(bool, names)) * widths[len(cells)]
        guesses.append(Header(*columns.recognise(names), filled, number, names))
    best = _likeliest(guesses) if guesses else Header(False, False, 0, 0, 0, [])
    headed = options.header
    if headed is None:
        headed = not columns.by_number or best.has_title or best.known_names > 1
    if headed:
        return best
    numbers = [str(number + 1) for number in range(max(widths, default=0))]
    agreeing = max((count * width for width, count in widths.items() if width > 1), default=0)
    return Header(False, False, 0, agreeing, 0, numbers)


def _likeliest(guesses: list[Header]) -> Header:
    """The first row that is about as full as the others, unless another has better names."""
    fullest = max(guess.cells_in_line for guess in guesses)
    first_full = next((guess for guess in guesses if 2 * guess.cells_in_line > fullest), guesses[0])
    # One familiar word, such as "product", may well be a cell of an ordinary row.
    named = [
        g
        for g in guesses
        if g.known_names > 1 or (g.has_title and len(g.names) == 1 == len(first_full.names))
    ]
    return max([first_full, *named], key=lambda guess: guess[:4])


def below(rows: GridRows, header: Header, file: str) -> Iterator[tuple[int, Cells | Unreadable]]:
    names = unique_names(header.names)
    for number, cells in rows:
        if number <= header.number:
            if number < header.number:
                logger.info("%s: row %d is above the header, and is left out", file, number)
        elif isinstance(cells, Unreadable):
            yield number, cells
        elif len(cells) > len(names) and any(cells[len(names) :]):
            reason = f"it has {len(cells)} cells, and the table has {len(names)} columns"
            yield number, Unreadable(f"{reason}; put quotes around a cell that holds the delimiter")
        elif cells != header.names or not header.number:  # Joined files repeat their header.
            yield number, dict(zip(names, cells))  # noqa: B905 (a keyword is slow)
