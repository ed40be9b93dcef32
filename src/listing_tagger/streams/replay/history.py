"""The rule that a listing's latest record wins, which a replay and a resend both keep.

Kafka has no conditional write, so both look for later records first, then write, and then repair
the listings that changed in between.
"""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from confluent_kafka import Message
from xxhash import xxh3_64_intdigest

from listing_tagger.parts import Array
from listing_tagger.streams.kafka.offsets import end_offsets
from listing_tagger.streams.kafka.records import Offsets
from listing_tagger.streams.kafka.scan import scan_batches
from listing_tagger.streams.replay.ranges import Range
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

ENTRY = np.dtype([("key", "u8"), ("timestamp", "i8"), ("partition", "i4"), ("offset", "i8")])
ENTRIES_PER_FILE = 2_000_000
_MAX_FILES = 200
_MAX_REPAIR_ROUNDS = 20

# Names the listing that a record belongs to, or gives None for a record that does not count.
Identify = Callable[[Message], bytes | None]


class OffsetSet(NamedTuple):
    """A bit for each offset of a range."""

    start: Offsets
    bits: dict[int, bytes]

    def holds(self, partition: int, offset: int) -> bool:
        index = offset - self.start[partition]
        return bool(self.bits[partition][index >> 3] >> (index & 7) & 1)

    def size(self) -> int:
        return sum(int.from_bytes(marks).bit_count() for marks in self.bits.values())


class History:
    """An entry for each record of a topic from `start` on. There can be billions, so they are on
    disk. All the entries of one listing share a file, which is small enough to sort in memory."""

    def __init__(self, kafka: KafkaSettings, topic: str, start: Offsets, identify: Identify):
        self.read_to = start
        self.past_ends: list[Offsets] = []
        """Where the topic is known to have ended, at various moments."""
        self._kafka, self._topic, self._identify = kafka, topic, identify

    def __enter__(self) -> Self:
        count = min(self.unread().size() // ENTRIES_PER_FILE + 1, _MAX_FILES)
        with ExitStack() as files:
            self._files = [files.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
            self._cleanup = files.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def unread(self) -> Range:
        end = end_offsets(self._kafka, self._topic)
        return Range({partition: self.read_to.get(partition, 0) for partition in end}, end)

    def read(self) -> Iterator[list[Message]]:
        """Goes on to the topic's present end, and yields each batch once it has been taken in."""
        unread = self.unread()
        for batch in scan_batches(self._kafka, self._topic, unread.start, unread.end):
            self.add(
                (listing, message.timestamp()[1], message.partition(), message.offset())
                for message in batch
                if (listing := self._identify(message)) is not None
            )
            yield batch
        self.read_to = unread.end
        self.past_ends.append(unread.end)

    def add(self, records: Iterable[tuple[bytes, int, int | None, int | None]]) -> None:
        """Takes the listing, timestamp, partition and offset of each."""
        entries = np.array([(xxh3_64_intdigest(k), t, p, o) for k, t, p, o in records], ENTRY)
        homes = entries["key"] % len(self._files)
        for home, file in enumerate(self._files):
            file.write(entries[homes == home].tobytes())

    def latest(self) -> set[tuple[int, int]]:
        """The partition and offset of each listing's latest record."""
        found = (entries[is_latest] for entries, is_latest in self._by_listing())
        return {place for some in found for place in some[["partition", "offset"]].tolist()}

    def count(self, among: Range) -> int:
        return sum(int(_within(among, entries).sum()) for entries in self._entries())

    def superseded(self, among: Range) -> OffsetSet:
        """The records of a range whose listing was edited or deleted later."""
        start, end = among.start, among.end
        bits = {part: np.zeros((end[part] - start[part]) // 8 + 1, np.uint8) for part in start}
        for entries, is_latest in self._by_listing():
            old = entries[~is_latest & _within(among, entries)]
            for partition, marks in bits.items():
                index = old["offset"][old["partition"] == partition] - start[partition]
                np.bitwise_or.at(marks, index >> 3, (1 << (index & 7)).astype(np.uint8))
        return OffsetSet(start, {partition: marks.tobytes() for partition, marks in bits.items()})

    def repair(
        self, since: Offsets, written: Range | None, redo: Callable[[Iterator[list[Message]]], None]
    ) -> int:
        """Calls `redo` with the latest record of each listing that has changed `since`, and returns
        how many there were. With `written`, only listings that have a record in it count.

        A repair can be overtaken in the same way, so this goes on until a round finds no change.
        Any change after that comes later than everything that we wrote.
        """
        counts, total = partial(_within, written), 0
        for _ in range(_MAX_REPAIR_ROUNDS):
            for _ in self.read():
                pass
            if not len(changes := self._latest_changes(since, counts)):
                return total
            redo(self._fetch(changes))
            total += len(changes)
            since, counts = self.read_to, partial(_shares_a_listing, changes)
        logger.warning(
            "%d listings are changing faster than they can be repaired. Each may show older tags "
            "until its next change",
            len(changes),
        )
        return total

    def _latest_changes(self, since: Offsets, counts: Callable[[Array], Array]) -> Array:
        changes = []
        for entries, is_latest in self._by_listing():
            latest = entries[is_latest & ~_before(entries, since)]
            changes.append(latest[_shares_a_listing(entries[counts(entries)], latest)])
        return np.concatenate(changes)

    def _fetch(self, entries: Array) -> Iterator[list[Message]]:
        for partition in np.unique(entries["partition"]).tolist():
            offsets = set(entries["offset"][entries["partition"] == partition].tolist())
            start, end = {partition: min(offsets)}, {partition: max(offsets) + 1}
            for batch in scan_batches(self._kafka, self._topic, start, end):
                if wanted := [message for message in batch if message.offset() in offsets]:
                    yield wanted

    def _by_listing(self) -> Iterator[tuple[Array, Array]]:
        return ((entries, _is_latest(entries, self.past_ends)) for entries in self._entries())

    def _entries(self) -> Iterator[Array]:
        for file in self._files:
            file.seek(0)
            yield np.frombuffer(file.read(), ENTRY)


def _is_latest(entries: Array, past_ends: list[Offsets]) -> Array:
    """Offsets decide within a partition. A listing can also be in several, if it has no key or
    if partitions were added. Then what was surely written later wins, or else its timestamp."""
    places = _last_of_each([entries["key"], entries["partition"]], by=[entries["offset"]])
    rivals = entries[places]
    ends_passed = sum((~_before(rivals, end) for end in past_ends), np.zeros(len(rivals), int))
    is_latest = np.zeros(len(entries), bool)
    is_latest[places[_last_of_each([rivals["key"]], by=[ends_passed, rivals["timestamp"]])]] = True
    return is_latest


def _last_of_each(group: list[Array], by: list[Array]) -> Array:
    order = np.lexsort([*reversed(by), *group])
    ends_group = np.ones(len(order), bool)
    ends_group[:-1] = np.any([np.diff(column[order]) != 0 for column in group], axis=0)
    return order[ends_group]


def _shares_a_listing(others: Array, entries: Array) -> Array:
    return np.isin(entries["key"], others["key"])


def _within(stretch: Range | None, entries: Array) -> Array:
    if stretch is None:
        return np.ones(len(entries), bool)
    inside, times = _before(entries, stretch.end), entries["timestamp"]
    if stretch.timestamps:
        inside &= (stretch.timestamps[0] <= times) & (times < stretch.timestamps[1])
    return inside


def _before(entries: Array, offsets: Offsets) -> Array:
    limits = np.zeros(max([entries["partition"].max(initial=0), *offsets]) + 1, np.int64)
    limits[list(offsets)] = list(offsets.values())
    return entries["offset"] < limits[entries["partition"]]
