"""A sparse terms × classes table of weights, and the loop that scores listings against it."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.prefetch import prefetch
from listing_tagger.parts import Array, Part

# An entry is one int32: a signed weight above a column number. Memory traffic is the main cost.
COLUMN_BITS = 20
LARGEST_WEIGHT = 2 ** (31 - COLUMN_BITS) - 1
_COLUMN_MASK = 2**COLUMN_BITS - 1
_LOOKAHEAD, _PER_CACHE_LINE, _LINES_FETCHED = 6, 16, 10


class Table(Part):
    entries: Array
    rows: Array
    """Term `t` holds `entries[rows[t]:rows[t + 1]]`."""
    units: Array
    """For each column, what a stored weight of 1 is worth."""


@compiled
def add_rows(
    entries: Array, rows: Array, weights: Array, terms: Array, start: int, end: int, sums: Array
) -> None:
    """Sets `sums` to the weighted sum of the rows of terms `start` to `end`, in stored units."""
    for column in range(len(sums)):
        sums[column] = 0
    for index in range(start, end):
        if index + 2 * _LOOKAHEAD < len(terms):
            prefetch(rows, terms[index + 2 * _LOOKAHEAD])
            coming = terms[index + _LOOKAHEAD]
            first, last = np.int64(rows[coming]), np.int64(rows[coming + 1])
            # A fixed count, since the CPU would mispredict the end of each row.
            for line in range(_LINES_FETCHED):
                prefetch(entries, min(first + line * _PER_CACHE_LINE, last))
        weight = weights[index]
        for at in range(np.uint64(rows[terms[index]]), np.uint64(rows[terms[index] + 1])):
            entry = entries[at]
            sums[np.uint32(entry & _COLUMN_MASK)] += weight * np.float32(entry >> COLUMN_BITS)
