"""Reads a fixed stretch of a topic, outside any consumer group."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from listing_tagger.errors import UserError
from listing_tagger.streams.clients import REQUEST_SECONDS, make_consumer
from listing_tagger.streams.failures import explained, raise_if_lasting
from listing_tagger.streams.records import Offsets, place_of
from listing_tagger.streams.settings import KafkaSettings

Answer = TypeVar("Answer")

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
    with _reader(settings) as consumer:
        consumer.assign([TopicPartition(topic, p, start.get(p, OFFSET_BEGINNING)) for p in unread])
        heard = time.monotonic()
        while unread:
            if messages := next_messages(consumer, _BATCH_SIZE):
                yield _within(messages, unread, consumer)
                heard = time.monotonic()
            elif time.monotonic() - heard > _STALL_SECONDS:
                raise UserError(f"Kafka stopped sending {topic}. Check the brokers and try again.")


def watermarks(settings: KafkaSettings, topic: str) -> dict[int, tuple[int, int]]:
    """For each partition, the earliest offset kept, and the end of what is committed."""
    with _reader(settings) as consumer:
        metadata = consumer.list_topics(topic, REQUEST_SECONDS).topics[topic]
        if metadata.error:
            raise UserError(f"Cannot read {topic}: {metadata.error.str()}. Check its name.")
        named = [TopicPartition(topic, part) for part in sorted(metadata.partitions)]
        ask = consumer.get_watermark_offsets
        return _patiently(lambda: {at.partition: ask(at, REQUEST_SECONDS) for at in named})


def end_offsets(settings: KafkaSettings, topic: str) -> Offsets:
    return {partition: high for partition, (_, high) in watermarks(settings, topic).items()}


def offsets_at(settings: KafkaSettings, topic: str, milliseconds: int) -> Offsets:
    """For each partition, the offset of the first record from that time on, or else its end."""
    ends = end_offsets(settings, topic)
    with _reader(settings) as consumer:
        times = [TopicPartition(topic, partition, max(milliseconds, 0)) for partition in ends]
        found = {
            at.partition: at.offset for at in consumer.offsets_for_times(times, REQUEST_SECONDS)
        }
    return {
        partition: found[partition] if 0 <= found[partition] < end else end
        for partition, end in ends.items()
    }


def committed_offsets(
    observer: Consumer, topic: str, partitions: Iterable[int], seconds: float = REQUEST_SECONDS
) -> Offsets:
    """Of the group that `observer` names and need not join; negative where it has none.

    librdkafka's admin call for this can crash while the group has no coordinator.
    """
    asked = [TopicPartition(topic, partition) for partition in partitions]

    def ask() -> Offsets:
        found = observer.committed(asked, seconds)
        if errors := [at.error for at in found if at.error]:
            raise KafkaException(errors[0])
        return {at.partition: at.offset for at in found}

    return _patiently(ask, seconds)


def next_messages(consumer: Consumer, limit: int, wait_seconds: float = 0.25) -> list[Message]:
    """Waits for one, then takes only what has already come, so a batch grows with the backlog."""
    first = consumer.poll(wait_seconds)
    if first is None:
        return []
    return [first, *consumer.consume(limit - 1, 0)] if limit > 1 else [first]


def _patiently(ask: Callable[[], Answer], seconds: float = REQUEST_SECONDS) -> Answer:
    """librdkafka does not ask again while a leader or a coordinator is being elected."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except KafkaException as exception:
            raise_if_lasting(exception.args[0])
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextmanager
def _reader(settings: KafkaSettings) -> Iterator[Consumer]:
    prompt_end = {"enable.partition.eof": True, "fetch.wait.max.ms": 20}
    consumer = make_consumer(settings, f"{settings.group}.scan", prompt_end)
    with explained(), closing(consumer):
        yield consumer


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
