"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Cached on disk between starts, and free of the GIL so that threads can share the work."""
    return numba.njit(
        cache=True,
        nogil=True,
        error_model="numpy",
        # Reordering sums lets loops vectorise; NaN keeps its meaning.
        fastmath={"reassoc", "contract", "nsz"},
    )(function)
