"""The readings of all of a command's workers, as metrics and as health."""

import time
from collections.abc import Iterable, Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from listing_tagger.lifecycle.drift import SIGNALS
from listing_tagger.parts import Array
from listing_tagger.serving.decoding import OPTIONAL_FIELDS
from listing_tagger.streams.monitoring.readings import (
    BATCH_BOUNDS,
    DEAD_LETTER_REASONS,
    LATENCY_BOUNDS,
    STAGE_BOUNDS,
    Readings,
    StageSeconds,
)

# A rebalance can hold a worker up for as long as a session takes to time out.
UNREADY_AFTER_SECONDS = 60
UNHEALTHY_AFTER_SECONDS = 300

_COUNTERS = {
    "listings": "Listings whose events were committed.",
    "reviews": "Those of them that need review.",
    "tombstones": "Tombstones forwarded.",
    "aborted_transactions": "Batches that were rolled back, to be read again.",
    "offset_resets": "Times that a committed offset had aged out of the topic.",
    "model_load_failures": "Times that a worker could not load the live version.",
    "worker_exits": "Worker processes that ended.",
    "drift_windows": "Windows in which drift was measured.",
    "drift_triggers": "Retraining triggers sent because drift lasted.",
}


class WorkerMetrics:
    def __init__(self, readings: Readings) -> None:
        self._readings = readings

    def collect(self) -> Iterator[Metric]:
        rows = self._readings.rows.copy()
        yield from _counters(rows)
        yield from _histograms(rows)
        yield from _progress(rows)
        yield from _versions(rows[rows["version"] != b""])
        yield from _drift(rows)

    def why_unhealthy(self) -> list[str]:
        return self._stalled(UNHEALTHY_AFTER_SECONDS)

    def why_unready(self) -> list[str]:
        rows = self._readings.rows
        faults = {
            "has no model yet": rows["version"] == b"",
            "has not joined the group": rows["joined"] == 0,
            "cannot reach Kafka": rows["disconnected"] != 0,
        }
        for topic in set(rows["missing_topic"]) - {b""}:
            faults[f"waits for the deleted topic {topic.decode()}"] = rows["missing_topic"] == topic
        return self._stalled(UNREADY_AFTER_SECONDS) + [
            f"worker {worker} {fault}"
            for fault, workers in faults.items()
            for worker in workers.nonzero()[0]
        ]

    def _stalled(self, limit: float) -> list[str]:
        return [
            f"worker {worker} has made no progress for {seconds:.0f} s"
            for worker, seconds in enumerate(_stalled_seconds(self._readings.rows))
            if seconds > limit
        ]


def _stalled_seconds(rows: Array) -> Array:
    return time.monotonic() - rows["progressed_at"]


def _counters(rows: Array) -> Iterator[Metric]:
    for name, meaning in _COUNTERS.items():
        yield CounterMetricFamily(f"listing_tagger_{name}", meaning, rows[name].sum())
    for name, meaning, label, values in (
        ("dead_letters", "Records that could not be used.", "reason", DEAD_LETTER_REASONS),
        ("unread_fields", "Optional fields that could not be read.", "field", OPTIONAL_FIELDS),
    ):
        counter = CounterMetricFamily(f"listing_tagger_{name}", meaning, labels=[label])
        for value, count in zip(values, rows[name].sum(axis=0), strict=True):
            counter.add_metric([value], count)
        yield counter


def _histograms(rows: Array) -> Iterator[Metric]:
    yield HistogramMetricFamily(
        "listing_tagger_latency_seconds",
        "From a record's timestamp to the commit of its events.",
        *merged_histogram(rows["latency"], LATENCY_BOUNDS),
    )
    yield HistogramMetricFamily(
        "listing_tagger_batch_records",
        "Records in a batch.",
        *merged_histogram(rows["batch_size"], BATCH_BOUNDS),
    )
    stages = HistogramMetricFamily(
        "listing_tagger_stage_seconds", "A batch's time in each stage.", labels=["stage"]
    )
    for stage, histograms in zip(StageSeconds._fields, rows["stages"].swapaxes(0, 1), strict=True):
        stages.add_metric([stage], *merged_histogram(histograms, STAGE_BOUNDS))
    yield stages


def merged_histogram(histograms: Array, bounds: Array) -> tuple[list[tuple[str, float]], float]:
    names = [*map(floatToGoString, bounds), "+Inf"]
    total = histograms.sum(axis=0)
    return list(zip(names, total[:-1].cumsum(), strict=True)), total[-1]


def _progress(rows: Array) -> Iterator[Metric]:
    for name, meaning, value in (
        ("lag_records", "Records waiting in the workers' partitions.", rows["lag"].sum()),
        ("assigned_partitions", "Partitions that the workers hold.", rows["partitions"].sum()),
        ("disconnected_workers", "Workers that cannot reach Kafka.", rows["disconnected"].sum()),
        (
            "rules_file_refused",
            "1 while the rules file is broken.",
            rows["rules_file_refused"].max(),
        ),
        ("stalled_seconds", "Since the slowest worker's progress.", _stalled_seconds(rows).max()),
    ):
        yield GaugeMetricFamily(f"listing_tagger_{name}", meaning, value)


def _versions(rows: Array) -> Iterator[Metric]:
    serving = {(row["version"].decode(errors="replace"),): row for row in rows}
    for name, meaning, field in (
        ("model_info", "The versions being served.", None),
        ("model_trained_timestamp_seconds", "When the version was trained.", "trained_at"),
        ("reference_accuracy_ratio", "Its mean confidence when held out.", "reference_accuracy"),
    ):
        values = ((version, row[field] if field else 1) for version, row in serving.items())
        yield _gauge(name, meaning, ["version"], values)


def _drift(rows: Array) -> Iterator[Metric]:
    measured = [
        (str(worker), row)
        for worker, row in enumerate(rows)
        if row["drift_measured"] and row["partitions"]
    ]
    for name, meaning, field in (
        ("drift_score", "The latest window's distance from the training data.", "drift"),
        ("drift_detected", "1 if that distance is over the threshold.", "drifting"),
    ):
        values = (
            ((worker, signal), value)
            for worker, row in measured
            for signal, value in zip(SIGNALS, row[field], strict=True)
        )
        yield _gauge(name, meaning, ["worker", "signal"], values)
    yield _gauge(
        "estimated_accuracy_ratio",
        "The mean calibrated confidence of the latest window.",
        ["worker"],
        (((worker,), row["estimated_accuracy"]) for worker, row in measured),
    )


def _gauge(
    name: str, meaning: str, labels: list[str], values: Iterable[tuple[tuple[str, ...], float]]
) -> Metric:
    gauge = GaugeMetricFamily(f"listing_tagger_{name}", meaning, labels=labels)
    for label_values, value in values:
        gauge.add_metric(label_values, value)
    return gauge
