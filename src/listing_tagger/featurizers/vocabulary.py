"""A set of hashed words, numbered, that compiled loops can search."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.prefetch import prefetch
from listing_tagger.parts import Array, Part


class Vocabulary(Part):
    keys: Array
    """The hash of each entry; its position is the entry's number."""
    slots: Array
    """An open-addressing table of those numbers."""

    @classmethod
    def of(cls, keys: Array) -> "Vocabulary":
        """Numbers distinct hashes in the order given."""
        keys = np.ascontiguousarray(keys, np.uint64)
        return cls(keys, _fill_slots(keys, 1 << (2 * len(keys)).bit_length()))

    def __len__(self) -> int:
        return len(self.keys)

    def numbers(self, hashes: Array) -> Array:
        """The number of each hash, or -1."""
        return _find_all(self.keys, self.slots, hashes)


@compiled
def first_slot(key: np.uint64, size: int) -> int:
    """Where the search for a key starts, in a table whose size is a power of two."""
    return np.int64(key >> np.uint64(1)) & (size - 1)  # type: ignore[return-value]


@compiled
def find(keys: Array, slots: Array, key: np.uint64) -> int:
    slot = first_slot(key, len(slots))
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slots[slot]


@compiled
def _find_all(keys: Array, slots: Array, hashes: Array) -> Array:
    numbers = np.empty(len(hashes), np.int32)
    for index in range(len(hashes)):
        if index + 16 < len(hashes):
            prefetch(slots, first_slot(hashes[index + 16], len(slots)))
            prefetch(keys, slots[first_slot(hashes[index + 8], len(slots))])
        numbers[index] = find(keys, slots, hashes[index])
    return numbers


@compiled
def _fill_slots(keys: Array, size: int) -> Array:
    slots = np.full(size, -1, np.int32)
    for number in range(len(keys)):
        slot = first_slot(keys[number], size)
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = number
    return slots
