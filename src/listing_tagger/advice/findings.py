"""Where the checks note what they find, and the edit that would safely mend it."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.title.glossary import (
    ADJECTIVE,
    BUNDLE,
    COLOUR,
    GENDER,
    NOUN,
    PROMOTION,
)
from listing_tagger.parts import Array

# In the order of rules.IssueCode.
REPEATED, SYNONYMS, NO_NOUN, MISSPELT, PROMOTIONAL, CAPITALS, SYMBOL = range(7)
KEEP, CUT, CAPITALISE, LOWER = range(4)

# Words that are known not to be names, and so are safe to edit.
ORDINARY = ADJECTIVE | COLOUR | GENDER | NOUN | PROMOTION | BUNDLE


class Findings(NamedTuple):
    """Room for rows of: title, fault, begin, end, subject and edit.

    One issue is made of the rows that share a title, a fault and a subject.
    """

    table: Array
    size: Array

    @classmethod
    def with_room(cls, rows: int) -> "Findings":
        return cls(np.empty((rows, 6), np.int32), np.zeros(1, np.int64))


@compiled
def note(found: Findings, row: tuple[int, int, int, int, int, int]) -> None:
    for column in range(6):
        found.table[found.size[0], column] = row[column]
    found.size[0] += 1
