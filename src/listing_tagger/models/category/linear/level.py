"""The linear first level as it serves: one scan of the terms scores every member."""

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.terms import Terms
from listing_tagger.models.category.linear.table import Table, add_rows
from listing_tagger.models.category.shortlist import Shortlist, pick_best, room_for_leaders
from listing_tagger.parts import Array, Part


class LinearMembers(Part, tag="linear"):
    terms: Terms
    table: Table
    """Every member's classes side by side. The first member's are the paths."""
    columns: Array
    """Paths × opinions × slots: the columns whose mean is each opinion of each path."""
    priors: Array
    """Paths × what is known of each before any listing is read."""
    opinions: list[str]
    """The member behind each opinion, then the name of each prior."""

    def shortlist(self, batch: Batch, size: int) -> Shortlist:
        weighed = self.terms.weigh(batch)
        table = self.table.entries, self.table.rows, self.table.units
        size = min(size, len(self.columns))
        paths, opinions = _shortlist(*table, *weighed[:3], self.columns, self.priors, size)
        return Shortlist(paths, opinions, weighed.unknown_word_rate, weighed.recognised)


@compiled
def _shortlist(
    entries: Array,
    table_rows: Array,
    units: Array,
    weights: Array,
    terms: Array,
    rows: Array,
    columns: Array,
    priors: Array,
    size: int,
) -> tuple[Array, Array]:
    path_count, opinion_count, slot_count = columns.shape
    paths = np.zeros((len(rows) - 1, size), np.int32)
    opinions = np.empty((len(paths), size, opinion_count + priors.shape[1]), np.float32)
    sums, leaders = np.empty(len(units), np.float32), room_for_leaders(path_count)
    for row in range(len(paths)):
        add_rows(entries, table_rows, weights, terms, rows[row], rows[row + 1], sums)
        pick_best(sums[:path_count], paths[row], leaders)
        for rank in range(size):
            path = paths[row, rank]
            for opinion in range(opinion_count):
                total, slots = np.float32(0), 0
                while slots < slot_count and columns[path, opinion, slots] >= 0:
                    column = columns[path, opinion, slots]
                    total += sums[column] * units[column]
                    slots += 1
                opinions[row, rank, opinion] = total / np.float32(slots)
            for prior in range(priors.shape[1]):
                opinions[row, rank, opinion_count + prior] = priors[path, prior]
    return paths, opinions
