"""Parquet, a few thousand rows at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from listing_tagger.catalogues.formats.table import Cells, Table
from listing_tagger.errors import UserError

_BATCH_ROWS = 2_048
_BUFFER_BYTES = 1 << 20


def read(stream: io.BufferedIOBase, name: str) -> Table:
    with _reported(name):
        # Without a buffer size, or with pre-buffering, whole row groups are held in memory.
        file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    schema = file.schema_arrow
    return Table(enumerate(_rows(file, name), 1), schema.names, "row", arrow_schema=schema)


def _rows(file: pq.ParquetFile, name: str) -> Iterator[Cells]:
    with _reported(name):
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            yield from batch.to_pylist()


@contextmanager
def _reported(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{name} cannot be read as Parquet ({error}). Export it again.") from error
