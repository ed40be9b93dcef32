"""Lists dead letters, and sends them back to the topic that they came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec
from confluent_kafka import Message

from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder, Unusable
from listing_tagger.streams.dead_letters import DeadLetter, read_dead_letter
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.offsets import offsets_at, watermarks
from listing_tagger.streams.kafka.publish import sending
from listing_tagger.streams.kafka.records import BY_KEY, Headers, Offsets, headers_of, place_of
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.replay.history import History
from listing_tagger.streams.settings import KafkaSettings

SENT = "sent again"
CHANGED = "skipped: changed or already sent since"
INCOMPLETE = "skipped: cut short, or a tombstone with no key"
TOO_OLD = "skipped: too old to check for changes, or from a replaced topic (--unchecked sends them)"

_NOWHERE = -1
_LONG_AGO = -(2**63)
# Key, value, headers and partition.
_Outgoing = tuple[bytes | None, bytes | None, Headers | None, int]


def dead_letters(kafka: KafkaSettings, reason: str | None = None) -> Iterator[DeadLetter]:
    """Oldest first, and each source record once, however often it was replayed."""
    connect(kafka)
    seen = set()
    for letter in filter(None, map(read_dead_letter, scan(kafka, kafka.dead_letter_topic))):
        # A topic that is created anew uses the same offsets again, for other records.
        content = None if letter.truncated else hash((letter.key, letter.value))
        source = (*msgspec.structs.astuple(letter.source), letter.timestamp, content)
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
    whole = [letter for letter in letters if not letter.truncated and letter.value is not None]
    sent, too_old = _Resend(kafka, topic, decoder).run(whole, unchecked) if whole else (0, 0)
    skipped = Counter({INCOMPLETE: len(letters) - len(whole), TOO_OLD: too_old})
    return Counter({**+skipped, SENT: sent, CHANGED: len(whole) - sent - too_old})


class _Resend:
    def __init__(self, kafka: KafkaSettings, topic: str, decoder: Decoder[Listing]) -> None:
        self._kafka, self._topic, self._decoder = kafka, topic, decoder
        self._earliest = {part: low for part, (low, _) in watermarks(kafka, topic).items()}
        self._wanted: set[bytes] = set()
        self._sent: dict[bytes, bytes | None] = {}
        self._ours_is_last: dict[bytes, bool] = {}

    def run(self, letters: list[DeadLetter], unchecked: bool) -> tuple[int, int]:
        """Sends those that are their listing's latest record. Returns how many it sent, and how
        many it left because a later record could be missing from the topic."""
        listings = [self._listing(letter.key, letter.value) for letter in letters]
        self._wanted = set(listings)
        start = self._earliest if unchecked else self._start(letters)
        with History(self._kafka, self._topic, start, self._identify) as history:
            places = self._places(letters, history.read())
            if unchecked:
                # The rest stand in their own order, and before anything that the topic holds.
                places = {n: (_NOWHERE, n - len(letters)) for n in range(len(letters))} | places
            history.add(
                (listings[n], _LONG_AGO if at[0] == _NOWHERE else letters[n].timestamp, *at)
                for n, at in places.items()
            )
            latest = history.latest()
            chosen = {at: letters[n] for n, at in sorted(places.items()) if at in latest}
            self._send((x.key, x.value, x.headers, x.source.partition) for x in chosen.values())
            history.repair(history.read_to, None, self._send_again)
        return len(chosen), len(letters) - len(places)

    def _start(self, letters: list[DeadLetter]) -> Offsets:
        """No record before these offsets can be later than a letter."""
        start = offsets_at(self._kafka, self._topic, min(letter.timestamp for letter in letters))
        for source in (letter.source for letter in letters if letter.source.partition in start):
            offset = max(source.offset, self._earliest.get(source.partition, 0))
            start[source.partition] = min(start[source.partition], offset)
        return start

    def _places(
        self, letters: list[DeadLetter], batches: Iterator[list[Message]]
    ) -> dict[int, tuple[int, int]]:
        """By their number, where those letters stand of which the topic holds all that followed."""
        numbers, places = defaultdict(list), {}
        for number, letter in enumerate(letters):
            at = letter.source.partition, letter.source.offset
            numbers[at].append(number)
            if letter.source.offset + 1 == self._earliest.get(letter.source.partition):
                places[number] = at
        for message in chain.from_iterable(batches):
            for number in numbers.get(at := place_of(message), ()):
                if letters[number].is_of(message):
                    places[number] = at
        return places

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
                exists = partition in self._earliest
                send((self._topic, key, value, headers), partition if exists else BY_KEY)

    def _listing(self, key: bytes | None, value: bytes | None) -> bytes:
        try:
            return key or self._decoder.decode(value or b"").id.encode()
        except Unusable:
            return value or b""
