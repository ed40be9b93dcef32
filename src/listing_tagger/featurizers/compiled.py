"""How every hot loop is compiled, and shared among threads."""

import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from xxhash import xxh3_64_digest

logger = logging.getLogger(__name__)

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (listing_tagger[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_READ, _KEEP_IN_EVERY_CACHE, _DATA = 0, 3, 1
# Each thread holds scratch arrays, and past this many the memory bus is the limit.
_MOST_THREADS = 8

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@cache
def _source(module: bytes) -> bytes:
    """Empty for a name that is not a module."""
    stem = _ROOT.joinpath(*module.decode().split("."))
    files = stem.with_suffix(".py"), stem / "__init__.py"
    return b"".join(file.read_bytes() for file in files if file.is_file())


@cache
def _imports(module: bytes) -> set[bytes]:
    return {
        imported
        for parent, names in _IMPORT.findall(_source(module))
        for imported in (parent, *(parent + b"." + name for name in re.findall(rb"\w+", names)))
    }


@cache
def _sources_digest(module: str) -> bytes:
    """Of a module, and of all of ours that it imports, however indirectly."""
    reached = {module.encode()}
    while further := set().union(*map(_imports, reached)) - reached:
        reached |= further
    return xxh3_64_digest(b"".join(map(_source, sorted(reached))))


class _Cache(FunctionCache):
    """numba's disk cache with two changes. They lean on its internals, so its version is capped."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only a loop's own file, yet builds in loops and constants from others.
        self._cache_file._source_stamp = _sources_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first ready its whole compiler, and SciPy: half a second at every start.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Cached on disk between starts, and free of the GIL so that threads can share the work."""
    loop: Any = numba.njit(
        nogil=True,
        error_model="numpy",
        # Reordering sums lets loops vectorise; NaN keeps its meaning.
        fastmath={"reassoc", "contract", "nsz"},
    )(function)
    try:
        loop._cache = _Cache(function)
    except RuntimeError:  # numba can write neither beside the source nor under the home folder.
        if folder := _temporary_cache():
            os.environ["NUMBA_CACHE_DIR"] = folder
            numba.config.reload_config()
            loop._cache = _Cache(function)
    return loop


def in_threads(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> list[Outcome]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, jobs))


@cache
def _temporary_cache() -> str | None:
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"listing-tagger-compiled-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        # The cache holds code, so nobody else may have made the folder or be able to write to it.
        status = folder.lstat()
        if (
            status.st_uid == os.getuid()
            and status.st_mode & 0o777 == 0o700
            and os.access(folder, os.W_OK)
        ):
            return str(folder)
    logger.warning(
        "Compiled code cannot be kept, so each start will be slow. "
        "Set NUMBA_CACHE_DIR to a folder that this user can write to."
    )
    return None


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Asks for memory before a loop needs it. It is a hint, so any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        number, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        hints = map(number, (_READ, _KEEP_IN_EVERY_CACHE, _DATA))
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind), [address, *hints]
        )

    return numba.void(array, numba.int64), generate


prefetch: Any = intrinsic(_prefetch)
