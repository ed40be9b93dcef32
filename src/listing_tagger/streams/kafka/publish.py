"""Sends records outside any transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message

from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.streams.kafka.clients import make_producer
from listing_tagger.streams.kafka.records import BY_KEY, Record, send
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.settings import KafkaSettings

_DELIVERY_MS = 60_000


class Sender(Protocol):
    def __call__(self, record: Record, partition: int = ...) -> None: ...


def publish(settings: KafkaSettings, topic: str, events: Iterable[Listing]) -> int:
    """Sends listings or labels, keyed by their ids."""
    ensure_topics(settings, topic)
    encode = msgspec.json.Encoder().encode
    return deliver(settings, ((topic, event.id.encode(), encode(event), None) for event in events))


def deliver(settings: KafkaSettings, records: Iterable[Record]) -> int:
    """Returns how many were sent, once Kafka has them all."""
    count = 0
    with sending(settings) as send_record:
        for record in records:
            send_record(record)
            count += 1
    return count


@contextmanager
def sending(settings: KafkaSettings) -> Iterator[Sender]:
    """Ends when Kafka has every record, or soon after it has refused one."""
    failures: list[UserError] = []

    def note_failure(error: KafkaError, message: Message) -> None:
        failures.append(_refusal(message.topic(), message.key(), error))

    def send_record(record: Record, partition: int = BY_KEY) -> None:
        try:
            send(producer, [record], partition)
        except KafkaException as error:
            raise _refusal(record[0], record[1], error.args[0]) from None
        producer.poll(0)
        if failures:
            raise failures[0]

    reports = {"on_delivery": note_failure, "delivery.report.only.error": True}
    producer = make_producer(settings, reports | {"message.timeout.ms": _DELIVERY_MS})
    try:
        yield send_record
    finally:
        producer.flush()
    if failures:
        raise failures[0]


def _refusal(topic: str | None, key: bytes | None, error: KafkaError) -> UserError:
    return UserError(
        f"{topic} did not take the record with the key {key!r}: {error.str()}. Others may have "
        "been sent. Check the brokers, this user's ACLs and the topic's max.message.bytes."
    )
