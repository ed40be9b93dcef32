"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """numba readies its whole compiler, and SciPy, before it reads its cache: half a second.

    Cached code needs only the runtime. This leans on numba's internals, so its version is capped.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Cached on disk between starts, and free of the GIL so that threads can share the work."""
    loop = numba.njit(
        nogil=True,
        error_model="numpy",
        # Reordering sums lets loops vectorise; NaN keeps its meaning.
        fastmath={"reassoc", "contract", "nsz"},
    )(function)
    loop._cache = _QuickCache(function)
    return loop
