"""Sends listings or labels to a topic, keyed by their ids."""

from collections.abc import Iterable

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message

from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.streams.clients import make_producer
from listing_tagger.streams.records import Record, send
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.topics import ensure_topics

_DELIVERY_MS = 60_000


def publish(settings: KafkaSettings, topic: str, events: Iterable[Listing]) -> int:
    """Returns how many were sent, once Kafka has them all."""
    encode = msgspec.json.Encoder().encode
    records = ((topic, event.id.encode(), encode(event), None) for event in events)
    ensure_topics(settings, topic)
    return deliver(settings, records)


def deliver(settings: KafkaSettings, records: Iterable[Record]) -> int:
    """Sends records outside any transaction, and stops at the first that Kafka refuses."""
    failures: list[str] = []

    def note_failure(error: KafkaError, message: Message) -> None:
        failures.append(
            f"{message.topic()} did not take the record {message.key()!r}: {error.str()}"
        )

    producer = make_producer(
        settings,
        {
            "on_delivery": note_failure,
            "delivery.report.only.error": True,
            "message.timeout.ms": _DELIVERY_MS,
        },
    )
    count = 0
    try:
        for count, record in enumerate(records, 1):
            send(producer, record)
            producer.poll(0)
            if failures:
                break
    except KafkaException as error:
        failures.append(f"Record {count:,} could not be sent: {error.args[0].str()}")
    finally:
        producer.flush()
    if failures:
        raise UserError(
            f"{failures[0]}. Those before it may have been sent. "
            "Check the brokers, this user's ACLs and the topic's max.message.bytes."
        )
    return count
