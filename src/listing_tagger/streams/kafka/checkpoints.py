"""Where a consumer group stands, kept so that it outlasts Kafka's own memory of the group.

Kafka forgets the offsets of a group that has been stopped for a week, and an offset does not say
which topic of that name it belongs to. So each offset is committed with its topic's id, and the
same transaction writes a copy of it, a checkpoint, to a compacted topic.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.failures import retried
from listing_tagger.streams.kafka.offsets import committed, written_offsets
from listing_tagger.streams.kafka.records import Offsets, Record
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import (
    QUICK_SECONDS,
    TopicWatch,
    describe_topics,
    ensure_topics,
    may_read_and_write,
)
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)


class Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """An offset's metadata, and a checkpoint's value. Kafka's own tools set only the offset."""

    offset: int
    cluster_id: str | None = None
    topic_id: str | None = None
    outputs: tuple[str, ...] = ()
    """The topics that hold the events of the records before `offset`."""
    first_partitions: int = 0
    """How many partitions the topic had when the group began."""
    shadow: bool | None = None


class Checkpoints:
    """The positions of `group` in the topics that `watch` knows. Make another if those change."""

    def __init__(self, settings: KafkaSettings, group: str, watch: TopicWatch) -> None:
        self._settings = settings
        self._group = group
        self._watch = watch
        self.topics = (settings.checkpoint_topic,) if self._can_keep_copies() else ()
        """What `save` writes to."""

    def save(
        self, topic: str, offsets: Offsets, **facts: Any
    ) -> tuple[list[TopicPartition], list[Record]]:
        """What one transaction must commit for these offsets. `facts` are fields of Position."""
        positions: list[TopicPartition] = []
        copies: list[Record] = []
        for partition, offset in offsets.items():
            position = Position(offset, self._watch.cluster_id, self._watch[topic].id, **facts)
            value = msgspec.json.encode(position)
            positions.append(TopicPartition(topic, partition, offset, value.decode()))
            copies += [(name, self._key(topic, partition), value, None) for name in self.topics]
        return positions, copies

    def load(self, consumer: Consumer, topic: str, partitions: list[int]) -> dict[int, Position]:
        """The group's offsets, or else their copies. Leaves out partitions that have neither."""
        found = self.committed(consumer, topic, partitions)
        if missing := [partition for partition in partitions if partition not in found]:
            found |= self.copies(topic, missing)
        return found

    def any_position(self, consumer: Consumer, topic: str) -> Position | None:
        """None if nothing shows that the group has read this topic before."""
        partitions = range(self._watch[topic].partitions)
        # One at a time, since Kafka answers only when none that is asked for is being committed.
        for partition in partitions:
            if found := self.committed(consumer, topic, [partition]):
                return found[partition]
        return next(iter(self.copies(topic, partitions).values()), None)

    def committed(
        self,
        consumer: Consumer,
        topic: str,
        partitions: Iterable[int],
        seconds: float = QUICK_SECONDS,
    ) -> dict[int, Position]:
        found = {}
        for at in committed(consumer, topic, partitions, seconds):
            position = msgspec.structs.replace(_decode(at.metadata), offset=at.offset)
            if at.offset >= 0 and not self._is_of_deleted_topic(position, topic):
                found[at.partition] = position
        return found

    def copies(self, topic: str, partitions: Iterable[int]) -> dict[int, Position]:
        latest, topic_id = self._read(), self._watch[topic].id
        return {
            partition: position
            for partition in partitions
            if (position := latest.get(self._key(topic, partition)))
            and topic_id is not None
            and position.topic_id == topic_id
        }

    def has_writer(self, output: str) -> bool:
        """Whether a checkpoint of any group accounts for events on that topic."""
        return any(output in position.outputs for position in self._read().values())

    def _is_of_deleted_topic(self, position: Position, topic: str) -> bool:
        """Kafka deletes a topic's offsets with it, but a commit can land just afterwards."""
        ids = {position.topic_id, self._watch[topic].id} - {None}
        # Whoever moves a group to another cluster translates its offsets, but not their ids.
        return len(ids) == 2 and position.cluster_id == self._watch.cluster_id

    def _read(self) -> dict[bytes | None, Position]:
        latest = {}
        for topic in self.topics:
            # Past open transactions of other groups, which would hide our latest checkpoints.
            end = written_offsets(self._watch.admin, topic, self._watch[topic].partitions)
            try:
                latest = {copy.key(): copy.value() for copy in scan(self._settings, topic, end=end)}
            except UserError as error:  # A command would end here, but a service tries again.
                raise KafkaException(KafkaError(KafkaError._FAIL, str(error))) from None
        positions = {key: _decode(value) for key, value in latest.items()}
        return {key: at for key, at in positions.items() if at.cluster_id == self._watch.cluster_id}

    def _key(self, topic: str, partition: int) -> bytes:
        return f"{self._group}/{topic}/{partition}".encode()

    def _can_keep_copies(self) -> bool:
        """A passing failure is raised, since commits without copies would leave the last stale."""
        admin, name = self._watch.admin, self._settings.checkpoint_topic
        try:
            if not describe_topics(admin, name, seconds=QUICK_SECONDS):
                with suppress(UserError):
                    ensure_topics(self._settings, name)
            if self._watch.add(name) and retried(
                lambda: may_read_and_write(admin, name), QUICK_SECONDS
            ):
                return True
        except KafkaException as exception:
            if exception.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise
        logger.warning(
            "The group %s cannot resume by itself if it is stopped until Kafka forgets its "
            "offsets. To let it, create the compacted topic %s and allow this user Read and Write",
            self._group,
            name,
        )
        return False


def _decode(text: str | bytes | None) -> Position:
    try:
        return msgspec.json.decode(text or b"", type=Position)
    except msgspec.DecodeError:
        return Position(-1)
