"""The loop behind `run` and `replay`: read a batch, answer it, commit both at once."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from confluent_kafka import KafkaException

from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder, DecodingSettings, RegistryUnavailable
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.kafka.failures import raise_if_lasting
from listing_tagger.streams.kafka.transactions import Transactions
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import StageSeconds
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.answers import answer
from listing_tagger.streams.worker.intake import Intake, Polled

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class WorkerSettings:
    """What `run` and `replay` both need to start their workers."""

    kafka: KafkaSettings
    models: str | Path
    workers: int = 1
    title_rules: Path | None = None
    decoding: DecodingSettings = field(default_factory=DecodingSettings)


@dataclass
class TaggingLoop:
    intake: Intake
    decoder: Decoder[Listing]
    current_tagger: Callable[[], Tagger]
    outputs: Outputs
    transactions: Transactions
    monitor: Monitor

    def run(self, stop: threading.Event) -> None:
        """Once `stop` is set, finishes the batch in hand and leaves the group."""
        try:
            while not stop.is_set():
                try:
                    self._turn()
                except (KafkaException, RegistryUnavailable) as error:
                    self._start_over(error)
                    stop.wait(_PAUSE_SECONDS)
        finally:
            self.intake.close()
            self.transactions.close(wait_seconds=2)

    def _turn(self) -> None:
        batch = self.intake.poll()
        tagger = self.current_tagger()
        if batch.offsets:
            self._process(batch, tagger)
        elif not self.intake.in_place and (assignment := self.intake.assignment):
            self.transactions.take_over(assignment)
            self.intake.rewind(assignment.partitions)
        self.monitor.lag(self.intake.lag())
        if not batch.messages:
            self.monitor.idle()

    def _process(self, batch: Polled, tagger: Tagger) -> None:
        parts = answer(batch.messages, self.decoder, tagger, self.outputs) if batch.messages else []
        started = time.perf_counter()
        records = chain.from_iterable(part.records for part in parts)
        try:
            producing = self.transactions.commit(records, batch.offsets)
        except KafkaException:
            self.monitor.aborted()
            raise
        committing = time.perf_counter() - started - producing
        self.intake.advance(batch.offsets)
        for part in parts:
            self.monitor.committed(
                part.predictions,
                [message.timestamp()[1] for message in part.messages],
                StageSeconds(part.decode_seconds, part.tag_seconds, producing, committing),
                part.dead_letter_reasons,
                part.tombstones,
            )

    def _start_over(self, error: KafkaException | RegistryUnavailable) -> None:
        reason = str(error)
        if isinstance(error, KafkaException):
            raise_if_lasting(error.args[0])
            reason = error.args[0].str()
        logger.warning("Going back to the last commit. %s", reason)
        self.intake.in_place = False
        if not self.intake.connected:
            self.monitor.idle()  # Restarting a worker would not bring the brokers back.
