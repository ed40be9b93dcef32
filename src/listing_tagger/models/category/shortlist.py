"""What the first level hands to the second."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array


class Shortlist(NamedTuple):
    paths: Array
    """Listings × candidates."""
    opinions: Array
    """Listings × candidates × what each member thinks of that candidate."""
    unknown_word_rate: Array
    recognised: Array
    """False where the text holds nothing that the model knows."""

    def take(self, rows: Array) -> "Shortlist":
        return Shortlist(*(column[rows] for column in self))


@compiled
def pick_best(scores: Array, best: Array) -> None:
    """Fills `best` with the indices of the highest scores, highest first."""
    floor, filled = -np.inf, 0
    for index in range(len(scores)):
        score = scores[index]
        if score <= floor:
            continue
        at = min(filled, len(best) - 1)
        while at > 0 and scores[best[at - 1]] < score:
            best[at] = best[at - 1]
            at -= 1
        best[at] = index
        filled += 1
        if filled >= len(best):
            floor = scores[best[-1]]
