"""A replay from start to end: fix the job, skip what is out of date, tag, repair."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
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

# An unfinished job keeps its version from being pruned for this long.
_PINNED_FOR = timedelta(days=30)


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
        store, decoder = ModelStore(self.models), Decoder(Listing, self.decoding)
        with explained():
            ensure_topics(self.kafka, self.kafka.replay_topic)
            job = jobs.open_job(self.kafka, store, request)
            if job.finished:
                return Summary(job)
            logger.info("Job %s tags with version %s", job.name, job.model_version)
            if request.allow_partial:
                job = msgspec.structs.replace(job, allow_partial=True)
            jobs.check_topics(self.kafka, job)
            outputs = prepare_outputs(job.settings(self.kafka))
            store.pin(job.model_version, until=job.created + _PINNED_FOR)
            if job.writes_live_topics:
                summary = self._replay_beside_live(job, outputs, decoder, stop)
            else:
                summary = self._replay(job, outputs, None, stop)
            jobs.save(self.kafka, job, finished=True)
        store.unpin(job.model_version, until=job.created + _PINNED_FOR)
        return summary

    def _replay_beside_live(
        self, job: Job, outputs: Outputs, decoder: Decoder[Listing], stop: threading.Event
    ) -> Summary:
        # Loaded first, so that whatever becomes of the store, the repair has a model.
        version = job.model_version if self._has_version(job) else None
        tagger = Tagger.load(self.models, version, self.title_rules, self.rules)

        def tag_again(batches: Iterator[list[Message]]) -> None:
            jobs.check_topics(self.kafka, job)
            parts = (part for some in batches for part in answer(some, decoder, tagger, outputs))
            deliver(self.kafka, (record for part in parts for record in part.records))

        with History(self.kafka, job.topic, job.start, partial(_listing_of, decoder)) as history:
            history.past_ends.append(job.watched_from)
            with counted("Looking for later edits", history.unread().size()) as show:
                for count in accumulate(map(len, history.read())):
                    show(count)
                    _check_not_stopped(job, stop)
            skipped, records = history.superseded(job.range), history.count(job.range)
            # Once Kafka has removed records of the range, any listing may have been replayed.
            written = job.range if records >= job.records else None
            repair = partial(history.repair, job.watched_from, written, tag_again)
            job = msgspec.structs.replace(job, records=max(records, job.records))
            try:
                summary = self._replay(job, outputs, skipped, stop)
            except UserError:
                # The job may never be resumed, and deleted listings must not keep its tags.
                try:
                    logger.info("Repaired %d listings that changed while the job ran", repair())
                except (UserError, KafkaException) as error:
                    logger.warning("Listings that changed were not repaired. %s", error)
                raise
            return summary._replace(skipped=skipped.size(), repaired=repair())

    def _replay(
        self, job: Job, outputs: Outputs, skipped: OffsetSet | None, stop: threading.Event
    ) -> Summary:
        readings = Readings(self.workers)
        with closing(make_consumer(self.kafka, job.settings(self.kafka).group)) as observer:
            if remaining := job.range.size() and jobs.remaining(observer, job):
                if not self._has_version(job):
                    raise UserError(
                        f"{ModelStore(self.models)} no longer has version {job.model_version}, "
                        f"which the job {job.name} tags with. Start a new job, under another name."
                    )
                work = partial(self._work, job, outputs, skipped, readings)
                self._work_until_done(observer, job, remaining, work, stop)
                _check_not_stopped(job, stop)
        jobs.check_topics(self.kafka, job, outputs.category, outputs.quality)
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
        decoder, rate = Decoder(Listing, self.decoding), self.rate and self.rate / self.workers
        tagger = Tagger.load(self.models, job.model_version, self.title_rules, self.rules)
        intake = ReplayIntake(self.kafka, Monitor(readings, number), job, skipped, rate)
        TaggingLoop(intake, decoder, lambda: tagger, outputs, stop).run()

    def _has_version(self, job: Job) -> bool:
        return any(x.version == job.model_version for x in ModelStore(self.models).manifests())


def _check_not_stopped(job: Job, stop: threading.Event) -> None:
    if stop.is_set():
        raise UserError(f"The replay was stopped before its end. Resume it with --job {job.name}.")


def _listing_of(decoder: Decoder[Listing], message: Message) -> bytes | None:
    content = content_of(message, decoder)
    if isinstance(content, Unusable):
        return None  # It gave no event, so it replaced none.
    return message.key() or (content.id.encode() if content else b"")
