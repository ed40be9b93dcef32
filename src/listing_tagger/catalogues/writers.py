"""Tags as JSON lines, or as further columns beside the user's own."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from listing_tagger.catalogues.cells import as_text
from listing_tagger.catalogues.formats.table import Cells, Table
from listing_tagger.catalogues.formulas import guarded
from listing_tagger.catalogues.reader import Row
from listing_tagger.errors import UserError
from listing_tagger.events import Listing, Result, path_text
from listing_tagger.models.tagger import Tagger

TAG_COLUMNS = {
    "tagged_id": "string",
    "tagged_category": "string",
    "tagged_category_id": "string",
    "tagged_confidence": "double",
    "tagged_accepted_category": "string",
    "tagged_needs_review": "bool",
    "tagged_clarity": "double",
    "tagged_conciseness": "double",
    "tagged_issues": "string",
    "tagged_suggested_title": "string",
    "tagged_model_version": "string",
    "tagged_error": "string",
}

_encode = msgspec.json.Encoder().encode


class Writer:
    """`render` runs where the tagging does, so that little is left for the one writing thread."""

    @staticmethod
    def render(tagger: Tagger, listings: list[Listing]) -> list[Any]:
        raise NotImplementedError

    def write(self, rows: list[Row], rendered: Iterator[Any]) -> None:
        """`rendered` has an item for each row that has a listing."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class JsonLinesWriter(Writer):
    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream

    @staticmethod
    def render(tagger: Tagger, listings: list[Listing]) -> list[bytes]:
        categories, qualities, _ = tagger.tag_as_json(listings)
        events: Any = map(msgspec.Raw, categories), map(msgspec.Raw, qualities)
        return list(map(_encode, map(Result, [listing.id for listing in listings], *events)))

    def write(self, rows: list[Row], rendered: Iterator[bytes]) -> None:
        lines = [
            next(rendered) if row.listing else _encode({"id": row.id, "error": row.error})
            for row in rows
        ]
        self.stream.write(b"\n".join([*lines, b""]))


class TableWriter(Writer):
    def __init__(self, columns: Iterable[str]) -> None:
        self.known = dict.fromkeys(columns)
        # A file that is tagged a second time gets new tags in place of the old.
        self.own = [name for name in self.known if name not in TAG_COLUMNS]

    @staticmethod
    def render(tagger: Tagger, listings: list[Listing]) -> list[tuple]:
        return [
            (
                result.id,
                path_text(result.category.path),
                result.category.category_id,
                result.category.confidence,
                path_text(result.category.accepted_path),
                result.category.needs_review,
                result.quality.clarity,
                result.quality.conciseness,
                "; ".join(issue.message for issue in result.quality.issues),
                result.quality.suggested_title,
                result.quality.model_version,
                None,
            )
            for result in tagger.tag(listings)
        ]

    def _joined(self, rows: list[Row], rendered: Iterator[tuple]) -> Iterator[list[Any]]:
        untagged = [None] * (len(TAG_COLUMNS) - 2)
        for row in rows:
            self._refuse_new_columns(row.cells)
            tags = next(rendered) if row.listing else (row.id, *untagged, row.error)
            yield [*map(row.cells.get, self.own), *tags]

    def _refuse_new_columns(self, cells: Cells) -> None:
        if not cells.keys() <= self.known.keys():
            raise UserError(
                f"The field {min(cells.keys() - self.known.keys())!r} first appears after the "
                "table's header was written. Give the input as a file, which can be read twice."
            )


class CsvWriter(TableWriter):
    def __init__(self, stream: BinaryIO, columns: list[str], source: Table, delimiter: str) -> None:
        super().__init__(columns)
        self.stream, self.delimiter = stream, delimiter
        if source.from_spreadsheet:
            stream.write(codecs.BOM_UTF8)  # Without it, Excel takes UTF-8 for the local code page.
        stream.write(csv_text([[*self.own, *TAG_COLUMNS]], delimiter).encode())

    def write(self, rows: list[Row], rendered: Iterator[tuple]) -> None:
        self.stream.write(csv_text(self._joined(rows, rendered), self.delimiter).encode())


class ParquetWriter(TableWriter):
    """Columns from a Parquet file keep their types. Those of other files are text."""

    def __init__(self, stream: BinaryIO, columns: list[str], source: Table) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        super().__init__(columns)
        types = source.arrow_schema
        self.as_text = len(self.own) if types is None else 0
        own = [(name, "string") if types is None else types.field(name) for name in self.own]
        self.file = pq.ParquetWriter(stream, pa.schema([*own, *TAG_COLUMNS.items()]))

    def write(self, rows: list[Row], rendered: Iterator[tuple]) -> None:
        import pyarrow as pa

        columns = list(zip(*self._joined(rows, rendered), strict=True))
        columns[: self.as_text] = [tuple(map(_cell, column)) for column in columns[: self.as_text]]
        self.file.write_table(pa.table(list(map(list, columns)), schema=self.file.schema))

    def close(self) -> None:
        self.file.close()


def csv_text(rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """No cell of it runs as a formula."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [guarded(cell) if type(cell) is str else _guarded_cell(cell) for cell in row]
        for row in rows
    )
    return text.getvalue()


def _guarded_cell(value: Any) -> str:
    return "" if value is None else guarded(_cell(value) or "")


def _cell(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return _encode(value).decode() if isinstance(value, list | dict | bool) else as_text(value)
