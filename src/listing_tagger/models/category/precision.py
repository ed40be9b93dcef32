"""How much a share of right answers proves, when the rows of one family stand or fall together."""

import numpy as np
from scipy.special import betaincinv

from listing_tagger.parts import Array

# Each bound that a decision rests on holds with this probability.
_CONFIDENCE = 0.9


def precision_interval(right: Array, families: Array | None = None) -> tuple[float, float]:
    """The 95% interval of the share that is right. Without `families`, each row is its own."""
    return _bounds(right, families, 0.975)


def meets(right: Array, target: float, families: Array | None = None) -> bool:
    """Whether these answers show that precision is at least the target."""
    return _bounds(right, families, _CONFIDENCE)[0] >= target


def falls_short(right: Array, target: float, families: Array | None = None) -> bool:
    """Whether they show that it is under the target. A few answers show neither."""
    return _bounds(right, families, _CONFIDENCE)[1] < target


def _bounds(right: Array, families: Array | None, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's bounds, on Korn and Graubard's effective number of rows."""
    if not len(right):
        return 0.0, 1.0
    share, count = float(np.mean(right)), float(len(right))
    if families is not None:
        count = float(np.count_nonzero(np.bincount(families)))
        variance = (
            np.square(np.bincount(families, np.subtract(right, share))).sum() / len(right) ** 2
        )
        if variance > 0:
            count = min(count, share * (1 - share) / variance)
    hits, misses = share * count, (1 - share) * count
    low = betaincinv(hits, misses + 1, 1 - confidence) if hits else 0
    high = betaincinv(hits + 1, misses, confidence) if misses else 1
    return float(low), float(high)
