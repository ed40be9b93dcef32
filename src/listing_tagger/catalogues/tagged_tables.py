"""Tags as further columns beside the user's own."""

import codecs
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from listing_tagger.catalogues.formats.delimited import guarded
from listing_tagger.catalogues.formats.table import Table
from listing_tagger.catalogues.reader import Row
from listing_tagger.errors import UserError
from listing_tagger.serving.decoding.cells import as_text
from listing_tagger.serving.tagger import Tagger

# Each column's type, and the event and the field that it comes from.
TAG_COLUMNS = {
    "tagged_id": ("string", "row", "id"),
    "tagged_category": ("string", "category", "path"),
    "tagged_category_id": ("string", "category", "category_id"),
    "tagged_confidence": ("double", "category", "confidence"),
    "tagged_accepted_category": ("string", "category", "accepted_path"),
    "tagged_needs_review": ("bool", "category", "needs_review"),
    "tagged_clarity": ("double", "quality", "clarity"),
    "tagged_conciseness": ("double", "quality", "conciseness"),
    "tagged_issues": ("string", "quality", "issues"),
    "tagged_suggested_title": ("string", "quality", "suggested_title"),
    "tagged_model_version": ("string", "quality", "model_version"),
    "tagged_error": ("string", "row", "error"),
    # Only for a version that has a mapping to a second taxonomy.
    "tagged_mapped_category": ("string", "category", "mapped_path"),
    "tagged_mapped_category_id": ("string", "category", "mapped_category_id"),
    # Only with rules.
    "tagged_decided_by": ("string", "category", "decided_by"),
    "tagged_rule": ("string", "category", "rule"),
}
# No formula starts with a letter, a digit or a tag. Ranges compile far faster than \pL does.
_MAY_NEED_GUARD = r"^[^0-9A-Za-z<\x{c0}-\x{1600}\x{3001}-\x{ff00}]"


def tag_schema(tagger: Tagger) -> pa.Schema:
    absent = set() if tagger.rules else {"decided_by", "rule"}
    if not tagger.model.category.taxonomy.mapped_paths:
        absent |= {"mapped_path", "mapped_category_id"}
    return pa.schema(
        (name, kind) for name, (kind, _, field) in TAG_COLUMNS.items() if field not in absent
    )


def tag_columns(tagger: Tagger, rows: list[Row]) -> list[pa.Array]:
    """In the order of `tag_schema`. A row with no listing has only its id and its error."""
    listings = [row.listing for row in rows if row.listing]
    categories, qualities = tagger.table_events(listings) if listings else ([], [])
    sources: dict[str, list[Any]] = {"row": rows, "category": categories, "quality": qualities}
    numbers, places = iter(range(len(listings))), None
    if len(listings) < len(rows):
        places = pa.array([next(numbers) if row.listing else None for row in rows], pa.int32())
    columns = []
    for name in tag_schema(tagger).names:
        kind, source, field = TAG_COLUMNS[name]
        values = list(map(attrgetter(field), sources[source]))
        if field == "issues":
            values = ["; ".join([i.message for i in issues]) if issues else "" for issues in values]
        column = pa.array(values, kind)
        columns.append(column if len(values) == len(rows) else column.take(places))
    return columns


class TableWriter:
    def __init__(self, tagger: Tagger, columns: list[str], source: Table) -> None:
        self.tagger = tagger
        # In JSON, any row may bring a new field.
        self._fields = set(columns) if source.columns is None else None
        # A file that is tagged a second time gets new tags in place of the old.
        self.own = [name for name in columns if name not in TAG_COLUMNS]

    def _own_columns(self, rows: list[Row]) -> list[list[Any]]:
        records = [row.cells for row in rows]
        if self._fields is not None and (new := set().union(*records) - self._fields):
            raise UserError(
                f"The field {min(new)!r} first appears after the table's header was written. "
                "Give the input as a file, which can be read twice."
            )
        return [[cells.get(name) for cells in records] for name in self.own]


class CsvWriter(TableWriter):
    """Arrow writes five times as fast as the csv module."""

    def __init__(
        self, tagger: Tagger, stream: BinaryIO, columns: list[str], source: Table, delimiter: str
    ) -> None:
        super().__init__(tagger, columns, source)
        self.stream = stream
        self.options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
        self.names = [*self.own, *tag_schema(tagger).names]
        if source.from_spreadsheet:
            stream.write(codecs.BOM_UTF8)  # Without it, Excel takes UTF-8 for the local code page.
        self.write(pa.table({name: [guarded(name)] for name in self.names}))

    def render(self, rows: list[Row]) -> pa.Table:
        columns = [*map(_as_texts, self._own_columns(rows)), *tag_columns(self.tagger, rows)]
        safe = [_guarded(column) if column.type == pa.string() else column for column in columns]
        return pa.table(safe, self.names)

    def write(self, rendered: pa.Table) -> None:
        pyarrow.csv.write_csv(rendered, self.stream, self.options)

    def close(self) -> None:
        pass


class ParquetWriter(TableWriter):
    """Columns from a Parquet file keep their types. Those of other files are text."""

    def __init__(self, tagger: Tagger, stream: BinaryIO, columns: list[str], source: Table) -> None:
        super().__init__(tagger, columns, source)
        types = source.arrow_schema
        self.keeps_types = types is not None
        own = [types.field(name) if self.keeps_types else (name, "string") for name in self.own]
        self.file = pyarrow.parquet.ParquetWriter(stream, pa.schema([*own, *tag_schema(tagger)]))

    def render(self, rows: list[Row]) -> pa.Table:
        own = self._own_columns(rows)
        columns = [
            *(own if self.keeps_types else map(_as_texts, own)),
            *tag_columns(self.tagger, rows),
        ]
        return pa.table(columns, schema=self.file.schema)

    def write(self, rendered: pa.Table) -> None:
        self.file.write_table(rendered)

    def close(self) -> None:
        self.file.close()


def _guarded(texts: pa.Array) -> pa.Array:
    """Empty cells become nulls, which are written without quotes."""
    if texts.null_count == len(texts):
        return texts
    suspects = pc.match_substring_regex(texts, _MAY_NEED_GUARD).fill_null(False)
    if suspects.true_count:
        safe = pa.array(map(guarded, texts.filter(suspects).to_pylist()), pa.string())
        texts = pc.replace_with_mask(texts, suspects, safe)
    is_empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(is_empty, None, texts) if is_empty.true_count else texts


def _as_texts(column: list[Any]) -> pa.Array:
    try:
        return pa.array(column, pa.string())
    except pa.ArrowException:
        texts = [cell if cell is None or type(cell) is str else _as_text(cell) for cell in column]
        return pa.array(texts, pa.string())


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    is_json = isinstance(cell, list | dict | bool)
    return msgspec.json.encode(cell).decode() if is_json else as_text(cell)
