"""Tags a whole file in order and in constant memory, on several cores once it proves large."""

import gc
import itertools
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, Literal

from listing_tagger import logs
from listing_tagger.catalogues import writers
from listing_tagger.catalogues.formats import open_table
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import Catalogue, Row, open_catalogue
from listing_tagger.errors import UserError
from listing_tagger.events import Listing, Result
from listing_tagger.models.tagger import CHUNK_SIZE, Tagger

logger = logging.getLogger(__name__)

Render = Callable[[list[Result]], list[Any]]

# A worker takes about a second to start, which is about what this many chunks take to tag.
CHUNKS_BEFORE_WORKERS = 16
_PROGRESS_SECONDS = 10

_worker_tagger: Tagger


def tag_file(
    path: Path,
    options: FileOptions,
    load_tagger: Callable[[], Tagger],
    output: BinaryIO,
    output_format: Literal["jsonl", "csv", "tsv", "parquet"],
    workers: int,
) -> None:
    """Each worker calls `load_tagger`, so it must be picklable and name a fixed version."""
    with (
        open_catalogue(path, options) as catalogue,
        closing(_writer(output_format, output, catalogue, path, options)) as writer,
        closing(_tagged(_chunks(catalogue), load_tagger, writer.render, workers)) as tagged,
    ):
        count, logged_at = 0, time.monotonic()
        for rows, rendered in tagged:
            writer.write(rows, iter(rendered))
            count += len(rows)
            if time.monotonic() - logged_at > _PROGRESS_SECONDS:
                logged_at = time.monotonic()
                logger.info("Tagged %s rows so far", f"{count:,}")


def _writer(
    output_format: str, output: BinaryIO, catalogue: Catalogue, path: Path, options: FileOptions
) -> writers.Writer:
    if output_format == "jsonl":
        return writers.JsonLinesWriter(output)
    columns = dict(catalogue.fields.names) if catalogue.fields else {}
    if catalogue.table.columns is None and path.is_file():
        # Any row of a JSON file may bring a new field, and a table needs its columns first.
        with open_table(path, options) as table:
            for _, cells in table.rows:
                columns |= cells if isinstance(cells, dict) else {}
    if output_format == "parquet":
        return writers.ParquetWriter(output, list(columns), catalogue.table)
    delimiter = "\t" if output_format == "tsv" else ","
    return writers.CsvWriter(output, list(columns), catalogue.table, delimiter)


def _chunks(catalogue: Catalogue) -> Iterator[list[Row]]:
    rows = iter(catalogue)
    return iter(lambda: list(itertools.islice(rows, CHUNK_SIZE)), [])


def _tagged(
    chunks: Iterator[list[Row]], load_tagger: Callable[[], Tagger], render: Render, workers: int
) -> Generator[tuple[list[Row], list[Any]], None, None]:
    tagger = load_tagger()
    for rows in itertools.islice(chunks, CHUNKS_BEFORE_WORKERS if workers > 1 else None):
        yield rows, render(tagger.tag(_listings(rows)))
    if (following := next(chunks, None)) is None:
        return
    pool = ProcessPoolExecutor(
        workers,
        multiprocessing.get_context("spawn"),
        _start_worker,
        (load_tagger, logs.for_child_process()),
    )
    pending: deque[tuple[list[Row], Future]] = deque()
    try:
        for rows in itertools.chain([following], chunks):
            pending.append((rows, pool.submit(_tag_in_worker, _listings(rows), render)))
            if len(pending) > 2 * workers:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((rows, future.result()) for rows, future in pending)
    except BrokenExecutor as error:
        raise UserError(
            "A worker died, perhaps for lack of memory. Try fewer --workers."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _listings(rows: list[Row]) -> list[Listing]:
    return [row.listing for row in rows if row.listing]


def _start_worker(load_tagger: Callable[[], Tagger], configure_logs: Callable[[], None]) -> None:
    global _worker_tagger
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and ends the pool.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(50_000)  # A chunk makes many short-lived objects, and no cycles.
    configure_logs()
    _worker_tagger = load_tagger()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever on a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _tag_in_worker(listings: list[Listing], render: Render) -> list[Any]:
    return render(_worker_tagger.tag(listings))
