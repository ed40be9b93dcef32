"""Lists dead letters, and sends them back to the topic that they came from."""

from collections import Counter
from collections.abc import Iterable, Iterator

from confluent_kafka import Message

from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder, Unusable
from listing_tagger.streams.dead_letters import DeadLetter, read_dead_letter
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.offsets import end_offsets, offsets_at, watermarks
from listing_tagger.streams.kafka.publish import sending
from listing_tagger.streams.kafka.records import headers_of, place_of
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.settings import KafkaSettings

SENT = "sent again"
CHANGED = "skipped: changed or already sent since"
INCOMPLETE = "skipped: cut short, or a tombstone with no key"
TOO_OLD = "skipped: too old to check for changes (--unchecked sends them)"


def dead_letters(kafka: KafkaSettings, reason: str | None = None) -> Iterator[DeadLetter]:
    """Oldest first, and each source record once, however often it was replayed."""
    connect(kafka)
    seen = set()
    for letter in filter(None, map(read_dead_letter, scan(kafka, kafka.dead_letter_topic))):
        source = letter.source.topic, letter.source.partition, letter.source.offset
        if reason in (None, letter.reason) and source not in seen:
            seen.add(source)
            yield letter


def resend(
    kafka: KafkaSettings,
    topic: str,
    decoder: Decoder[Listing],
    reason: str | None = None,
    unchecked: bool = False,
) -> Counter[str]:
    """Counts what became of the dead letters from `topic`.

    One that was sent is itself a later record of its listing, so a second run skips it.
    """
    letters = [letter for letter in dead_letters(kafka, reason) if letter.source.topic == topic]
    earliest = {partition: low for partition, (low, _) in watermarks(kafka, topic).items()}
    outcomes: Counter[str] = Counter()
    waiting: dict[bytes, DeadLetter] = {}
    for letter in letters:
        if letter.truncated or letter.value is None:
            outcomes[INCOMPLETE] += 1
        elif letter.source.offset + 1 < earliest.get(letter.source.partition, 0) and not unchecked:
            outcomes[TOO_OLD] += 1
        else:
            listing = _identity(letter.key, letter.value, decoder)
            rival = waiting.get(listing)
            place = letter.source.partition, letter.source.offset
            if rival is None or _is_later(*place, letter.timestamp, rival):
                waiting[listing] = letter

    if waiting:
        start = offsets_at(kafka, topic, min(letter.timestamp for letter in waiting.values()))
        checked_to = end_offsets(kafka, topic)
        for listing, message in _identified(scan(kafka, topic, start, checked_to), decoder):
            moment = *place_of(message), message.timestamp()[1]
            if listing in waiting and _is_later(*moment, waiting[listing]):
                del waiting[listing]
        with sending(kafka) as send:
            for letter in waiting.values():
                send((topic, letter.key, letter.value, letter.headers), letter.source.partition)
        _restore_overtaken(
            kafka, topic, waiting, _identified(scan(kafka, topic, checked_to), decoder)
        )
    outcomes[SENT] = len(waiting)
    outcomes[CHANGED] = len(letters) - outcomes.total()
    return outcomes


def _restore_overtaken(
    kafka: KafkaSettings,
    topic: str,
    sent: dict[bytes, DeadLetter],
    since_check: Iterable[tuple[bytes, Message]],
) -> None:
    """An edit made between the check and the send would now stand before the older record."""
    edits, ours_is_last = {}, {}
    for listing, message in since_check:
        if listing in sent:
            ours_is_last[listing] = message.value() == sent[listing].value
            if not ours_is_last[listing]:
                edits[listing] = message
    with sending(kafka) as send:
        for listing, edit in edits.items():
            if ours_is_last[listing]:
                send((topic, edit.key(), edit.value(), headers_of(edit)), place_of(edit)[0])


def _identified(
    messages: Iterable[Message], decoder: Decoder[Listing]
) -> Iterator[tuple[bytes, Message]]:
    return ((_identity(message.key(), message.value(), decoder), message) for message in messages)


def _is_later(partition: int, offset: int, timestamp: int, letter: DeadLetter) -> bool:
    if partition == letter.source.partition:
        return offset > letter.source.offset
    return timestamp > letter.timestamp


def _identity(key: bytes | None, value: bytes | None, decoder: Decoder[Listing]) -> bytes:
    try:
        return key or decoder.decode(value or b"").id.encode()
    except Unusable:
        return value or b""
