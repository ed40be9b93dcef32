"""Tags as further columns beside the user's own."""

import codecs
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from listing_tagger.catalogues.formats.delimited import guarded, guarded_column
from listing_tagger.catalogues.formats.table import Cells, Table
from listing_tagger.catalogues.reader import Row
from listing_tagger.errors import UserError
from listing_tagger.events import Listing, path_text
from listing_tagger.serving.decoding.cells import as_text
from listing_tagger.serving.tagger import Tagger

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
# Only for a version that has a mapping to a second taxonomy.
MAPPED_COLUMNS = {"tagged_mapped_category": "string", "tagged_mapped_category_id": "string"}


class TableWriter:
    def __init__(self, tagger: Tagger, columns: Iterable[str] = ()) -> None:
        self.tagger = tagger
        self.is_mapped = bool(tagger.model.category.taxonomy.mapped_paths)
        self.tags = pyarrow.schema(
            (TAG_COLUMNS | (MAPPED_COLUMNS if self.is_mapped else {})).items()
        )
        self.known = dict.fromkeys(columns)
        # A file that is tagged a second time gets new tags in place of the old.
        self.own = [name for name in self.known if name not in TAG_COLUMNS | MAPPED_COLUMNS]

    def render(self, listings: list[Listing]) -> list[tuple]:
        results = self.tagger.tag(listings)
        tags = [
            (
                result.id,
                path_text(result.category.path),
                result.category.category_id,
                result.category.confidence,
                path_text(result.category.accepted_path),
                result.category.needs_review,
                result.quality.clarity,
                result.quality.conciseness,
                "; ".join([issue.message for issue in result.quality.issues]),
                result.quality.suggested_title,
                result.quality.model_version,
                None,
            )
            for result in results
        ]
        if not self.is_mapped:
            return tags
        events = (result.category for result in results)
        return [
            (*row, event.mapped_path and path_text(event.mapped_path), event.mapped_category_id)
            for row, event in zip(tags, events, strict=True)
        ]

    def tag_columns(self, rows: list[Row], rendered: Iterator[tuple]) -> list[list]:
        tags = [next(rendered) if row.listing else self._untagged(row) for row in rows]
        return list(map(list, zip(*tags, strict=True)))

    def _untagged(self, row: Row) -> tuple:
        return tuple(map({"tagged_id": row.id, "tagged_error": row.error}.get, self.tags.names))

    def _columns(self, rows: list[Row], rendered: Iterator[tuple]) -> tuple[list[list], list[list]]:
        """The user's own, and ours."""
        for row in rows:
            self._refuse_new_columns(row.cells)
        own = [[row.cells.get(name) for row in rows] for name in self.own]
        return own, self.tag_columns(rows, rendered)

    def _refuse_new_columns(self, cells: Cells) -> None:
        if not cells.keys() <= self.known.keys():
            raise UserError(
                f"The field {min(cells.keys() - self.known.keys())!r} first appears after the "
                "table's header was written. Give the input as a file, which can be read twice."
            )


class CsvWriter(TableWriter):
    """Arrow writes five times as fast as the csv module."""

    def __init__(
        self, tagger: Tagger, stream: BinaryIO, columns: list[str], source: Table, delimiter: str
    ) -> None:
        super().__init__(tagger, columns)
        self.stream = stream
        self.options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
        self.schema = pyarrow.schema([*((name, "string") for name in self.own), *self.tags])
        if source.from_spreadsheet:
            stream.write(codecs.BOM_UTF8)  # Without it, Excel takes UTF-8 for the local code page.
        header = pyarrow.table({name: [guarded(name)] for name in self.schema.names})
        pyarrow.csv.write_csv(header, stream, self.options)

    def write(self, rows: list[Row], rendered: Iterator[tuple]) -> None:
        own, tags = self._columns(rows, rendered)
        columns = [
            guarded_column(column) if kind == "string" else column
            for column, kind in zip([*map(_as_texts, own), *tags], self.schema.types, strict=True)
        ]
        pyarrow.csv.write_csv(pyarrow.table(columns, schema=self.schema), self.stream, self.options)

    def close(self) -> None:
        pass


class ParquetWriter(TableWriter):
    """Columns from a Parquet file keep their types. Those of other files are text."""

    def __init__(self, tagger: Tagger, stream: BinaryIO, columns: list[str], source: Table) -> None:
        super().__init__(tagger, columns)
        types = source.arrow_schema
        self.keeps_types = types is not None
        own = [types.field(name) if self.keeps_types else (name, "string") for name in self.own]
        schema = pyarrow.schema([*own, *self.tags])
        self.file = pyarrow.parquet.ParquetWriter(stream, schema)

    def write(self, rows: list[Row], rendered: Iterator[tuple]) -> None:
        own, tags = self._columns(rows, rendered)
        columns = [*(own if self.keeps_types else map(_as_texts, own)), *tags]
        self.file.write_table(pyarrow.table(columns, schema=self.file.schema))

    def close(self) -> None:
        self.file.close()


def _as_texts(column: list[Any]) -> list[str | None]:
    return [cell if cell is None or type(cell) is str else _as_text(cell) for cell in column]


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return (
        msgspec.json.encode(cell).decode()
        if isinstance(cell, list | dict | bool)
        else as_text(cell)
    )
