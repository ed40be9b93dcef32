"""CSV, with commas, semicolons, tabs or bars, and the guard that keeps its text from running."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from listing_tagger.catalogues.formats.table import (
    HEADER_WITHIN,
    Header,
    Table,
    Unreadable,
    below,
    find_header,
    unique_names,
)
from listing_tagger.catalogues.formats.text import MAX_LINE_LENGTH, TOO_LONG, TextFile, is_decoded
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError
from listing_tagger.serving.decoding.cells import as_text

DELIMITERS = ",;\t|"
MAX_CELL_LENGTH = 1_000_000
_FIRST_LINES = 2_000
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_has_guard = re.compile(r"'[\s=+\-@＝＋－＠]").search
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def read(text: TextFile, options: FileOptions) -> Table:
    csv.field_size_limit(MAX_CELL_LENGTH)
    lines = _decoded_lines(text)
    first_lines = list(itertools.islice(lines, _FIRST_LINES))
    headers = {
        delimiter: find_header(
            itertools.islice(_split(first_lines, delimiter), HEADER_WITHIN), options
        )
        for delimiter in DELIMITERS
    }
    delimiter = max(headers, key=lambda delimiter: _likelihood(headers[delimiter]))
    rows = _split(itertools.chain(first_lines, lines), delimiter)
    names = unique_names(headers[delimiter].names)
    return Table(
        below(rows, headers[delimiter], text.name),
        names,
        delimiter=delimiter,
        from_spreadsheet=text.has_byte_order_mark,
        text_columns=names,
        grid=rows,
    )


def _likelihood(header: Header) -> tuple[int, ...]:
    # Any delimiter that the file lacks splits it, very consistently, into one column.
    return *header[:3], len(header.names) > 1, header.cells_in_line


def _decoded_lines(text: TextFile) -> Iterator[str]:
    """Each with its line end. They are checked a block at a time, which is quicker."""

    def blocks() -> Iterator[list[str]]:
        done = 0
        for lines in text.line_blocks():
            if max(map(len, lines), default=0) > MAX_LINE_LENGTH:
                raise UserError(
                    f"{text.name}: line {done + 1} {TOO_LONG}. Shorten it or remove it."
                )
            for line in itertools.filterfalse(str.isascii, lines):
                if not is_decoded(line):
                    number = done + lines.index(line) + 1
                    raise UserError(f"{text.name}, at line {number}, {text.encoding_advice}")
            done += len(lines)
            yield [line + "\n" for line in lines]

    return itertools.chain.from_iterable(blocks())


def _split(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str] | Unreadable]]:
    """A quote that is never closed spoils one row: the lines that it swallowed are read again."""
    unread = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in itertools.chain((again.popleft() for _ in range(len(again))), unread):
            taken.append(line)
            yield line

    number, width = 1, 0
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, skipinitialspace=True, strict=True
            ):
                joined = "".join(cells)
                is_odd = len(taken) > 1 or len(cells) != width
                if (
                    is_odd
                    and delimiter in joined
                    and _swallowed_rows(taken, cells, delimiter, width)
                ):
                    raise csv.Error("it runs into the rows below")
                if joined and not joined.isspace():
                    width = len(cells)
                    yield (
                        number,
                        list(map(unguarded, cells))
                        if "'" in joined and _has_guard(joined)
                        else cells,
                    )
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if delimiter == "\t":
                # Many feeds never quote, so a quote that starts a cell is the seller's own.
                yield number, taken[0].removesuffix("\n").split(delimiter)
            else:
                yield number, Unreadable(f"a quote is not closed, or a cell is too long ({error})")
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()


def _swallowed_rows(lines: list[str], cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a stray quote ran on to another, such as the inch sign in `Shade 12"`.

    A cell with line breaks shares one row's delimiters among its lines. Here each line has a row's.
    """
    if delimiter == "\t":
        counts = [line.lstrip().count(delimiter) for line in lines if line.strip()]
        if len(lines) == 1:
            return len(cells) < width == lines[0].count(delimiter) + 1
        return width > 1 and all(2 * count >= width for count in counts)
    # Commas and semicolons also stand in prose, where a space follows them.
    return (
        len(lines) > 1 < width
        and all(line.count(delimiter) == width - 1 for line in lines)
        and not any(f"{delimiter} " in cell for cell in cells)
    )


def guarded(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([guarded(as_text(cell) or "") for cell in row] for row in rows)
    return text.getvalue()


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
