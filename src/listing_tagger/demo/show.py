"""The demo from start to end."""

import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta

from rich.console import Console

from listing_tagger import logs
from listing_tagger.demo.material import HeldBack, Material, hold_back
from listing_tagger.demo.traffic import Answer, Traffic
from listing_tagger.demo.view import View
from listing_tagger.errors import UserError
from listing_tagger.lifecycle.decision import Outcome
from listing_tagger.lifecycle.recipe import Recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.kafka.publish import publish
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from listing_tagger.streams.retraining.child import in_child_process
from listing_tagger.streams.retraining.retrainer import Retrainer
from listing_tagger.streams.retraining.triggers import Schedule
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.service import Service

LISTINGS_A_SECOND = 200
BURST_SIZE = 30_000
# A broker that has only just started makes its clients retry, and warn of it.
_ERRORS_ONLY = ("log_level=3",)


def run_demo(material: Material, recipe: Recipe, retrain: bool, seconds: float) -> None:
    from listing_tagger.lifecycle.training import train

    rows, held_back = hold_back(material.rows) if retrain else (material.rows, None)
    console = Console()
    with ExitStack() as stack:
        broker = stack.enter_context(LocalKafka())
        kafka = KafkaSettings(
            bootstrap_servers=broker.bootstrap_servers, partitions=2, kafka_option=_ERRORS_ONLY
        )
        models = stack.enter_context(tempfile.TemporaryDirectory(prefix="listing-tagger-demo-"))
        store = ModelStore(models)
        store.promote(store.save(train(rows, recipe)))
        traffic = stack.enter_context(closing(Traffic(kafka, material.listings)))

        if console.is_interactive:
            logs.configure(level="error")  # Lines from other processes would tear the view.
        services = [stack.enter_context(in_child_process(_work, kafka, models))]
        if held_back:
            services.append(stack.enter_context(_retrainer(kafka, models, len(held_back.labels))))
        show = Show(traffic, stack.enter_context(View(console, traffic)), services, seconds)

        show.open(material, len(rows), held_back)
        show.burst()
        if held_back:
            show.teach(kafka, held_back)
        show.finish(held_back)


class Show:
    def __init__(
        self, traffic: Traffic, view: View, services: list[Future[None]], seconds: float
    ) -> None:
        self._traffic = traffic
        self._view = view
        self._services = services
        self._seconds = seconds

    def open(self, material: Material, rows: int, held_back: HeldBack | None) -> None:
        source = "synthetic, model-labelled listings" if material.is_sample else "of your rows"
        gap = f", none of them {held_back.department}" if held_back and held_back.department else ""
        self._view.tell(f"Trained on {rows:,} {source}{gap}.")
        self._traffic.send(1)
        self._drain()
        self._view.tell(
            f"Unseen listings stream through Apache Kafka, {LISTINGS_A_SECOND} a second."
        )
        self._stream_for_a_while()

    def teach(self, kafka: KafkaSettings, held_back: HeldBack) -> None:
        count = publish(kafka, kafka.labels_topic, held_back.labels)
        subject = f" for {held_back.department}" if held_back.department else ""
        self._view.tell(f"{count:,} labels{subject} arrive, and the retrainer trains a candidate.")
        self._stream(until=lambda: bool(self._traffic.decisions))
        decision = self._traffic.decisions[0]
        if decision.outcome == Outcome.FAILED:
            raise UserError(f"The retraining failed. {decision.reason}")
        self._view.tell(str(decision))
        if decision.outcome == Outcome.PROMOTED:
            answers, version = self._traffic.answers, decision.candidate_version
            self._stream(until=lambda: answers[-1].category.model_version == version)
            self._view.tell("The worker has switched to it, without a restart.")

    def burst(self) -> None:
        started = time.monotonic()
        for _ in range(BURST_SIZE // 1_000):
            self._traffic.send(1_000)
            self._turn()
        self._drain()
        took = time.monotonic() - started
        self._view.tell(f"A burst of {BURST_SIZE:,} listings took one worker {took:.1f} s.")

    def finish(self, held_back: HeldBack | None) -> None:
        answers = self._stream_for_a_while()
        if held_back and held_back.department:
            count = sum(answer.category.path[:1] == (held_back.department,) for answer in answers)
            self._view.tell(
                f"It put {count:,} of the last {len(answers):,} in {held_back.department}."
            )
        latency = statistics.median(answer.latency for answer in answers)
        self._view.tell(
            f"All {self._traffic.sent:,} listings got both events. "
            f"The median latency of the last {len(answers):,} was {1_000 * latency:.0f} ms."
        )

    def _stream_for_a_while(self) -> list[Answer]:
        self._drain()
        start, last = time.monotonic(), self._traffic.sent + self._seconds * LISTINGS_A_SECOND
        self._stream(until=lambda: self._traffic.sent > last)
        self._drain()
        return [answer for answer in self._traffic.answers if answer.at > start]

    def _stream(self, until: Callable[[], bool]) -> None:
        started, before = time.monotonic(), self._traffic.sent
        while not until():
            due = before + int((time.monotonic() - started) * LISTINGS_A_SECOND)
            self._traffic.send(due - self._traffic.sent)
            self._turn()

    def _drain(self) -> None:
        while self._traffic.answered < self._traffic.sent:
            self._turn()

    def _turn(self) -> None:
        self._traffic.receive()
        self._view.update()
        for service in self._services:
            if service.done():
                raise UserError(f"A part of the demo has stopped: {service.exception()}")


def _work(kafka: KafkaSettings, models: str) -> None:
    Service(kafka, models).run(threading.Event())


@contextmanager
def _retrainer(kafka: KafkaSettings, models: str, labels: int) -> Iterator[Future[None]]:
    stop = threading.Event()
    schedule = Schedule(retrain_every=timedelta(0), retrain_after_labels=labels)
    retrainer = Retrainer(kafka, LiveModel(models), schedule, RetrainerMetrics([*Outcome]), stop)
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(retrainer.run)
        finally:
            stop.set()
