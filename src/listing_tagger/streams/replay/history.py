"""Which record is each listing's latest. A topic can hold billions, so this lives on disk."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple, Self

import numpy as np
from confluent_kafka import Message
from xxhash import xxh3_64_intdigest

from listing_tagger.events import Listing
from listing_tagger.parts import Array
from listing_tagger.serving.decoding import Decoder, Unusable
from listing_tagger.streams.kafka.offsets import end_offsets
from listing_tagger.streams.kafka.records import Offsets, place_of
from listing_tagger.streams.kafka.scan import scan_batches
from listing_tagger.streams.replay.ranges import Range
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.loop import content_of

ENTRY = np.dtype([("key", "u8"), ("timestamp", "i8"), ("partition", "i4"), ("offset", "i8")])
ENTRIES_PER_FILE = 2_000_000
_MAX_FILES = 200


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
    """An entry for each usable record from the start of a range on. All the entries of one
    listing share a file, which is small enough to sort in memory."""

    def __init__(self, kafka: KafkaSettings, decoder: Decoder[Listing], covered: Range) -> None:
        self.read_to = covered.start
        self._kafka = kafka
        self._decoder = decoder
        self._covered = covered

    def __enter__(self) -> Self:
        count = min(self.unread().size() // ENTRIES_PER_FILE + 1, _MAX_FILES)
        with ExitStack() as files:
            self._files = [files.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
            self._cleanup = files.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def unread(self) -> Range:
        end = end_offsets(self._kafka, self._kafka.listings_topic)
        return Range({partition: self.read_to.get(partition, 0) for partition in end}, end)

    def read(self, stretch: Range) -> Iterator[int]:
        """Yields the size of each batch as it is taken in."""
        for batch in scan_batches(self._kafka, self._kafka.listings_topic, *stretch):
            entries = np.array(list(filter(None, map(self._entry, batch))), ENTRY)
            homes = entries["key"] % len(self._files)
            for home, file in enumerate(self._files):
                file.write(entries[homes == home].tobytes())
            yield len(batch)
        self.read_to = stretch.end

    def covers(self, entries: Array) -> Array:
        return _before(entries, self._covered.end)

    def superseded(self) -> OffsetSet:
        """The range's records whose listing was edited or deleted later."""
        start, end = self._covered
        bits = {part: np.zeros((end[part] - start[part]) // 8 + 1, np.uint8) for part in start}
        for entries, is_latest in self._by_listing():
            old = entries[~is_latest & self.covers(entries)]
            for partition, marks in bits.items():
                index = old["offset"][old["partition"] == partition] - start[partition]
                np.bitwise_or.at(marks, index >> 3, (1 << (index & 7)).astype(np.uint8))
        return OffsetSet(start, {partition: marks.tobytes() for partition, marks in bits.items()})

    def latest_changes(self, since: Offsets, among: Callable[[Array], Array]) -> Array:
        """The latest entry of each listing that changed from `since` on, and that has an entry
        which `among` picks."""
        changes = []
        for entries, is_latest in self._by_listing():
            latest = entries[is_latest & ~_before(entries, since)]
            changes.append(latest[np.isin(latest["key"], entries["key"][among(entries)])])
        return np.concatenate(changes)

    def _entry(self, message: Message) -> tuple[int, int, int, int] | None:
        content = content_of(message, self._decoder)
        if isinstance(content, Unusable):
            return None  # It gave no event, so it replaced none.
        key = message.key() or (content.id.encode() if content else b"")
        return xxh3_64_intdigest(key), message.timestamp()[1], *place_of(message)

    def _by_listing(self) -> Iterator[tuple[Array, Array]]:
        for file in self._files:
            file.seek(0)
            entries = np.frombuffer(file.read(), ENTRY)
            yield entries, _is_latest(entries)


def _is_latest(entries: Array) -> Array:
    """Offsets decide within a partition. Records without a key can spread one listing over
    several partitions, and between those timestamps decide."""
    in_partition = _last_of_each(entries, ("key", "partition"), by="offset")
    is_latest = np.zeros(len(entries), bool)
    is_latest[in_partition[_last_of_each(entries[in_partition], ("key",), by="timestamp")]] = True
    return is_latest


def _last_of_each(entries: Array, group: tuple[str, ...], by: str) -> Array:
    order = np.lexsort([entries[column] for column in (by, *group)])
    ends_group = np.ones(len(order), bool)
    ends_group[:-1] = np.any([np.diff(entries[column][order]) != 0 for column in group], axis=0)
    return order[ends_group]


def _before(entries: Array, offsets: Offsets) -> Array:
    limits = np.zeros(max([entries["partition"].max(initial=0), *offsets]) + 1, np.int64)
    limits[list(offsets)] = list(offsets.values())
    return entries["offset"] < limits[entries["partition"]]
