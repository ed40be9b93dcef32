"""Records on their way to Kafka."""

import logging
from collections.abc import Iterable
from operator import methodcaller
from typing import Any

from confluent_kafka import Message, Producer

from listing_tagger.events import Source

logger = logging.getLogger(__name__)

Headers = list[tuple[str, Any]]
# An offset for each partition of one topic.
Offsets = dict[int, int]
# Topic, key, value, headers. A plain tuple, since a worker makes two for every listing.
Record = tuple[str, bytes | None, bytes | None, Headers | None]

# In place of a partition.
BY_KEY = -1

# What Kafka adds to a record in a batch of its own, and to each header, at most.
_RECORD_OVERHEAD = 128
_HEADER_OVERHEAD = 10

# The client can return with an exception pending. Called directly in a hot loop, that goes
# unnoticed and breaks some later call; called through this, it is raised at once.
_read_headers = methodcaller("headers")


def send(producer: Producer, records: Iterable[Record], partition: int = BY_KEY) -> None:
    """Waits for room when the producer's queue is full."""
    produce = producer.produce
    for topic, key, value, headers in records:
        while True:
            try:
                if headers:
                    produce(topic, value, key, partition, headers=headers)
                else:
                    produce(topic, value, key, partition)  # A keyword costs half again.
                break
            except BufferError:
                producer.poll(0.05)


def record_size(key: bytes | None, value: bytes | None, headers: Headers | None) -> int:
    size = _RECORD_OVERHEAD + len(key or b"") + len(value or b"")
    for name, content in headers or ():
        size += _HEADER_OVERHEAD + len(name.encode()) + len(content or b"")
    return size


def source_of(message: Message) -> Source:
    return Source(message.topic(), message.partition(), message.offset())  # type: ignore[arg-type]


def headers_of(message: Message) -> Headers | None:
    try:
        return _read_headers(message)
    except (SystemError, UnicodeDecodeError):
        # Kafka requires a header's name to be UTF-8. For one that is not, the client keeps a
        # half-built list that would crash the process if it were read.
        message.set_headers([])
        logger.warning("Dropped the headers of %s: a name is not UTF-8", source_of(message))
        return None


def place_of(message: Message) -> tuple[int, int]:
    """Its partition and offset."""
    return message.partition(), message.offset()  # type: ignore[return-value]
