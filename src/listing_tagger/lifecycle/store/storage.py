"""What the store needs from a disk or an object store: folders that appear whole, and once."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol


class Storage(Protocol):
    poll_seconds: float
    """How often it is reasonable to look for a change."""

    def names(self, folder: str) -> list[str]:
        """What a folder holds, sorted; nothing if it is missing."""

    def read(self, file: str) -> bytes: ...

    def fetch(self, file: str) -> Path:
        """The file on a local disk, where it can be memory-mapped."""

    def forget(self, file: str) -> None:
        """Makes the next `fetch` go back to the source."""

    def create(self, folder: str, marker: str) -> AbstractContextManager[Path]:
        """A local folder to fill. Readers see its `marker` file only once all of it is stored.

        Of two writers, one raises FileExistsError.
        """

    def remove(self, folder: str, marker: str) -> None: ...


class Folder:
    poll_seconds = 1.0

    def __init__(self, root: Path) -> None:
        self.root = root

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(path.name for path in (self.root / folder).iterdir())
        except FileNotFoundError:
            return []

    def read(self, file: str) -> bytes:
        return self.fetch(file).read_bytes()

    def fetch(self, file: str) -> Path:
        return self.root / file

    def forget(self, file: str) -> None:
        pass

    @contextmanager
    def create(self, folder: str, marker: str) -> Iterator[Path]:
        target = self.root / folder
        draft = target.with_name(f"{target.name}.{uuid.uuid4().hex}.partial")
        draft.mkdir(parents=True)
        try:
            yield draft
            for path in draft.iterdir():
                # safetensors writes for its owner alone, and workers may run as another user.
                path.chmod(draft.stat().st_mode & 0o666)
                _flush(path)
            _flush(draft)
            _rename_once(draft, target)
            _flush(target.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remove(self, folder: str, marker: str) -> None:
        with suppress(FileNotFoundError):
            (self.root / folder / marker).unlink(missing_ok=True)
            shutil.rmtree(self.root / folder)


def _rename_once(draft: Path, target: Path) -> None:
    """POSIX renames atomically, and never onto a folder that holds something."""
    try:
        draft.rename(target)
    except OSError as error:
        if error.errno == errno.ENOTEMPTY:
            raise FileExistsError(target) from error
        raise


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
