"""Lists dead letters, and sends them back to the topic that they came from."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain

from confluent_kafka import Message

from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder, Unusable
from listing_tagger.streams.dead_letters import DeadLetter, read_dead_letter
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.offsets import offsets_at, watermarks
from listing_tagger.streams.kafka.publish import sending
from listing_tagger.streams.kafka.records import Headers, headers_of, place_of
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.replay.history import History
from listing_tagger.streams.settings import KafkaSettings

SENT = "sent again"
CHANGED = "skipped: changed or already sent since"
INCOMPLETE = "skipped: cut short, or a tombstone with no key"
TOO_OLD = "skipped: too old to check for changes (--unchecked sends them)"

# Key, value, headers and partition.
_Outgoing = tuple[bytes | None, bytes | None, Headers | None, int]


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
    sendable = []
    for letter in letters:
        if letter.truncated or letter.value is None:
            outcomes[INCOMPLETE] += 1
        elif letter.source.offset + 1 < earliest.get(letter.source.partition, 0) and not unchecked:
            outcomes[TOO_OLD] += 1
        else:
            sendable.append(letter)
    outcomes[SENT] = _Resend(kafka, topic, decoder).run(sendable) if sendable else 0
    outcomes[CHANGED] = len(letters) - outcomes.total()
    return outcomes


class _Resend:
    def __init__(self, kafka: KafkaSettings, topic: str, decoder: Decoder[Listing]) -> None:
        self._kafka, self._topic, self._decoder = kafka, topic, decoder
        self._wanted: set[bytes] = set()
        self._sent: dict[bytes, bytes | None] = {}
        self._ours_is_last: dict[bytes, bool] = {}

    def run(self, letters: list[DeadLetter]) -> int:
        """Sends those that are their listing's latest record, and returns how many."""
        places = {(x.source.partition, x.source.offset): x for x in letters}
        entries = [(self._listing(x.key, x.value), x.timestamp, *at) for at, x in places.items()]
        self._wanted = {entry[0] for entry in entries}
        start = offsets_at(self._kafka, self._topic, min(x.timestamp for x in letters))
        with History(self._kafka, self._topic, start, self._identify) as history:
            history.add(entries)
            deque(history.read(), maxlen=0)
            latest = history.latest()
            self._send(
                (x.key, x.value, x.headers, at[0]) for at, x in places.items() if at in latest
            )
            history.repair(history.read_to, None, self._send_again)
        return len(self._sent)

    def _identify(self, message: Message) -> bytes | None:
        listing = self._listing(message.key(), message.value())
        if listing in self._sent:
            self._ours_is_last[listing] = message.value() == self._sent[listing]
        return listing if listing in self._wanted and not self._ours_is_last.get(listing) else None

    def _send_again(self, batches: Iterator[list[Message]]) -> None:
        """An edit made between the check and the send now stands before our older record."""
        self._send(
            (edit.key(), edit.value(), headers_of(edit), place_of(edit)[0])
            for edit in chain.from_iterable(batches)
            if self._ours_is_last.get(self._listing(edit.key(), edit.value()))
        )

    def _send(self, records: Iterable[_Outgoing]) -> None:
        with sending(self._kafka) as send:
            for key, value, headers, partition in records:
                self._sent[self._listing(key, value)] = value
                send((self._topic, key, value, headers), partition)

    def _listing(self, key: bytes | None, value: bytes | None) -> bytes:
        try:
            return key or self._decoder.decode(value or b"").id.encode()
        except Unusable:
            return value or b""
