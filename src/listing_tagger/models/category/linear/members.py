"""The linear members as they serve: one scan of a listing's terms scores them all."""

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled, prefetch
from listing_tagger.featurizers.terms import Terms
from listing_tagger.models.category.shortlist import Shortlist, pick_best, room_for_leaders
from listing_tagger.parts import Array, Part

# An entry is one int32: a signed weight above a column number. Memory traffic is the main cost.
COLUMN_BITS = 20
LARGEST_WEIGHT = 2 ** (31 - COLUMN_BITS) - 1
_COLUMN_MASK = 2**COLUMN_BITS - 1
_LOOKAHEAD, _PER_CACHE_LINE, _LINES_FETCHED = 6, 16, 10


class Table(Part):
    """A sparse terms × classes table of weights."""

    entries: Array
    rows: Array
    """Term `t` holds `entries[rows[t]:rows[t + 1]]`."""
    units: Array
    """For each column, what a stored weight of 1 is worth."""


class LinearMembers(Part, tag="linear"):
    terms: Terms
    table: Table
    """Every member's classes side by side. The first member's are the paths."""
    columns: Array
    """Paths × scores × slots: the table's columns whose mean is each score of each path."""
    priors: Array
    """Paths × what is known of each before any listing is read."""
    score_names: list[str]
    """The member behind each score, then the name of each prior."""

    def score(self, batch: Batch, shortlist: Shortlist) -> Shortlist:
        weighed, paths = self.terms.weigh(batch), shortlist.paths.copy()
        table = self.table.entries, self.table.rows, self.table.units
        scores = score_paths(
            *table, *weighed[:3], self.columns, self.priors, paths, shortlist.is_blank
        )
        if shortlist.is_blank:
            return Shortlist(paths, scores, weighed.unknown_word_rate, weighed.recognised)
        return shortlist.adding(scores)


@compiled
def _add_rows(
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


@compiled
def score_paths(
    entries: Array,
    table_rows: Array,
    units: Array,
    weights: Array,
    terms: Array,
    rows: Array,
    columns: Array,
    priors: Array,
    paths: Array,
    chooses_paths: bool,
) -> Array:
    """The scores of `paths`, which with `chooses_paths` it first fills with the best ones."""
    path_count, score_count, slot_count = columns.shape
    scores = np.empty((*paths.shape, score_count + priors.shape[1]), np.float32)
    sums, leaders = np.empty(len(units), np.float32), room_for_leaders(path_count)
    for row in range(len(paths)):
        _add_rows(entries, table_rows, weights, terms, rows[row], rows[row + 1], sums)
        if chooses_paths:
            pick_best(sums[:path_count], paths[row], leaders)
        for rank in range(paths.shape[1]):
            path = paths[row, rank]
            for score in range(score_count):
                total, slots = np.float32(0), 0
                while slots < slot_count and columns[path, score, slots] >= 0:
                    column = columns[path, score, slots]
                    total += sums[column] * units[column]
                    slots += 1
                scores[row, rank, score] = total / np.float32(slots)
            for prior in range(priors.shape[1]):
                scores[row, rank, score_count + prior] = priors[path, prior]
    return scores
