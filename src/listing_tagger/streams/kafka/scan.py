"""Reads a fixed stretch of a topic, outside any consumer group."""

import time
from collections.abc import Iterator

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.clients import next_messages, reader
from listing_tagger.streams.kafka.failures import raise_if_lasting
from listing_tagger.streams.kafka.offsets import end_offsets
from listing_tagger.streams.kafka.records import Offsets, place_of
from listing_tagger.streams.settings import KafkaSettings

_BATCH_SIZE = 2_048
_STALL_SECONDS = 120


def scan(
    settings: KafkaSettings, topic: str, start: Offsets | None = None, end: Offsets | None = None
) -> Iterator[Message]:
    """Committed records, by default from the earliest kept to the latest that there is now."""
    for batch in scan_batches(settings, topic, start, end):
        yield from batch


def scan_batches(
    settings: KafkaSettings, topic: str, start: Offsets | None = None, end: Offsets | None = None
) -> Iterator[list[Message]]:
    """Reads the partitions in `end`, up to but not including its offsets."""
    start = start or {}
    end = end_offsets(settings, topic) if end is None else end
    unread = {part: offset for part, offset in end.items() if start.get(part, 0) < offset}
    if not unread:
        return
    with reader(settings) as consumer:
        consumer.assign([TopicPartition(topic, p, start.get(p, OFFSET_BEGINNING)) for p in unread])
        heard = time.monotonic()
        while unread:
            if messages := next_messages(consumer, _BATCH_SIZE):
                yield _within(messages, unread, consumer)
                heard = time.monotonic()
            elif time.monotonic() - heard > _STALL_SECONDS:
                raise UserError(
                    f"Kafka stopped sending {topic}. Check the brokers, and that the topic has not "
                    "been deleted or created anew, and try again."
                )


def _within(messages: list[Message], unread: Offsets, consumer: Consumer) -> list[Message]:
    """Also strikes finished partitions from `unread`."""
    batch = []
    for message in messages:
        partition, offset = place_of(message)
        error = message.error()
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            raise_if_lasting(error)
        elif partition in unread:
            # Offsets have gaps at transaction markers, so compare them and never count records.
            if error is None and offset < unread[partition]:
                batch.append(message)
                offset += 1
            if offset >= unread[partition]:
                del unread[partition]
                consumer.pause([TopicPartition(str(message.topic()), partition)])
    return batch
