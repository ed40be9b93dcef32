"""The live intake, held to a job's range and rate."""

import time

from confluent_kafka import TopicPartition
from msgspec.structs import replace

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.records import Offsets, place_of
from listing_tagger.streams.kafka.topics import TopicMissing, ensure_topics
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.replay import jobs
from listing_tagger.streams.replay.history import OffsetSet
from listing_tagger.streams.replay.jobs import Job
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.intake import Intake, Polled

_LIMITED_BATCH_SECONDS = 0.2


class ReplayIntake(Intake):
    def __init__(
        self,
        kafka: KafkaSettings,
        monitor: Monitor,
        job: Job,
        skipped: OffsetSet | None,
        rate: float | None,
    ) -> None:
        super().__init__(job.settings(kafka), monitor)
        self._kafka = kafka
        self._job = job
        self._spans: dict = {part: range(job.start[part], end) for part, end in job.end.items()}
        self._skipped = skipped
        self._rate = rate
        self._next_read = 0.0
        if rate:
            self.batch_size = min(int(rate * _LIMITED_BATCH_SECONDS) + 1, self.batch_size)

    def connect(self, outputs: Outputs) -> None:
        """A live worker waits for a deleted topic, and follows a new one. A job cannot."""
        try:
            super().connect(outputs)
        except TopicMissing as error:
            if error.topic != outputs.dead_letter:
                raise self._job.replaced(error.topic) from None
            ensure_topics(self.settings, error.topic)
            raise
        self._job.check_ids({name: self._watch[name].id for name in (self.topic, *outputs.topics)})

    def poll(self) -> Polled:
        time.sleep(max(self._next_read - time.monotonic(), 0))
        is_start = bool(self._starts)
        read, reached = super().poll()
        end, spans = self._job.end, self._spans
        offsets = {p: min(at, end[p]) for p, at in reached.items() if is_start or self._is_open(p)}
        messages = [message for message in read if message.offset() in spans[message.partition()]]
        messages = self._job.range.in_time(messages)
        if skipped := self._skipped:
            messages = [message for message in messages if not skipped.holds(*place_of(message))]
        if self._rate:
            self._next_read = time.monotonic() + len(messages) / self._rate
        return Polled(messages, offsets)

    def advance(self, offsets: Offsets) -> None:
        super().advance(offsets)
        self._pause_finished(offsets)
        # The first commit holds the starting offsets and no events.
        if not self._job.begun:
            self._job = replace(self._job, begun=True)
            jobs.save(self._kafka, self._job)

    def rewind(self, partitions: list[int]) -> None:
        super().rewind(partitions)
        self._pause_finished(self._committed)

    def _pause_finished(self, offsets: Offsets) -> None:
        self._consumer.pause(self._named([part for part in offsets if not self._is_open(part)]))

    def _load(self, partitions: list[int]) -> Offsets:
        """Leaves out partitions that are not the job's, such as those added since it began."""
        ours = [partition for partition in partitions if partition in self._job.end]
        committed = super()._load(ours) if ours else {}
        could_be_lost = self._job.begun and min(committed.values(), default=0) < 0
        if could_be_lost and not self._checkpoints.any_position(self._consumer, self.topic):
            raise self._job.progress_lost()
        return committed

    def _resume_at(self, committed: TopicPartition) -> int:
        partition = committed.partition
        offset = max(committed.offset, self._job.start[partition])
        if offset >= self._job.end[partition]:
            return offset
        return super()._resume_at(TopicPartition(self.topic, partition, offset))

    def _report_gap(self, committed: TopicPartition, earliest: int) -> None:
        if not self._job.allow_partial:
            raise UserError(
                f"{self.topic} no longer keeps offset {committed.offset:,} of partition "
                f"{committed.partition}, which the job {self._job.name} had yet to read. "
                "To go on with what is left, resume it with --allow-partial."
            )
        super()._report_gap(committed, earliest)

    def _is_open(self, partition: int) -> bool:
        position = max(self._committed[partition], self._job.start[partition])
        return position < self._job.end[partition]
