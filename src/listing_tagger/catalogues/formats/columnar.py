"""Tables with typed columns: Parquet files, and pandas, Polars and Arrow tables in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from listing_tagger.catalogues.columns import Columns
from listing_tagger.catalogues.formats.table import Cells, Table, frame_library, unique_names
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError

_BATCH_ROWS = 2_048
_BUFFER_BYTES = 1 << 20


def read_parquet(stream: io.BufferedIOBase, name: str) -> Table:
    with _reported(name):
        # Without a buffer size, or with pre-buffering, whole row groups are held in memory.
        file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    schema = file.schema_arrow
    return Table(enumerate(_parquet_rows(file, name), 1), schema.names, "row", arrow_schema=schema)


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
    known = Columns(options.column)
    used = {name: c for name, (_, c) in zip(names, columns, strict=True) if known.may_use(name)}
    return Table(enumerate(_frame_rows(used, len(frame)), 1), names, "row")


def _parquet_rows(file: pq.ParquetFile, name: str) -> Iterator[Cells]:
    with _reported(name):
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            yield from batch.to_pylist()


def _frame_rows(columns: dict[str, Any], length: int) -> Iterator[Cells]:
    for start in range(0, length, _BATCH_ROWS):
        values = [_values(column[start : start + _BATCH_ROWS]) for column in columns.values()]
        for row in zip(*values, strict=True):
            yield dict(zip(columns, row, strict=True))


def _values(column: Any) -> list[Any]:
    """As plain Python values, with None for each of pandas' missing ones."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column.to_pylist()
    if frame_library(column) == "polars":
        return column.to_list()
    values = np.where(column.isna(), None, column.astype(object))
    return [v.tolist() if isinstance(v, np.ndarray | np.generic) else v for v in values]


@contextmanager
def _reported(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{name} cannot be read as Parquet ({error}). Export it again.") from error
