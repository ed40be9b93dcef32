"""A worker's place in its consumer group, and the batches that it reads from there."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from listing_tagger.featurizers.batch import CHUNK_SIZE
from listing_tagger.streams.kafka.clients import close, make_consumer, next_messages
from listing_tagger.streams.kafka.failures import raise_if_lasting
from listing_tagger.streams.kafka.offsets import committed_offsets
from listing_tagger.streams.kafka.records import Offsets, place_of
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

_REQUEST_SECONDS = 5.0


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
    """Reads from where `rewind` last put it. A rebalance replaces `assignment`."""

    def __init__(self, settings: KafkaSettings, monitor: Monitor) -> None:
        self.settings = settings
        self.topic = settings.listings_topic
        self.batch_size = CHUNK_SIZE
        self.assignment: Assignment | None = None
        self.monitor = monitor
        self._committed: Offsets = {}
        self._caught_up: set[int] = set()
        self._out_of_range = False
        self.connected = True
        self._consumer = make_consumer(
            settings,
            settings.group,
            {"auto.offset.reset": "error", "enable.partition.eof": True, "error_cb": self._failed},
        )
        self._consumer.subscribe(
            [self.topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )

    def poll(self) -> Polled:
        if not self.connected:
            with suppress(KafkaException):
                self._consumer.list_topics(self.topic, timeout=1)
                self._set_connected(True)
        assignment, messages, latest = self.assignment, [], {}
        for message in next_messages(self._consumer, self.batch_size):
            error = message.error()
            if error is None:
                messages.append(message)
            elif error.code() != KafkaError._PARTITION_EOF:
                self._failed(error)
                continue
            latest[message.partition()] = message
        # A rebalance can fall inside one read, after records of partitions that are now gone.
        if assignment is None or assignment is not self.assignment:
            return Polled([], {})
        return Polled(messages, self._reached(latest.values()))

    def advance(self, offsets: Offsets) -> None:
        """Call once `offsets` are committed."""
        self._committed |= offsets

    def rewind(self, partitions: list[int]) -> None:
        """Goes back to the committed offsets, once no open transaction can still move them."""
        self._committed = committed_offsets(
            self._consumer, self.topic, partitions, _REQUEST_SECONDS
        )
        committed = [TopicPartition(self.topic, *at) for at in self._committed.items()]
        starts = [TopicPartition(self.topic, at.partition, self._resume_at(at)) for at in committed]
        self._consumer.assign(starts)
        self._caught_up.clear()
        self._out_of_range = False

    def lag(self) -> int:
        lag = 0
        for at in self._named(self._committed.keys() - self._caught_up):
            low, high = self._consumer.get_watermark_offsets(at, cached=True)
            lag += max(high - max(self._committed[at.partition], low, 0), 0)
        return lag

    def close(self) -> None:
        close(self._consumer, _REQUEST_SECONDS)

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
        low, high = self._consumer.get_watermark_offsets(committed, _REQUEST_SECONDS)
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

    def _revoked(self, *_: object) -> None:
        """Nothing is left to finish: no transaction is open during a poll."""
        self.assignment, self._committed = None, {}
        self.monitor.assigned(0)

    def _lost(self, *_: object) -> None:
        logger.warning("The group went on without this worker, which will join it again")
        self._revoked()

    def _failed(self, error: KafkaError) -> None:
        raise_if_lasting(error)
        if error.fatal():
            raise RuntimeError(f"The Kafka consumer cannot go on: {error.str()}")
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._out_of_range = True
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
