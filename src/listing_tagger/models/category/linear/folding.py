"""Folds a linear member into one short row per term.

A listing's features are its terms times an expansion, and its scores are its features times
weights. Multiplying the expansion by the weights once, here, means that serving never builds
n-grams of known words or a gwBoWV vector.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import astuple
from scipy import sparse

from listing_tagger.errors import UserError
from listing_tagger.featurizers.compiled import compiled, in_threads
from listing_tagger.models.category.linear.members import (
    COLUMN_BITS,
    LARGEST_WEIGHT,
    Table,
    score_paths,
)
from listing_tagger.parts import Array

_CHUNK = 20_000
_WEIGHTS_PER_FEATURE = 128


def fold(
    expansion: sparse.csr_array, weights: sparse.csr_array, kept: Array, smallest: Array
) -> sparse.csr_array:
    """`expansion @ weights`, with at most `kept[t]` weights, none under `smallest[t]`."""
    # Common n-grams have a weight for nearly every class, and would make each word's row dense.
    size = weights.shape[0]
    weights = pruned(weights, np.full(size, _WEIGHTS_PER_FEATURE), np.zeros(size))

    def fold_chunk(start: int) -> sparse.csr_array:
        return pruned(expansion[start : start + _CHUNK] @ weights, kept[start:], smallest[start:])

    return sparse.vstack(in_threads(fold_chunk, range(0, len(kept), _CHUNK)), format="csr")


def pack(members: Sequence[sparse.csr_array]) -> Table:
    """Members side by side, each rounded to its own scale."""
    widths = [member.shape[1] for member in members]
    if sum(widths) > 2**COLUMN_BITS:
        raise UserError(
            f"The members have {sum(widths):,} classes in all; the limit is {2**COLUMN_BITS:,}. "
            "Merge rare categories with a mapping file."
        )
    largest = [np.abs(member.data).max(initial=1e-9) for member in members]
    units = (np.repeat(largest, widths) / LARGEST_WEIGHT).astype(np.float32)
    joined = sparse.hstack(members, format="csr")
    joined.data = np.rint(joined.data / units[joined.indices]).astype(np.int32)
    joined.eliminate_zeros()
    entries = joined.data << COLUMN_BITS | joined.indices.astype(np.int32)
    return Table(entries, joined.indptr.astype(np.uint32), units)


def best_classes(member: sparse.csr_array, terms: sparse.csr_array, count: int) -> Array:
    """Rows × `count`: the classes that a folded member scores highest."""
    table, class_count = astuple(pack([member])), member.shape[1]
    no_scores = np.empty((class_count, 0, 0), np.int32), np.empty((class_count, 0), np.float32)
    best = np.zeros((terms.shape[0], min(count, class_count)), np.int32)

    def fill(start: int) -> None:
        rows = terms.data, terms.indices, terms.indptr[start : start + _CHUNK + 1]
        score_paths(*table, *rows, *no_scores, best[start : start + _CHUNK], True)

    in_threads(fill, range(0, len(best), _CHUNK))
    return best


def pruned(matrix: sparse.csr_array, kept: Array, smallest: Array) -> sparse.csr_array:
    parts = _largest(matrix.data, matrix.indices, matrix.indptr, kept, smallest)
    return sparse.csr_array(parts, matrix.shape)


@compiled
def _largest(
    values: Array, columns: Array, starts: Array, kept: Array, smallest: Array
) -> tuple[Array, Array, Array]:
    new_values, new_columns = np.empty_like(values), np.empty_like(columns)
    new_starts = np.zeros(len(starts), np.int32)
    sizes = np.empty(1, np.float32)
    count = 0
    for row in range(len(starts) - 1):
        start, end, room = starts[row], starts[row + 1], kept[row]
        if end - start > len(sizes):
            sizes = np.empty(2 * (end - start), np.float32)
        large = 0
        for at in range(start, end):
            sizes[large] = abs(values[at])
            large += sizes[large] >= smallest[row]
        floor = smallest[row]
        if large > room:
            floor = np.partition(sizes[:large], large - room)[-room]
        for at in range(start, end):
            if abs(values[at]) >= floor and count - new_starts[row] < room:
                new_values[count], new_columns[count] = values[at], columns[at]
                count += 1
        new_starts[row + 1] = count
    return new_values[:count].copy(), new_columns[:count].copy(), new_starts
