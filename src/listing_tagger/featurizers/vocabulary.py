"""A set of hashed words, numbered, that compiled loops can search."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled, prefetch
from listing_tagger.parts import Array, Part

_SEARCHES_AT_ONCE = 2_048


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
    """`find`, with many searches taking each step together, so that none waits for memory."""
    numbers = np.full(len(hashes), -1, np.int32)
    unsettled = np.empty(_SEARCHES_AT_ONCE, np.uint32)
    for start in range(0, len(hashes) if len(keys) else 0, _SEARCHES_AT_ONCE):
        count, step = min(_SEARCHES_AT_ONCE, len(hashes) - start), 0
        for at in range(count):
            unsettled[at] = start + at
            prefetch(slots, first_slot(hashes[unsettled[at]], len(slots)))
        while count:
            for at in range(count):
                index = unsettled[at]
                slot = (first_slot(hashes[index], len(slots)) + step) & (len(slots) - 1)
                numbers[index] = slots[np.uint64(slot)]
                prefetch(keys, numbers[index])
            searches, count, step = count, 0, step + 1
            for at in range(searches):
                index = unsettled[np.uint64(count)] = unsettled[at]
                count += (numbers[index] >= 0) & (keys[max(numbers[index], 0)] != hashes[index])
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
