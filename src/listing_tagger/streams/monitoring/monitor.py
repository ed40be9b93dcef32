"""What a worker reports as it goes."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

import numpy as np

from listing_tagger.lifecycle.drift import DriftReference, DriftWindow
from listing_tagger.models.predictions import Predictions
from listing_tagger.serving.decoding import OPTIONAL_FIELDS
from listing_tagger.streams.monitoring.alarm import DriftAlarm
from listing_tagger.streams.monitoring.readings import (
    DEAD_LETTER_REASONS,
    Readings,
    StageSeconds,
    observe_batch,
)
from listing_tagger.streams.monitoring.settings import DriftSettings


class Monitor:
    def __init__(
        self,
        readings: Readings | None = None,
        worker: int = 0,
        drift: DriftSettings | None = None,
        send_trigger: Callable[[str], object] | None = None,
    ) -> None:
        self._row = (readings or Readings()).rows[worker]
        self._histograms = [self._row[name] for name in ("latency", "stages", "batch_size")]
        self._settings = drift or DriftSettings()
        self._alarm = DriftAlarm(self._settings, send_trigger)
        self._earlier_load_failures = float(self._row["model_load_failures"])
        self._version: str | None = None
        self._window: DriftWindow | None = None

    def serving(self, version: str, trained_at: datetime, reference: DriftReference) -> None:
        """Names the version that tags the coming batches."""
        if version == self._version:
            return
        self._version = version
        self._window = DriftWindow(reference, self._settings.drift_window)
        self._alarm.clear()
        self._row["drift_measured"] = False
        self._row["trained_at"] = trained_at.timestamp()
        self._row["reference_accuracy"] = reference.accuracy
        self._row["version"] = version.encode()

    def committed(
        self,
        predictions: Predictions | None,
        timestamps: Sequence[int],
        stages: StageSeconds,
        dead_letters: Sequence[str] = (),
        tombstones: int = 0,
        unread_fields: Mapping[str, int] | None = None,
        overruled: Sequence[int] = (),
    ) -> None:
        """`timestamps` has each input record's, in Kafka's form, and `dead_letters` reasons."""
        row = self._row
        row["progressed_at"] = time.monotonic()
        row["tombstones"] += tombstones
        for reason in dead_letters:
            known = reason if reason in DEAD_LETTER_REASONS else "other"
            row["dead_letters"][DEAD_LETTER_REASONS.index(known)] += 1
        for field, count in (unread_fields or {}).items():
            row["unread_fields"][OPTIONAL_FIELDS.index(field)] += count
        observe_batch(
            np.array(timestamps, np.int64), time.time(), np.array(stages, float), *self._histograms
        )
        if predictions is not None:
            row["listings"] += len(predictions.title_length)
            row["reviews"] += np.count_nonzero(predictions.category.needs_review)
            if overruled:
                predictions = predictions[np.delete(np.arange(len(predictions.clarity)), overruled)]
            self._measure_drift(predictions)

    def idle(self, held_back: int = 0) -> None:
        """A poll brought nothing, which is progress only if nothing that may be read is waiting."""
        if self._row["lag"] <= held_back or self._row["disconnected"]:
            self._row["progressed_at"] = time.monotonic()

    def assigned(self, partitions: int) -> None:
        """How many partitions the worker holds after a rebalance. A spare worker holds none."""
        self._row["joined"] = True
        self._row["partitions"] = partitions
        if not partitions:
            self._row["lag"] = 0

    def left_group(self) -> None:
        self._row["joined"] = self._row["partitions"] = self._row["lag"] = 0

    def missing_topic(self, topic: str | None) -> bool:
        """Names the topic that the worker waits for, and says whether that is news."""
        before, self._row["missing_topic"] = self._row["missing_topic"], (topic or "").encode()
        return bool(before != self._row["missing_topic"])

    def lag(self, records: int) -> None:
        self._row["lag"] = records

    def connected(self, reachable: bool) -> None:
        self._row["disconnected"] = not reachable

    def aborted(self) -> None:
        self._row["aborted_transactions"] += 1

    def offset_reset(self) -> None:
        self._row["offset_resets"] += 1

    def rules_refused(self, refused: bool) -> None:
        self._row["rules_file_refused"] = refused

    def load_failures(self, total: int) -> None:
        """How often this process has failed to load the live version."""
        self._row["model_load_failures"] = self._earlier_load_failures + total

    def _measure_drift(self, predictions: Predictions) -> None:
        drift = self._window.add(predictions) if self._window else None
        if drift is None:
            return
        row = self._row
        row["drift"] = drift.distances
        row["drifting"] = drift.distances > self._settings.drift_threshold
        row["estimated_accuracy"] = drift.estimated_accuracy
        row["drift_measured"] = True
        row["drift_windows"] += 1
        row["drift_triggers"] += self._alarm.update(drift, time.monotonic())
