"""Each worker's counts and state, in memory that it shares with the process that serves them.

A worker alone writes its row, so no lock is needed that a killed worker could take with it. Its
replacement carries on in the same row, so counters never fall.
"""

import time
from multiprocessing.sharedctypes import RawArray
from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.lifecycle.drift import SIGNALS
from listing_tagger.parts import Array
from listing_tagger.serving.decoding import OPTIONAL_FIELDS, Reason


class StageSeconds(NamedTuple):
    decode: float
    tag: float
    produce: float
    commit: float


DEAD_LETTER_REASONS = (*map(str, Reason), "other")

# The upper bounds of each histogram's buckets.
LATENCY_BOUNDS = np.array([0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600])
STAGE_BOUNDS = np.array([0.0001, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30])
BATCH_BOUNDS = np.array([1, 4, 16, 64, 256, 1024, 4096], float)


def _histogram(bounds: Array) -> np.dtype:
    """A count for each bound, a count of the rest, and the sum of the values."""
    return np.dtype((float, len(bounds) + 2))


ROW = np.dtype(
    [
        ("listings", float),
        ("reviews", float),
        ("tombstones", float),
        ("dead_letters", float, len(DEAD_LETTER_REASONS)),
        ("unread_fields", float, len(OPTIONAL_FIELDS)),
        ("aborted_transactions", float),
        ("offset_resets", float),
        ("model_load_failures", float),
        ("rules_file_refused", float),
        ("worker_exits", float),
        ("drift_windows", float),
        ("drift_triggers", float),
        ("latency", _histogram(LATENCY_BOUNDS)),
        ("stages", _histogram(STAGE_BOUNDS), len(StageSeconds._fields)),
        ("batch_size", _histogram(BATCH_BOUNDS)),
        ("joined", float),
        ("disconnected", float),
        ("missing_topic", "S256"),
        ("partitions", float),
        ("lag", float),
        ("progressed_at", float),
        ("version", "S128"),
        ("trained_at", float),
        ("reference_accuracy", float),
        ("drift_measured", float),
        ("drift", float, len(SIGNALS)),
        ("drifting", float, len(SIGNALS)),
        ("estimated_accuracy", float),
    ]
)


class Readings:
    """Reaches a worker's process as an argument of `multiprocessing.Process`."""

    def __init__(self, workers: int = 1) -> None:
        self._memory = RawArray("b", workers * ROW.itemsize)
        self.rows["progressed_at"] = time.monotonic()

    @property
    def rows(self) -> Array:
        return np.frombuffer(memoryview(self._memory), ROW)

    def worker_exited(self, worker: int) -> None:
        """Its partitions go to others, who report their lag."""
        row = self.rows[worker]
        row["worker_exits"] += 1
        row["version"] = row["missing_topic"] = b""
        for state in ("joined", "disconnected", "partitions", "lag", "drift_measured"):
            row[state] = 0


@compiled
def observe_batch(
    timestamps: Array, now: float, seconds: Array, latency: Array, stages: Array, batch_size: Array
) -> None:
    _observe(batch_size, BATCH_BOUNDS, len(timestamps))
    for stage in range(len(stages)):
        _observe(stages[stage], STAGE_BOUNDS, seconds[stage])
    for milliseconds in timestamps:
        # A record may have no timestamp, and its producer's clock may be ahead of ours.
        if milliseconds > 0:
            _observe(latency, LATENCY_BOUNDS, max(now - milliseconds / 1000, 0.0))


@compiled
def _observe(histogram: Array, bounds: Array, value: float) -> None:
    histogram[np.searchsorted(bounds, value)] += 1
    histogram[-1] += value
