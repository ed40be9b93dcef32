"""How every hot loop is compiled."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from xxhash import xxh3_64_digest


@cache
def _sources_digest() -> bytes:
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("featurizers/**/*.py"), *package.glob("models/**/*.py")])
    return xxh3_64_digest(b"".join(map(Path.read_bytes, files)))


class _Cache(FunctionCache):
    """numba's disk cache with two changes. They lean on its internals, so its version is capped."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only a loop's own file, yet builds in loops and constants from others.
        self._cache_file._source_stamp = _sources_digest()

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
    loop._cache = _Cache(function)
    return loop
