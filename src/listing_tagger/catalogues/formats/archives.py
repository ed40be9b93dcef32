"""Compressed files and zip archives, unpacked as they are read and only up to a limit."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, cast

from listing_tagger.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = Path("-")
ZIP = b"PK\x03\x04"

# A file is refused once it has unpacked past both. Real catalogues shrink 3 to 50 times.
MAX_RATIO = 200
ANY_RATIO_BYTES = 100_000_000

_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d": bz2.open,
    b"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": zstd.open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "[Content_Types].xml", "content.xml"}
_NOTES = re.compile(r"(^|/)([._]|readme|licen[cs]e)|\.(pdf|md|html?|jpe?g|png|gif|webp)$", re.I)
_MEGABYTE = 1 << 20


class _Metered(io.RawIOBase):
    """Counts what is read, and lets `check` see the total."""

    def __init__(self, stream: Any, name: str, check: Callable[[int], None] | None = None) -> None:
        self.stream, self.file, self.check, self.total = stream, name, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self.stream.readinto(buffer)
        except _DAMAGE as error:
            raise _damaged(self.file, error) from error
        self.total += count
        if self.check:
            self.check(self.total)
        return count


@contextmanager
def open_unpacked(path: Path, name: str) -> Iterator[tuple[io.BufferedReader, str]]:
    """The file's content, and the suffix that it has once it is unpacked."""
    with ExitStack() as stack:
        stream = cast(io.BufferedReader, sys.stdin.buffer)
        if path != STANDARD_INPUT:
            try:
                stream = stack.enter_context(path.open("rb"))
            except OSError as error:
                raise UserError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
        inner = re.sub(r"\.(gz|bz2|xz|zstd?)$", "", path.name.lower())
        for signature, unpack in _COMPRESSIONS.items():
            if re.match(signature, stream.peek(8)):
                stream = _decompressed(stream, unpack, name)
                break
        if stream.peek(4).startswith(ZIP):
            stream = seekable(stream)
            stream, inner = _member(stream, name) or (stream, inner)
        yield stream, PurePosixPath(inner).suffix.lower()


def seekable(stream: io.BufferedReader) -> io.BufferedReader:
    """Parquet files and zip archives keep their index at the end."""
    return stream if stream.seekable() else io.BufferedReader(cast(Any, io.BytesIO(stream.read())))


def _decompressed(
    stream: io.BufferedReader, unpack: Callable[[Any], Any], name: str
) -> io.BufferedReader:
    def start() -> tuple[_Metered, io.BufferedReader]:
        packed = _Metered(stream, name)
        unpacked = _Metered(unpack(packed), name, lambda size: _limit(size, packed.total, name))
        return packed, io.BufferedReader(unpacked, _MEGABYTE // 16)

    if stream.seekable():
        # Unpacking is far quicker than tagging, so a trial refuses a bomb before the work starts.
        position = stream.tell()
        packed, trial = start()
        while packed.total < _MEGABYTE and trial.read(_MEGABYTE):
            pass
        stream.seek(position)
    return start()[1]


def _member(stream: io.BufferedReader, name: str) -> tuple[io.BufferedReader, str] | None:
    """The one catalogue in an archive. None for a workbook, which is an archive too."""
    try:
        archive = _checked_archive(stream, name)
        if not _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
            stream.seek(0)
            return None
        members = [m for m in archive.namelist() if not (m.endswith("/") or _NOTES.search(m))]
        if len(members) != 1:
            found = ", ".join(members[:10]) or "none"
            raise UserError(
                f"{name} must hold one catalogue file. Found: {found}. Unpack it, and name those "
                "that you mean."
            )
        # zipfile never unpacks more than the size that the archive declares.
        content: io.BufferedReader = io.BufferedReader(_Metered(archive.open(members[0]), name))
        if content.peek(4).startswith(ZIP):
            content = seekable(content)
            _checked_archive(content, name, stream.seek(0, io.SEEK_END))
            content.seek(0)
        return content, members[0]
    except (RuntimeError, NotImplementedError) as error:
        raise UserError(f"{name} cannot be unpacked ({error}). Unpack it yourself.") from error
    except (*_DAMAGE, ValueError) as error:
        raise _damaged(name, error) from error


def _checked_archive(stream: io.BufferedReader, name: str, packed: int = 0) -> zipfile.ZipFile:
    packed = packed or stream.seek(0, io.SEEK_END)
    archive = zipfile.ZipFile(stream)
    _limit(sum(member.file_size for member in archive.infolist()), packed, name)
    return archive


def _limit(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_RATIO * packed):
        raise UserError(
            f"{name} unpacks to over {ANY_RATIO_BYTES // 10**6} MB and over {MAX_RATIO} times its "
            "size, which is the limit. If you trust it, unpack it yourself."
        )


def _damaged(name: str, error: Exception) -> UserError:
    return UserError(f"{name} is cut short or damaged ({error}). Copy it again.")
