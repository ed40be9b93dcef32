"""The form of a dead letter: the record as it came, with the reason and its source in headers."""

from typing import NamedTuple

from confluent_kafka import Message

from listing_tagger.events import Source
from listing_tagger.serving.decoding import Unusable
from listing_tagger.streams.kafka.records import Headers, Record, headers_of, record_size, source_of

_PREFIX = "dead-letter."
_FORMAT = "1"


class DeadLetter(NamedTuple):
    reason: str
    detail: str
    source: Source
    timestamp: int
    """The source record's, in milliseconds."""
    truncated: bool
    key: bytes | None
    value: bytes | None
    headers: Headers

    def is_of(self, message: Message) -> bool:
        """Whether the record now at its source's offset is the one that it was made from."""
        # The Faust agent records no timestamp.
        same_time = self.timestamp <= 0 or self.timestamp == message.timestamp()[1]
        return same_time and (self.key, self.value) == (message.key(), message.value())


def dead_letter(topic: str, message: Message, fault: Unusable, max_bytes: int) -> Record:
    source = source_of(message)
    facts = {
        "format": _FORMAT,
        "reason": fault.reason,
        "detail": fault.detail,
        "topic": source.topic,
        "partition": source.partition,
        "offset": source.offset,
        "timestamp": message.timestamp()[1],
    }
    ours = [(_PREFIX + name, str(fact).encode()) for name, fact in facts.items()]
    key, value, headers = message.key(), message.value(), (headers_of(message) or []) + ours
    if record_size(key, value, headers) <= max_bytes:
        return topic, key, value, headers

    ours.append((_PREFIX + "truncated", b"true"))
    headers.append(ours[-1])
    if record_size(key, None, headers) > max_bytes // 2:
        key, headers = key and key[: max_bytes // 8], ours
    room = max(0, max_bytes - record_size(key, None, headers))
    return topic, key, value and value[:room], headers


def read_dead_letter(message: Message) -> DeadLetter | None:
    """None for a record that something else put on the topic."""
    headers = headers_of(message) or []
    starts = [index for index, (name, _) in enumerate(headers) if name == _PREFIX + "format"]
    if not starts:
        return None
    theirs, ours = headers[: starts[-1]], headers[starts[-1] :]
    try:
        facts = {name.removeprefix(_PREFIX): fact.decode() for name, fact in ours}
        source = Source(facts["topic"], int(facts["partition"]), int(facts["offset"]))
        return DeadLetter(
            facts["reason"],
            facts["detail"],
            source,
            int(facts["timestamp"]),
            "truncated" in facts,
            message.key(),
            message.value(),
            theirs,
        )
    except (AttributeError, KeyError, ValueError):
        return None
