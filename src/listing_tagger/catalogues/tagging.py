"""Tags a whole file in order and in constant memory, on several cores."""

import logging
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, Literal, Protocol

import msgspec

from listing_tagger.catalogues.formats import open_table
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import Catalogue, Row, open_catalogue
from listing_tagger.serving.tagger import Tagger

logger = logging.getLogger(__name__)

_PROGRESS_SECONDS = 10


class Writer(Protocol):
    def render(self, rows: list[Row]) -> Any:
        """Tags, on any thread, so that little is left for the one that writes."""

    def write(self, rendered: Any) -> None: ...

    def close(self) -> None: ...


class JsonLinesWriter:
    def __init__(self, tagger: Tagger, stream: BinaryIO) -> None:
        self.tagger, self.stream = tagger, stream

    def render(self, rows: list[Row]) -> bytes:
        results = iter(self.tagger.encoded_results([row.listing for row in rows if row.listing]))
        lines = [
            next(results) if row.listing else {"id": row.id, "error": row.error} for row in rows
        ]
        return msgspec.json.Encoder().encode_lines(lines)

    def write(self, rendered: bytes) -> None:
        self.stream.write(rendered)

    def close(self) -> None:
        pass


def tag_file(
    path: Path,
    options: FileOptions,
    tagger: Tagger,
    output: BinaryIO,
    output_format: Literal["jsonl", "csv", "tsv", "parquet"],
    workers: int,
) -> None:
    with (
        open_catalogue(path, options) as catalogue,
        closing(_writer(output_format, tagger, output, catalogue, path, options)) as writer,
        closing(_tagged(catalogue.chunks(), writer, workers)) as tagged,
    ):
        count, logged_at = 0, time.monotonic()
        for length, rendered in tagged:
            writer.write(rendered)
            count += length
            if time.monotonic() - logged_at > _PROGRESS_SECONDS:
                logged_at = time.monotonic()
                logger.info("Tagged %s rows so far", f"{count:,}")


def _writer(
    output_format: str,
    tagger: Tagger,
    output: BinaryIO,
    catalogue: Catalogue,
    path: Path,
    options: FileOptions,
) -> Writer:
    if output_format == "jsonl":
        return JsonLinesWriter(tagger, output)
    # Arrow takes a fifth of a second to load.
    from listing_tagger.catalogues.tagged_tables import CsvWriter, ParquetWriter

    columns = dict(catalogue.fields.names) if catalogue.fields else {}
    if catalogue.table.columns is None and path.is_file():
        # Any row of a JSON file may bring a new field, and a table needs its columns first.
        with open_table(path, options) as table:
            for _, cells in table.rows:
                columns |= cells if isinstance(cells, dict) else {}
    if output_format == "parquet":
        return ParquetWriter(tagger, output, list(columns), catalogue.table)
    delimiter = "\t" if output_format == "tsv" else ","
    return CsvWriter(tagger, output, list(columns), catalogue.table, delimiter)


def _tagged(
    chunks: Iterator[list[Row]], writer: Writer, workers: int
) -> Generator[tuple[int, Any], None, None]:
    """Threads, because compiled loops release the GIL, and processes would copy every row."""

    def tag(rows: list[Row]) -> tuple[int, Any]:
        return len(rows), writer.render(rows)

    pending: deque[Future] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for rows in chunks:
            pending.append(pool.submit(tag, rows))
            if len(pending) > workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
