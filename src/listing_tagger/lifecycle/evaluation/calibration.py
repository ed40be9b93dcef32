"""Whether probabilities mean what they say."""

import numpy as np
from msgspec import Struct

from listing_tagger.parts import Array

BIN_COUNT = 10


class Bin(Struct):
    rows: int
    predicted: float
    observed: float


def calibration_bins(probabilities: Array, outcomes: Array) -> list[Bin]:
    """Bins of equal width, less the empty ones."""
    index = np.minimum((probabilities * BIN_COUNT).astype(int), BIN_COUNT - 1)
    totals = (np.bincount(index, weights).tolist() for weights in (None, probabilities, outcomes))
    return [
        Bin(rows, predicted / rows, observed / rows)
        for rows, predicted, observed in zip(*totals, strict=True)
        if rows
    ]


def calibration_error(bins: list[Bin]) -> float:
    gaps = [abs(item.predicted - item.observed) for item in bins]
    return float(np.average(gaps, weights=[item.rows for item in bins]))
