"""Each listing's candidate paths, with the scores that members have given them."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array

_LOWEST, _LOW_BITS = -(2**63), 2**31 - 1


class Shortlist(NamedTuple):
    paths: Array
    """Listings × candidates."""
    scores: Array
    """Listings × candidates × scores. A member may give several."""
    unknown_word_rate: Array
    recognised: Array
    """False where the text holds nothing that the model knows."""

    @classmethod
    def blank(cls, count: int, size: int) -> "Shortlist":
        """Room for `size` candidates a listing, which the first member to score it will choose."""
        paths, scores = np.zeros((count, size), np.int32), np.empty((count, size, 0), np.float32)
        return cls(paths, scores, np.zeros(count, np.float32), np.zeros(count, np.bool_))

    @property
    def is_blank(self) -> bool:
        return not self.scores.shape[2]

    def adding(self, scores: Array) -> "Shortlist":
        return self._replace(scores=np.dstack([self.scores, scores]))

    def take(self, rows: Array) -> "Shortlist":
        return Shortlist(*(column[rows] for column in self))


@compiled
def pick_best(scores: Array, best: Array, leaders: Array) -> None:
    """Fills `best` with the indices of the highest float32 scores, highest and earliest first.

    A tournament, which gives the CPU no branch to mispredict. Scores are dealt into heats, and
    `leaders`, from `room_for_leaders`, holds the best that is left in each.
    """
    bits, heats = scores.view(np.int32), len(leaders)
    for heat in range(heats):
        leaders[heat] = _LOWEST
    for start in range(0, len(bits), heats):
        for heat in range(min(heats, len(bits) - start)):
            leaders[heat] = max(leaders[heat], _standing(bits, start + heat))
    for rank in range(len(best)):
        winner = runner_up = _LOWEST
        for heat in range(heats):
            winner = max(winner, leaders[heat])
        best[rank] = _LOW_BITS - (winner & _LOW_BITS)
        heat = best[rank] & (heats - 1)
        for index in range(heat, len(bits), heats):
            standing = _standing(bits, index)
            runner_up = max(runner_up, standing if standing < winner else _LOWEST)
        leaders[heat] = runner_up


@compiled
def room_for_leaders(score_count: int) -> Array:
    # Each pick scans all the leaders and one heat, so both grow with the root of the count.
    exponent = np.rint(np.log2(5 * np.sqrt(score_count + 1)))
    return np.empty(1 << int(exponent), np.int64)


@compiled
def _standing(bits: Array, index: int) -> np.int64:
    """An integer that sorts as the score does, with the index below it to settle ties."""
    score = np.int64(bits[np.uint64(index)])
    return (score ^ (score >> 31 & _LOW_BITS)) << 32 | (_LOW_BITS - index)
