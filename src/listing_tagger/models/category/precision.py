"""How much a share of right answers proves, when the rows of one family stand or fall together."""

import numpy as np
from scipy.special import betaincinv

from listing_tagger.parts import Array

AUDIT_WINDOW = 1_000
"""How many of the latest audit labels count, for the alert and for thresholds alike."""

# With fewer, the interval of a score can be 30 points wide.
FEWEST_FAMILIES = 50


def lower_bound(right: Array | float, wrong: Array | float, confidence: float = 0.975) -> Array:
    """Clopper and Pearson's bound on the share that is right. By default, of the 95% interval."""
    return np.nan_to_num(betaincinv(right, wrong + 1, 1 - confidence))


def precision_interval(right: Array, families: Array | None = None) -> tuple[float, float]:
    """The 95% interval of the share that is right. Without `families`, each row is its own."""
    hits, misses = _effective_counts(right, families)
    return float(lower_bound(hits, misses)), float(1 - lower_bound(misses, hits))


def falls_short(right: Array, target: float, families: Array | None = None) -> bool:
    """Whether these answers show, with 90% confidence, that precision is under the target."""
    hits, misses = _effective_counts(right, families)
    return bool(lower_bound(misses, hits, confidence=0.9) > 1 - target)


def _effective_counts(right: Array, families: Array | None) -> tuple[float, float]:
    """How many independent right and wrong answers these are worth, after Korn and Graubard."""
    if not len(right):
        return 0, 0
    share, count = float(np.mean(right)), float(len(right))
    if families is not None:
        errors = np.bincount(families, np.subtract(right, share)) / count
        count = float(np.count_nonzero(np.bincount(families)))
        if (variance := float(errors @ errors)) > 0:
            count = min(count, share * (1 - share) / variance)
    return share * count, (1 - share) * count
