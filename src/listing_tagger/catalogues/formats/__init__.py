"""Opens a file of any supported format as a table, going by its content and then by its name."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias, cast

from listing_tagger.catalogues.formats import delimited, json_rows
from listing_tagger.catalogues.formats.table import Table, frame_library
from listing_tagger.catalogues.formats.text import TextFile
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError

Source: TypeAlias = Path | str | Any
"""A file's path, or a pandas, Polars or Arrow table."""

STANDARD_INPUT = Path("-")

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|rss|feed|table)", re.IGNORECASE)
# Any line may show it, since the first could be a bad row.
_JSON = re.compile(r'\A\s*\[\s*[{\]]|^\{\s*"[^"]', re.MULTILINE)


def is_frame(source: object) -> bool:
    """Whether it is a table in memory. A series has one dimension, and a lazy table has none."""
    return frame_library(source) is not None and len(getattr(source, "shape", ())) == 2


def display_name(source: Source) -> str:
    if is_frame(source):
        return "the table"
    return "standard input" if str(source) == str(STANDARD_INPUT) else str(source)


@contextmanager
def open_table(source: Source, options: FileOptions) -> Iterator[Table]:
    if is_frame(source):
        from listing_tagger.catalogues.formats import columnar

        yield columnar.read_frame(source, options)
        return
    if not isinstance(source, str | os.PathLike):
        raise UserError(
            f"Cannot read a {type(source).__name__}. Give a file's path, or a pandas, Polars or "
            "Arrow table. Call collect() on a lazy table first."
        )
    path, name = Path(source).expanduser(), display_name(source)
    with ExitStack() as stack:
        stream = cast(io.BufferedReader, sys.stdin.buffer)
        if path != STANDARD_INPUT:
            try:
                stream = stack.enter_context(path.open("rb"))
            except OSError as error:
                raise UserError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
        try:
            if stream.peek(2).startswith(_GZIP):
                stream = cast(io.BufferedReader, gzip.GzipFile(fileobj=stream))
            yield _table(stream, name, options)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{name} is cut short or damaged ({error}). Copy it again.") from error


def _table(stream: io.BufferedReader, name: str, options: FileOptions) -> Table:
    start = stream.peek(4)
    if start.startswith(_PARQUET):
        from listing_tagger.catalogues.formats import columnar

        return columnar.read_parquet(_seekable(stream), name)
    if start.startswith(_WORKBOOKS):
        from listing_tagger.catalogues.formats import workbook

        return workbook.read(_seekable(stream), name, options)
    text = TextFile(stream, name, options.encoding)
    if not text.start.strip():
        return Table(iter(()), None)
    if _MARKUP.match(text.start):
        raise UserError(f"{name} is XML or a web page. Export it as CSV, JSON, Parquet or xlsx.")
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in (".json", ".jsonl", ".ndjson") or (
        suffix not in (".csv", ".tsv") and _JSON.search(text.start)
    ):
        return json_rows.read(text)
    return delimited.read(text, options)


def _seekable(stream: io.BufferedReader) -> io.BufferedIOBase:
    """Parquet files and workbooks keep their index at the end."""
    plain_file = stream.seekable() and not isinstance(stream, gzip.GzipFile)
    return stream if plain_file else io.BytesIO(stream.read())
