"""Where results are written."""

import gzip
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from listing_tagger.errors import UserError


def refuse_to_overwrite(source: Path, *outputs: Path | None) -> None:
    for output in outputs:
        if output and output.is_file() and source.is_file() and output.samefile(source):
            raise UserError(f"{output} is the input file. Give the output another name.")


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only once it is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    # A pipe or a device must be written to, and never replaced.
    in_place = path.exists() and not path.is_file()
    target = path.resolve()
    partial = path if in_place else target.with_name(f".{target.name}.{os.getpid()}.partial")
    with ExitStack() as stack:
        try:
            stream: BinaryIO = stack.enter_context(partial.open("wb"))
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}. Check the path.") from error
        if not in_place:
            stack.callback(partial.unlink, missing_ok=True)
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.stem, "wb", compresslevel=1, fileobj=stream) as compressed:
                yield cast(BinaryIO, compressed)
        else:
            yield stream
        stream.close()
        if not in_place:
            partial.replace(target)
