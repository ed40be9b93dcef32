"""Tables with typed columns: Parquet files, and pandas, Polars and Arrow tables in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from listing_tagger.catalogues.columns import Columns
from listing_tagger.catalogues.formats.table import Cells, Table, frame_library, unique_names
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError
from listing_tagger.serving.decoding.cells import plain

_BATCH_ROWS = 2_048
_BUFFER_BYTES = 1 << 20
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def read_parquet(stream: io.BufferedIOBase, name: str) -> Table:
    with _reported(name):
        schema = pq.ParquetFile(stream).schema_arrow
    return Table(
        enumerate(_parquet_rows(stream, name), 1), schema.names, "row", arrow_schema=schema
    )


def read_folder(folder: Path) -> Table:
    """A folder of Parquet files, as Spark writes them. Names such as `country=DE` are columns."""
    import pyarrow.dataset as ds

    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise UserError(
            f"{folder} is a Delta or Iceberg table, whose files include deleted rows. "
            "Write it out as plain Parquet."
        )
    with _reported(f"The folder {folder}"):
        found = ds.dataset(folder, partitioning="hive")
        parts = sorted(found.get_fragments(), key=lambda part: part.path)
        if not parts:
            raise UserError(f"The folder {folder} holds no Parquet file. Name a file in it.")
        schemas = [found.schema, *(part.physical_schema for part in parts)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")

    def rows() -> Iterator[Cells]:
        for part in parts:
            partition = ds.get_partition_keys(part.partition_expression)
            with Path(part.path).open("rb") as stream:
                yield from (partition | row for row in _parquet_rows(stream, part.path))

    return Table(enumerate(rows(), 1), schema.names, "row", arrow_schema=schema)


def read_frame(frame: Any, options: FileOptions) -> Table:
    """Only the columns that could be fields are converted, so the rest may hold anything."""
    columns: list[tuple[Any, Any]]
    if frame_library(frame) == "pandas":
        # After `set_index("sku")` the ids are in the index.
        levels = enumerate(frame.index.names)
        index = [(name, frame.index.get_level_values(n).array) for n, name in levels if name]
        columns = [*((name, column.array) for name, column in frame.items()), *index]
    elif frame_library(frame) == "polars":
        columns = [(column.name, column) for column in frame.get_columns()]
    else:
        columns = list(zip(frame.column_names, frame.columns, strict=True))
    names = unique_names([str(name) for name, _ in columns])
    needed = Columns(options.column).relevant(names)
    used = {
        name: _converted(c) for name, (_, c) in zip(names, columns, strict=True) if name in needed
    }
    texts = [name for name, column in used.items() if getattr(column, "type", None) in _TEXT_TYPES]
    return Table(enumerate(_frame_rows(used, len(frame)), 1), names, "row", text_columns=texts)


def _parquet_rows(stream: io.BufferedIOBase, name: str) -> Iterator[Cells]:
    with _reported(name):
        # Without a buffer size, or with pre-buffering, whole row groups are held in memory.
        file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            yield from batch.to_pylist()


def _frame_rows(columns: dict[str, Any], length: int) -> Iterator[Cells]:
    for start in range(0, length, _BATCH_ROWS):
        parts = (column[start : start + _BATCH_ROWS] for column in columns.values())
        values = [part if isinstance(part, list) else part.to_pylist() for part in parts]
        for row in zip(*values, strict=True):
            yield dict(zip(columns, row, strict=True))


def _converted(column: Any) -> Any:
    """As an Arrow array or, for a column of mixed Python objects, as a list."""
    if frame_library(column) == "pyarrow":
        return column
    if frame_library(column) == "polars":
        return column.to_list() if column.dtype.is_object() else column.to_arrow()
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return list(map(plain, column))


@contextmanager
def _reported(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{name} cannot be read as Parquet ({error}). Export it again.") from error
