"""How far live listings have moved from those that a version was trained on.

Every signal is cut into bins that hold about equal shares of the held-out rows. Its drift is the
total variation distance: the share of listings that would have to change bins for live traffic
to look like those rows. That is an effect size, so it does not grow with the window, and it
lies between 0 and 1 whatever the bins hold.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.models.predictions import Predictions
from listing_tagger.parts import Array, Part

if TYPE_CHECKING:
    from listing_tagger.lifecycle.training import Trained

# Each signal with its smallest step. Without one, a move from 0.998 to 0.999 could cross bins.
SIGNALS = {
    "category_mix": 1.0,
    "confidence": 0.1,
    "unknown_words": 0.1,
    "title_length": 5.0,
    "clarity": 0.1,
    "conciseness": 0.1,
}
_CONFIDENCE, _UNKNOWN_WORDS = map(list(SIGNALS).index, ("confidence", "unknown_words"))
# Sampling alone gives a distance of about 0.4 × √(bins / listings), so bins must be few.
MAX_BINS = 20
MIN_ROWS_PER_BIN = 50
MIN_POPULATION = 500


class DriftReference(Part):
    edges: Array
    """Signals × edges, padded with infinity."""
    shares: Array
    """Populations × signals × bins. The first population is every row."""
    accuracy: float
    """The mean confidence of the population in which it is lowest."""


class Drift(NamedTuple):
    distances: Array
    """One for each of SIGNALS."""
    estimated_accuracy: float
    """The mean confidence, which for a calibrated model is the share of paths that are right."""


def drift_reference(trained: "Trained") -> DriftReference:
    if trained.traffic:
        return reference_of(trained.traffic, [])
    # Graded titles tend to come from another file than the catalogue, with other text and
    # another mix. Live traffic may be like either, so each is a population of its own.
    graded = np.array([(row.clarity, row.conciseness) != (None, None) for row in trained.rows])
    return reference_of(trained.held_out, [graded, ~graded])


def reference_of(held_out: Predictions, populations: list[Array]) -> DriftReference:
    """`populations` are masks of rows. Traffic that is like any one of them has not drifted."""
    signals = _signals(held_out)
    everything = np.ones(signals.shape[1], np.bool_)
    masks = [everything, *(mask for mask in populations if mask.sum() >= MIN_POPULATION)]
    edges = np.stack(list(map(_edges, signals, SIGNALS.values())))
    counts = np.zeros((len(masks), len(SIGNALS), edges.shape[1] + 1))
    for mask, population_counts in zip(masks, counts, strict=True):
        _count(np.ascontiguousarray(signals[:, mask]), edges, population_counts)
    accuracy = min(float(signals[_CONFIDENCE, mask].mean()) for mask in masks)
    return DriftReference(edges, counts / counts.sum(axis=2, keepdims=True), accuracy)


class DriftWindow:
    """Gathers batches until they hold at least `size` listings, measures them and starts over."""

    def __init__(self, reference: DriftReference, size: int) -> None:
        self.reference = reference
        self.size = size
        self._start_over()

    def add(self, predictions: Predictions) -> Drift | None:
        signals = _signals(predictions)
        self._confidence += _count(signals, self.reference.edges, self._counts)
        self._listings += signals.shape[1]
        if self._listings < self.size:
            return None
        distances = _distances(self._counts / self._listings, self.reference.shares)
        drift = Drift(distances.min(axis=0), self._confidence / self._listings)
        self._start_over()
        return drift

    def _start_over(self) -> None:
        self._counts = np.zeros(self.reference.shares.shape[1:])
        self._confidence = 0.0
        self._listings = 0


def _distances(live: Array, reference: Array) -> Array:
    gaps = live - reference
    distances = np.abs(gaps).sum(axis=2) / 2
    # Listings that the model knows better than its held-out rows, such as edits of the catalogue
    # that it learned from, are no fault. For these two, only the share that got worse counts.
    moved_down = gaps.cumsum(axis=2)
    distances[:, _CONFIDENCE] = moved_down[:, _CONFIDENCE].max(axis=1, initial=0)
    distances[:, _UNKNOWN_WORDS] = (-moved_down[:, _UNKNOWN_WORDS]).max(axis=1, initial=0)
    return distances


def _signals(predictions: Predictions) -> Array:
    category = predictions.category
    # Paths are numbered in tree order, so a range of numbers is a group of related categories.
    rows = (
        category.candidates[:, 0],
        category.probabilities[:, 0],
        category.unknown_word_rate,
        predictions.title_length,
        predictions.clarity,
        predictions.conciseness,
    )
    return np.array(rows, np.float64)


def _edges(values: Array, step: float) -> Array:
    """Edges half a step to each side of the extremes let even a constant signal show a change."""
    bins = np.clip(len(values) // MIN_ROWS_PER_BIN, 2, MAX_BINS)
    quantiles = np.quantile(np.nan_to_num(values), np.linspace(0, 1, bins + 1), method="nearest")
    steps = np.unique(np.round(quantiles / step))
    edges = (np.append(steps[0] - 1, steps) + 0.5) * step
    return np.pad(edges, (0, MAX_BINS + 2 - len(edges)), constant_values=np.inf)


@compiled
def _count(signals: Array, edges: Array, counts: Array) -> float:
    """Adds each value to its bin, NaN to the first, and returns the sum of the confidences."""
    for signal in range(len(signals)):
        for value in signals[signal]:
            counts[signal, _edges_below(edges[signal], value)] += 1
    return signals[_CONFIDENCE].sum()


@compiled
def _edges_below(edges: Array, value: float) -> int:
    below = 0
    for edge in edges:
        below += edge < value
    return below
