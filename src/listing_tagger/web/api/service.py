"""`serve` from start to end: one socket, and workers that each follow the live version."""

import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from listing_tagger.streams.monitoring.server import serve_metrics
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.streams.worker.supervisor import supervise
from listing_tagger.web.api.app import make_app
from listing_tagger.web.api.backend import Backend
from listing_tagger.web.api.metrics import ApiMetrics, Recorder
from listing_tagger.web.server import address, listen, run_server
from listing_tagger.web.settings import ServerSettings


@dataclass(frozen=True)
class ApiService:
    models: str | None
    server: ServerSettings
    workers: int = 1
    title_rules: Path | None = None
    explain: bool = False
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    rules: Path | None = None

    def run(self, stop: threading.Event, announce: Callable[[str], object]) -> None:
        """`announce` gets the address. Returns once `stop` is set and all is answered."""
        metrics = ApiMetrics(self.workers)
        with listen(self.server) as listener, serve_metrics(metrics, self.metrics):
            announce(address(listener))
            work = partial(self._work, listener, metrics)
            supervise(work, self.workers, stop, metrics.worker_exited)

    def _work(
        self, listener: socket.socket, metrics: ApiMetrics, number: int, stop: threading.Event
    ) -> None:
        recorder = Recorder(metrics, number)
        with Backend(self.models, self.title_rules, self.rules, self.explain) as backend:

            def tick(stopping: bool) -> None:
                unready = "is stopping" if stopping else "has no model yet" * backend.is_waiting
                recorder.tick(backend.live, unready)

            tick(False)
            run_server(make_app(backend, self.server, metrics, recorder), listener, stop, tick)
