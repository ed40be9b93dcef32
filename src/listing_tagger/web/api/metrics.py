"""The metrics and health of `serve`, in memory that its workers share."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from multiprocessing.sharedctypes import RawArray

import numpy as np
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from listing_tagger.parts import Array
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.monitoring.workers import UNHEALTHY_AFTER_SECONDS, merged_histogram

ENDPOINTS = ("/v1/tag", "/v1/explain", "/v1/taxonomy", "/v1/version", "other")
STATUSES = (200, 400, 401, 403, 404, 405, 413, 422, 500, 503)
BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
UNREADY_AFTER_SECONDS = 10

_ENDPOINT = {path: number for number, path in enumerate(ENDPOINTS)}
_STATUS = {status: number for number, status in enumerate(STATUSES)}
_COUNTERS = {
    "http_listings": "Listings tagged over HTTP.",
    "model_load_failures": "Times that a worker could not load the live version.",
    "worker_exits": "Worker processes that ended.",
}
_ROW = np.dtype(
    [
        ("requests", float, (len(ENDPOINTS), len(STATUSES))),
        # A count for each bound, a count of the rest, and the sum.
        ("seconds", float, (len(ENDPOINTS), len(BOUNDS) + 2)),
        *((name, float) for name in _COUNTERS),
        ("rules_file_refused", float),
        ("ticked_at", float),
        ("version", "S128"),
        ("unready", "S128"),
    ]
)


class ApiMetrics:
    """A row for each worker, which that worker alone writes."""

    def __init__(self, workers: int) -> None:
        self._memory = RawArray("b", workers * _ROW.itemsize)
        self.rows["ticked_at"], self.rows["unready"] = time.monotonic(), b"is starting"

    @property
    def rows(self) -> Array:
        return np.frombuffer(memoryview(self._memory), _ROW)

    def worker_exited(self, worker: int) -> None:
        row = self.rows[worker]
        row["worker_exits"] += 1
        row["version"], row["unready"] = b"", b"is starting"

    def why_unhealthy(self) -> list[str]:
        return self._stalled(UNHEALTHY_AFTER_SECONDS)

    def why_unready(self) -> list[str]:
        faults = enumerate(self.rows["unready"].tolist())
        waiting = [f"worker {worker} {fault.decode()}" for worker, fault in faults if fault]
        return waiting or self._stalled(UNREADY_AFTER_SECONDS)

    def collect(self) -> Iterator[Metric]:
        rows = self.rows.copy()
        requests = CounterMetricFamily(
            "listing_tagger_http_requests", "Requests answered.", labels=["endpoint", "status"]
        )
        seconds = HistogramMetricFamily(
            "listing_tagger_http_request_seconds",
            "From a request's headers to its answer, for those that succeeded.",
            labels=["endpoint"],
        )
        for number, endpoint in enumerate(ENDPOINTS):
            for status, count in zip(STATUSES, rows["requests"][:, number].sum(0), strict=True):
                requests.add_metric([endpoint, str(status)], count)
            seconds.add_metric(
                [endpoint], *merged_histogram(rows["seconds"][:, number], np.array(BOUNDS))
            )
        versions = GaugeMetricFamily(
            "listing_tagger_model_info", "The versions being served.", labels=["version"]
        )
        for version in set(rows["version"].tolist()) - {b""}:
            versions.add_metric([version.decode()], 1)
        yield from (requests, seconds, versions)
        yield GaugeMetricFamily(
            "listing_tagger_rules_file_refused",
            "1 while the rules file is broken.",
            rows["rules_file_refused"].max(),
        )
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"listing_tagger_{name}", meaning, rows[name].sum())

    def _stalled(self, limit: float) -> list[str]:
        waited = enumerate(time.monotonic() - self.rows["ticked_at"])
        return [f"worker {n} has not answered for {s:.0f} s" for n, s in waited if s > limit]


class Recorder:
    """One worker's side of the metrics."""

    def __init__(self, metrics: ApiMetrics, worker: int) -> None:
        self._row = metrics.rows[worker]
        self._requests, self._seconds = self._row["requests"], self._row["seconds"]
        self._earlier_failures = float(self._row["model_load_failures"])

    def answered(self, path: str, status: int, seconds: float) -> None:
        endpoint = _ENDPOINT.get(path, -1)
        self._requests[endpoint, _STATUS.get(status, _STATUS[400])] += 1
        if status == 200:
            self._seconds[endpoint, bisect_left(BOUNDS, seconds)] += 1
            self._seconds[endpoint, -1] += seconds

    def tagged(self, listings: int) -> None:
        self._row["http_listings"] += listings

    def tick(self, live: LiveModel | None, unready: str) -> None:
        row = self._row
        row["ticked_at"], row["unready"] = time.monotonic(), unready
        if live:
            row["version"], row["rules_file_refused"] = live.tagger.version, live.rules_refused
            row["model_load_failures"] = self._earlier_failures + live.failures
