"""The live service: workers that tag new listings with whichever version is live."""

import threading
from dataclasses import dataclass, field
from functools import partial

from listing_tagger.events import Listing
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.serving.decoding import Decoder
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.kafka.clients import make_producer
from listing_tagger.streams.kafka.failures import explained
from listing_tagger.streams.kafka.records import send
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import Readings
from listing_tagger.streams.monitoring.server import serve_metrics
from listing_tagger.streams.monitoring.settings import DriftSettings, MetricsSettings
from listing_tagger.streams.monitoring.workers import WorkerMetrics
from listing_tagger.streams.outputs import Outputs, prepare_outputs
from listing_tagger.streams.retraining.triggers import Trigger, trigger_record
from listing_tagger.streams.worker.live import LiveIntake, check_shadow
from listing_tagger.streams.worker.loop import TaggingLoop, WorkerSettings
from listing_tagger.streams.worker.supervisor import supervise

_TRIGGER_SECONDS = 5


@dataclass(frozen=True)
class Service(WorkerSettings):
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    drift: DriftSettings = field(default_factory=DriftSettings)
    model_version: str | None = None
    """Makes this a shadow deployment, which serves that version and leaves the live one alone."""

    def run(self, stop: threading.Event) -> None:
        """Returns once `stop` is set and every worker has finished its batch."""
        store = ModelStore(self.models)
        store.manifest(self.model_version) if self.model_version else store.require_live()
        with explained():
            outputs = prepare_outputs(self.kafka, dead_letters=not self.model_version)
            if self.model_version:
                check_shadow(self.kafka, outputs)
            elif self.drift.retrain_on_drift:
                ensure_topics(self.kafka, self.kafka.retrain_topic)
        readings = Readings(self.workers)
        with serve_metrics(WorkerMetrics(readings), self.metrics):
            work = partial(self._work, outputs, readings)
            supervise(work, self.workers, stop, readings.worker_exited)

    def _work(
        self, outputs: Outputs, readings: Readings, number: int, stop: threading.Event
    ) -> None:
        decoder = Decoder(Listing, self.decoding)
        shadow = bool(self.model_version)
        monitor = Monitor(
            readings, number, self.drift, None if shadow else self._ask_for_retraining
        )
        with LiveModel(self.models, self.title_rules, self.model_version, self.rules) as live:

            def current_tagger() -> Tagger:
                tagger, manifest, drift_reference = live.serving
                monitor.serving(tagger.version, manifest.created, drift_reference)
                monitor.rules_refused(live.rules_refused)
                monitor.load_failures(live.failures)
                return tagger

            intake = LiveIntake(self.kafka, monitor, shadow)
            TaggingLoop(intake, decoder, current_tagger, outputs, stop).run()

    def _ask_for_retraining(self, detail: str) -> None:
        producer = make_producer(self.kafka)
        send(producer, [trigger_record(self.kafka.retrain_topic, Trigger("drift", detail))])
        producer.flush(_TRIGGER_SECONDS)
