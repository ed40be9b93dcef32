"""Each worker's counts and state, in memory that it shares with the process that serves them.

A worker alone writes its row, so no lock is needed that a killed worker could take with it. Its
replacement carries on in the same row, so counters never fall.
"""

import time
from multiprocessing.sharedctypes import RawArray
from typing import NamedTuple

import numpy as np

from listing_tagger.models.drift import SIGNALS
from listing_tagger.parts import Array
from listing_tagger.streams.decoding import Reason


class StageSeconds(NamedTuple):
    decode: float
    tag: float
    produce: float
    commit: float


DEAD_LETTER_REASONS = (*map(str, Reason), "other")

# The upper bounds of each histogram's buckets. One more bucket takes the rest.
LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800, 21600)
STAGE_BOUNDS = (0.0001, 0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
BATCH_BOUNDS = (1, 4, 16, 64, 256, 1024, 4096)


def _histogram(bounds: tuple[float, ...]) -> np.dtype:
    return np.dtype([("buckets", float, len(bounds) + 1), ("sum", float)])


ROW = np.dtype(
    [
        ("listings", float),
        ("reviews", float),
        ("tombstones", float),
        ("dead_letters", float, len(DEAD_LETTER_REASONS)),
        ("aborted_transactions", float),
        ("offset_resets", float),
        ("model_load_failures", float),
        ("worker_exits", float),
        ("drift_windows", float),
        ("drift_triggers", float),
        ("latency", _histogram(LATENCY_BOUNDS)),
        ("stages", _histogram(STAGE_BOUNDS), len(StageSeconds._fields)),
        ("batch_size", _histogram(BATCH_BOUNDS)),
        ("joined", float),
        ("disconnected", float),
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
        row["version"] = b""
        for state in ("joined", "disconnected", "partitions", "lag", "drift_measured"):
            row[state] = 0
