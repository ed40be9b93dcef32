"""A worker's place in its consumer group, and the batches that it reads from there."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from listing_tagger.featurizers.batch import CHUNK_SIZE
from listing_tagger.streams.kafka.checkpoints import Checkpoints
from listing_tagger.streams.kafka.clients import close, make_consumer, next_messages
from listing_tagger.streams.kafka.failures import raise_if_lasting
from listing_tagger.streams.kafka.records import Offsets, Record, place_of
from listing_tagger.streams.kafka.topics import QUICK_SECONDS, TopicWatch
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

# librdkafka follows a topic that is created anew from the old one's offsets, so a batch counts
# only if the topic was the same a moment ago: less than it takes to delete, create and fetch.
_BATCH_CHECK_SECONDS = 0.1
_IDLE_CHECK_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Assignment:
    """The partitions held in one generation of the group."""

    partitions: list[int]
    transactional_ids: list[str]
    """One for each partition, so that whoever gets it next can abort this worker's transaction."""
    membership: Any
    """Sent with every commit. Kafka refuses it once that generation has passed."""


class Polled(NamedTuple):
    messages: list[Message]
    offsets: Offsets
    """Where each partition that moved will stand once the batch is committed."""


class Intake:
    """Call `connect` first. It reads from where `rewind` last put it."""

    def __init__(self, settings: KafkaSettings, monitor: Monitor) -> None:
        self.settings = settings
        self.monitor = monitor
        self.topic = settings.listings_topic
        self.batch_size = CHUNK_SIZE
        self.assignment: Assignment | None = None
        """Replaced at each rebalance."""
        self.connected = True
        self._subscribed = False
        self._facts: dict[str, Any] = {}
        self._committed: Offsets = {}
        self._starts: Offsets = {}
        self._caught_up: set[int] = set()
        self._out_of_range = False

    @property
    def topic_id(self) -> str | None:
        return self._watch[self.topic].id

    @property
    def is_caught_up(self) -> bool:
        return bool(self._committed) and self._caught_up >= self._committed.keys()

    def connect(self, outputs: Outputs) -> None:
        """Joins the group with new clients, which know the topics as they are now."""
        self.close()
        try:
            self._watch = TopicWatch(self.settings, self.topic, *outputs.topics)
        except KafkaException as error:
            self._set_connected(error.args[0].code() != KafkaError._ALL_BROKERS_DOWN)
            raise
        self._set_connected(True)
        self._checkpoints = Checkpoints(self.settings, self.settings.group, self._watch)
        self._facts["outputs"] = outputs.category, outputs.quality
        self.written_topics = *outputs.topics, *self._checkpoints.topics
        self._consumer = make_consumer(
            self.settings,
            self.settings.group,
            {"auto.offset.reset": "error", "enable.partition.eof": True, "error_cb": self._failed},
        )
        self._consumer.subscribe(
            [self.topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )
        self._subscribed = True

    def poll(self) -> Polled:
        """After a KafkaException, rewind. After TopicChanged, connect again."""
        if self._starts:
            # Committed at once, so that even an idle partition has an offset and a checkpoint.
            starts, self._starts = self._starts, {}
            return Polled([], starts)
        if not self.connected:
            with suppress(KafkaException):
                self._consumer.list_topics(self.topic, timeout=1)
                self._set_connected(True)
        assignment, messages, latest, failure = self.assignment, [], {}, None
        for message in next_messages(self._consumer, self.batch_size):
            error = message.error()
            if error is None:
                messages.append(message)
            elif error.code() != KafkaError._PARTITION_EOF:
                self._out_of_range |= error.code() == KafkaError._AUTO_OFFSET_RESET
                failure = error
            latest[message.partition()] = message
        if latest or self.connected:
            self._watch.check(_BATCH_CHECK_SECONDS if latest else _IDLE_CHECK_SECONDS)
        if failure is not None:
            raise KafkaException(failure)
        # A rebalance can fall inside one read, after records of partitions that are now gone.
        if assignment is None or assignment is not self.assignment:
            return Polled([], {})
        return Polled(messages, self._reached(latest.values()))

    def checkpoint(self, offsets: Offsets) -> tuple[list[TopicPartition], list[Record]]:
        """What a batch's transaction must hold, beside its events."""
        return self._checkpoints.save(self.topic, offsets, **self._facts)

    def advance(self, offsets: Offsets) -> None:
        """Call once `offsets` are committed."""
        self._committed |= offsets

    def rewind(self, partitions: list[int]) -> None:
        """Goes back to the committed offsets, once no open transaction can still move them."""
        self._starts = {}
        self._watch.check(0)
        self._committed = self._load(partitions)
        committed = [TopicPartition(self.topic, *at) for at in self._committed.items()]
        starts = {at.partition: self._resume_at(at) for at in committed}
        self._consumer.assign([TopicPartition(self.topic, *at) for at in starts.items()])
        self._caught_up.clear()
        self._starts, self._out_of_range = starts, False

    def lag(self) -> int:
        lag = self.held_back()
        for at in self._named(self._committed.keys() - self._caught_up):
            low, high = self._consumer.get_watermark_offsets(at, cached=True)
            lag += max(high - max(self._committed[at.partition], low, 0), 0)
        return lag

    def held_back(self) -> int:
        """How many records wait for other partitions, and not for this worker."""
        return 0

    def close(self) -> None:
        if self._subscribed:
            self._subscribed = False
            close(self._consumer, QUICK_SECONDS)
            self._revoked(self._consumer)
            self.monitor.left_group()

    def _load(self, partitions: list[int]) -> Offsets:
        """The committed offsets of the partitions to read. Negative where there is none."""
        positions = self._checkpoints.load(self._consumer, self.topic, partitions)
        return {part: positions[part].offset if part in positions else -1 for part in partitions}

    def _reached(self, latest_messages: Iterable[Message]) -> Offsets:
        offsets = {}
        for message in latest_messages:
            partition, offset = place_of(message)
            if message.error() is None:
                offsets[partition] = offset + 1
                self._caught_up.discard(partition)
                continue
            # The partition's end lies past a closing transaction marker, which would show as lag.
            if offset != self._committed.get(partition):
                offsets[partition] = offset
            self._caught_up.add(partition)
        return offsets

    def _resume_at(self, committed: TopicPartition) -> int:
        if committed.offset >= 0 and not self._out_of_range:
            return committed.offset
        low, high = self._consumer.get_watermark_offsets(committed, QUICK_SECONDS)
        if low <= committed.offset <= high:
            return committed.offset
        if committed.offset >= 0:
            self._report_gap(committed, low)
        return low

    def _report_gap(self, committed: TopicPartition, earliest: int) -> None:
        logger.warning(
            "Offset %d of %s partition %d is no longer kept. Resuming at the earliest, %d",
            committed.offset,
            self.topic,
            committed.partition,
            earliest,
        )
        self.monitor.offset_reset()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])  # Fetching starts at the rewind.
        membership = consumer.consumer_group_metadata()
        numbers = sorted(at.partition for at in partitions)
        # A session that has already expired leaves no member id, and Kafka would not fence that.
        if numbers and consumer.memberid():
            ids = [f"{self.settings.group}.{self.topic}.{number}" for number in numbers]
            self.assignment = Assignment(numbers, ids, membership)
        self.monitor.assigned(len(numbers))
        logger.info("Reading %s, partitions %s", self.topic, numbers or "none (a spare worker)")

    def _revoked(self, consumer: Consumer, *_: object) -> None:
        """Nothing is left to finish: no transaction is open during a poll."""
        if consumer is self._consumer:  # One that was replaced may still be closing.
            self.assignment, self._committed, self._starts = None, {}, {}
            if self._subscribed:
                self.monitor.assigned(0)

    def _lost(self, consumer: Consumer, *_: object) -> None:
        logger.warning("The group went on without this worker, which will join it again")
        self._revoked(consumer)

    def _failed(self, error: KafkaError) -> None:
        """For errors of the whole client. Those that stop a partition come as messages."""
        raise_if_lasting(error)
        if error.fatal():
            raise KafkaException(error)
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._set_connected(False)
        elif error.code() != KafkaError._TRANSPORT:  # librdkafka logs those itself.
            logger.warning("Kafka: %s", error.str())

    def _set_connected(self, connected: bool) -> None:
        if connected != self.connected:
            logger.warning("Kafka is back" if connected else "No broker answers. Waiting for one")
        self.connected = connected
        self.monitor.connected(connected)

    def _named(self, partitions: Iterable[int]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, partition) for partition in partitions]
