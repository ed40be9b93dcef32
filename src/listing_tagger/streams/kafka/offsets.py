"""Asks Kafka where a topic starts and ends, and how far a group has come."""

from collections.abc import Iterable

from confluent_kafka import Consumer, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS, reader
from listing_tagger.streams.kafka.failures import retried
from listing_tagger.streams.kafka.records import Offsets
from listing_tagger.streams.settings import KafkaSettings


def watermarks(settings: KafkaSettings, topic: str) -> dict[int, tuple[int, int]]:
    """For each partition, the earliest offset kept, and the end of what is committed."""
    with reader(settings) as consumer:
        metadata = consumer.list_topics(topic, REQUEST_SECONDS).topics[topic]
        if metadata.error:
            raise UserError(f"Cannot read {topic}: {metadata.error.str()}. Check its name.")
        named = [TopicPartition(topic, part) for part in sorted(metadata.partitions)]
        ask = consumer.get_watermark_offsets
        return retried(
            lambda: {at.partition: ask(at, REQUEST_SECONDS) for at in named}, REQUEST_SECONDS
        )


def end_offsets(settings: KafkaSettings, topic: str) -> Offsets:
    return {partition: high for partition, (_, high) in watermarks(settings, topic).items()}


def offsets_at(settings: KafkaSettings, topic: str, milliseconds: int) -> Offsets:
    """For each partition, the offset of the first record from that time on, or else its end."""
    ends = end_offsets(settings, topic)
    with reader(settings) as consumer:
        times = [TopicPartition(topic, partition, max(milliseconds, 0)) for partition in ends]
        found = {
            at.partition: at.offset for at in consumer.offsets_for_times(times, REQUEST_SECONDS)
        }
    return {
        partition: found[partition] if 0 <= found[partition] < end else end
        for partition, end in ends.items()
    }


def written_offsets(admin: AdminClient, topic: str, partitions: int) -> Offsets:
    """Each partition's end, with open transactions included. It needs no right to read."""
    asked = {TopicPartition(topic, number): OffsetSpec.latest() for number in range(partitions)}

    def ask() -> Offsets:
        answers = admin.list_offsets(
            asked, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=REQUEST_SECONDS
        )
        return {at.partition: answer.result().offset for at, answer in answers.items()}

    return retried(ask, REQUEST_SECONDS)


def committed_offsets(
    observer: Consumer, topic: str, partitions: Iterable[int], seconds: float = REQUEST_SECONDS
) -> Offsets:
    """Of the group that `observer` names and need not join; negative where it has none."""
    return {at.partition: at.offset for at in committed(observer, topic, partitions, seconds)}


def committed(
    observer: Consumer, topic: str, partitions: Iterable[int], seconds: float
) -> list[TopicPartition]:
    """librdkafka's admin call for this can crash while the group has no coordinator."""
    asked = [TopicPartition(topic, partition) for partition in partitions]

    def ask() -> list[TopicPartition]:
        found = observer.committed(asked, seconds)
        if errors := [at.error for at in found if at.error]:
            raise KafkaException(errors[0])
        return found

    return retried(ask, seconds)
