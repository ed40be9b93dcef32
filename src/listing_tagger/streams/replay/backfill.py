"""A replay from start to end: fix the job, skip what is out of date, tag, repair."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import msgspec
from confluent_kafka import Consumer, KafkaException, Message

from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.progress import counted
from listing_tagger.serving.decoding import Decoder, Unusable
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.kafka.clients import make_consumer
from listing_tagger.streams.kafka.failures import explained
from listing_tagger.streams.kafka.publish import deliver
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import Readings
from listing_tagger.streams.outputs import Outputs, prepare_outputs
from listing_tagger.streams.replay import jobs
from listing_tagger.streams.replay.history import History, OffsetSet
from listing_tagger.streams.replay.intake import ReplayIntake
from listing_tagger.streams.replay.jobs import Job, Request
from listing_tagger.streams.worker.loop import TaggingLoop, WorkerSettings, answer, content_of
from listing_tagger.streams.worker.supervisor import Work, supervise

logger = logging.getLogger(__name__)


class Summary(NamedTuple):
    """What this run of the job did."""

    job: Job
    tagged: int = 0
    dead_letters: int = 0
    skipped: int = 0
    repaired: int = 0


@dataclass(frozen=True)
class Backfill(WorkerSettings):
    rate: float | None = None
    """Listings a second, over all of this machine's workers."""

    def run(self, request: Request, stop: threading.Event) -> Summary:
        """Raises UserError if `stop` is set before the job is finished."""
        decoder = Decoder(Listing, self.decoding)
        with explained():
            ensure_topics(self.kafka, self.kafka.replay_topic)
            job = jobs.open_job(self.kafka, ModelStore(self.models), request)
            if job.finished:
                return Summary(job)
            logger.info("Job %s tags with version %s", job.name, job.model_version)
            if request.allow_partial:
                job = msgspec.structs.replace(job, allow_partial=True)
            outputs = prepare_outputs(job.settings(self.kafka))
            if job.writes_live_topics:
                summary = self._replay_beside_live(job, outputs, decoder, stop)
            else:
                summary = self._replay(job, outputs, None, stop)
            jobs.finish(self.kafka, job)
        return summary

    def _replay_beside_live(
        self,
        job: Job,
        outputs: Outputs,
        decoder: Decoder[Listing],
        stop: threading.Event,
    ) -> Summary:
        with History(self.kafka, job.topic, job.start, partial(listing_of, decoder)) as history:
            with counted("Looking for later edits", history.unread().size()) as show:
                for count in accumulate(map(len, history.read())):
                    show(count)
                    _check_not_stopped(job, stop)
            skipped = history.superseded(job.range)
            summary = self._replay(job, outputs, skipped, stop)
            tagger = self._tagger(job)

            def tag_again(batches: Iterator[list[Message]]) -> None:
                parts = (
                    part for some in batches for part in answer(some, decoder, tagger, outputs)
                )
                deliver(self.kafka, (record for part in parts for record in part.records))

            repaired = history.repair(job.watched_from, job.range, tag_again)
        return summary._replace(skipped=skipped.size(), repaired=repaired)

    def _replay(
        self,
        job: Job,
        outputs: Outputs,
        skipped: OffsetSet | None,
        stop: threading.Event,
    ) -> Summary:
        readings = Readings(self.workers)
        with closing(make_consumer(self.kafka, job.settings(self.kafka).group)) as observer:
            if remaining := job.range.size() and jobs.remaining(observer, job):
                jobs.check_progress_is_kept(job, remaining)
                work = partial(self._work, job, outputs, skipped, readings)
                self._work_until_done(observer, job, remaining, work, stop)
                _check_not_stopped(job, stop)
        rows = readings.rows
        return Summary(job, int(rows["listings"].sum()), int(rows["dead_letters"].sum()))

    def _work_until_done(
        self, observer: Consumer, job: Job, remaining: int, work: Work, stop: threading.Event
    ) -> None:
        """The group's offsets say when, as other machines may hold some of the partitions."""
        done, total = threading.Event(), job.range.size()

        def watch(remaining: int) -> None:
            try:
                with counted("Replaying", total, total - remaining) as show:
                    while remaining and not stop.is_set() and not done.wait(0.25):
                        with suppress(KafkaException):  # The workers report an outage.
                            remaining = jobs.remaining(observer, job, seconds=2)
                        show(total - remaining)
            finally:
                done.set()

        with ThreadPoolExecutor(max_workers=1) as background:
            watching = background.submit(watch, remaining)
            try:
                supervise(work, self.workers, done)
            finally:
                done.set()
            watching.result()

    def _work(
        self,
        job: Job,
        outputs: Outputs,
        skipped: OffsetSet | None,
        readings: Readings,
        number: int,
        stop: threading.Event,
    ) -> None:
        kafka, monitor = job.settings(self.kafka), Monitor(readings, number)
        decoder, tagger = Decoder(Listing, self.decoding), self._tagger(job)
        intake = ReplayIntake(kafka, monitor, job, skipped, self.rate and self.rate / self.workers)
        TaggingLoop(intake, decoder, lambda: tagger, outputs, stop).run()

    def _tagger(self, job: Job) -> Tagger:
        return Tagger.load(self.models, job.model_version, self.title_rules)


def _check_not_stopped(job: Job, stop: threading.Event) -> None:
    if stop.is_set():
        raise UserError(f"The replay was stopped before its end. Resume it with --job {job.name}.")


def listing_of(decoder: Decoder[Listing], message: Message) -> bytes | None:
    content = content_of(message, decoder)
    if isinstance(content, Unusable):
        return None  # It gave no event, so it replaced none.
    return message.key() or (content.id.encode() if content else b"")
