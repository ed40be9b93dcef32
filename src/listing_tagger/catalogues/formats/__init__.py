"""Opens a file of any supported format as a table, going by its content and then by its name."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from listing_tagger.catalogues.formats import delimited, json_rows
from listing_tagger.catalogues.formats.archives import STANDARD_INPUT, ZIP, open_unpacked, seekable
from listing_tagger.catalogues.formats.table import Table, frame_library
from listing_tagger.catalogues.formats.text import TextFile
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError

Source: TypeAlias = Path | str | Any
"""A file's path, or a pandas, Polars or Arrow table."""

_PARQUET = b"PAR1"
_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
# Bytes that are no part of it are allowed for: a byte-order mark, and the zeros of UTF-16.
_MARKUP = re.compile(
    rb"[\s\xef\xbb\xbf\xff\xfe]*<(\?xml|!--|!doctype|html|rss|feed|rdf|table)", re.I
)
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
    """Each format's library is imported only when it is needed, so that commands start quickly."""
    if not (is_frame(source) or isinstance(source, str | os.PathLike)):
        raise UserError(
            f"Cannot read a {type(source).__name__}. Give a file's path, or a pandas, Polars or "
            "Arrow table. Call collect() on a lazy table first."
        )
    name = display_name(source)
    if is_frame(source) or (path := Path(source).expanduser()).is_dir():
        from listing_tagger.catalogues.formats import columnar

        yield (
            columnar.read_frame(source, options) if is_frame(source) else columnar.read_folder(path)
        )
        return
    with open_unpacked(path, name) as (stream, suffix):
        yield read_stream(stream, name, suffix, options)


def read_stream(stream: io.BufferedReader, name: str, suffix: str, options: FileOptions) -> Table:
    start = stream.peek(256)[:256]
    if start.startswith(_PARQUET):
        from listing_tagger.catalogues.formats import columnar

        return columnar.read_parquet(seekable(stream), name)
    if start.startswith(_WORKBOOKS):
        from listing_tagger.catalogues.formats import workbook

        return workbook.read(seekable(stream), name, options)
    if _MARKUP.match(start.replace(b"\0", b"")) or (suffix == ".xml" and start.strip()[:1] == b"<"):
        from listing_tagger.catalogues.formats import feed

        return feed.read(stream, name, options)
    text = TextFile(stream, name, options.encoding)
    if not text.start.strip():
        return Table(iter(()), None)
    if suffix in (".json", ".jsonl", ".ndjson") or (
        suffix not in (".csv", ".tsv") and _JSON.search(text.start)
    ):
        return json_rows.read(text)
    return delimited.read(text, options)
