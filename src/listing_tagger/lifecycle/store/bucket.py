"""An object store, with a local cache that the workers on one machine share."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
from filelock import FileLock
from platformdirs import user_cache_path

from listing_tagger.errors import UserError

CACHED_VERSIONS = 3
_RETRY_PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0)


class Bucket:
    poll_seconds = 5.0

    def __init__(self, url: str) -> None:
        try:
            self.files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UserError(
                f"Cannot open the model store: {error}. Give a folder, or a URL whose fsspec "
                "driver is installed. For s3://, run in a checkout: pip install '.[s3]'"
            ) from error
        self.root = root.rstrip("/")
        name = hashlib.sha256(url.rstrip("/").encode()).hexdigest()[:16]
        self.cache = user_cache_path("listing-tagger") / "models" / name

    def names(self, folder: str) -> list[str]:
        with _as_os_errors(), suppress(FileNotFoundError):
            paths = self.files.ls(f"{self.root}/{folder}", detail=False)
            return sorted(Path(path).name for path in paths)
        return []

    def read(self, file: str) -> bytes:
        with _as_os_errors():
            return self.files.cat_file(f"{self.root}/{file}")

    def fetch(self, file: str) -> Path:
        copy = self.cache / file
        self.cache.mkdir(parents=True, exist_ok=True)
        # One worker downloads, and the rest then map the same pages.
        with FileLock(self.cache / "lock"), _as_os_errors():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.parent.touch()
            if not copy.exists():
                _prune_cache(copy.parent.parent)
                partial = copy.with_name("partial")
                self.files.get_file(f"{self.root}/{file}", str(partial))
                partial.replace(copy)
        return copy

    def forget(self, file: str) -> None:
        (self.cache / file).unlink(missing_ok=True)

    @contextmanager
    def create(self, folder: str, marker: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="listing-tagger-") as name:
            draft, target = Path(name), f"{self.root}/{folder}"
            yield draft
            with _as_os_errors():
                for path in set(draft.iterdir()) - {draft / marker}:
                    self.files.put_file(str(path), f"{target}/{path.name}")
                self._write_once(f"{target}/{marker}", (draft / marker).read_bytes())

    def remove(self, folder: str, marker: str) -> None:
        for path in (f"{folder}/{marker}", folder):
            with _as_os_errors(), suppress(FileNotFoundError):
                self.files.rm(f"{self.root}/{path}", recursive=True)

    def _write_once(self, path: str, content: bytes) -> None:
        """A conditional write, which is If-None-Match on S3. Raises FileExistsError if it loses.

        Servers word a lost race in several ways, and a request that the driver sends again
        collides with its own first try. So after any error, what is stored says who won.
        """
        for pause in (*_RETRY_PAUSES, None):
            try:
                with _as_os_errors():
                    self.files.pipe_file(path, content, mode="create")
                return
            except OSError as error:
                with suppress(FileNotFoundError):
                    if self.files.cat_file(path) == content:
                        return
                    raise FileExistsError(path) from error
                if pause is None or isinstance(error, PermissionError | FileNotFoundError):
                    raise OSError(f"the write was refused: {error}") from error
            time.sleep(pause)  # S3 answers 409 while another write to the key is under way.


def _prune_cache(versions: Path) -> None:
    """A worker that has mapped a deleted file keeps its pages."""
    by_last_use = sorted(versions.iterdir(), key=lambda path: path.stat().st_mtime)
    for path in by_last_use[:-CACHED_VERSIONS]:
        shutil.rmtree(path)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Each driver has its own errors for a missing login or an unreachable endpoint."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error)) from error
