"""A version as the gate sees it: a loss for each labelled row."""

from collections.abc import Sequence

import numpy as np

from listing_tagger.events import Label
from listing_tagger.lifecycle.held_out import TaughtModel
from listing_tagger.parts import Array

Losses = dict[str, Array]
"""For each measure a loss for each row, NaN where the row has no such label."""


class Contestant(TaughtModel):
    def losses(self, rows: Sequence[Label]) -> Losses:
        return self.score(rows)[0]

    def score(self, rows: Sequence[Label]) -> tuple[Losses, Array]:
        """With the number of each row's best path."""
        predicted = self.out_of_sample(rows)
        candidates, probabilities = predicted.category.candidates, predicted.category.probabilities
        clarity, conciseness = predicted.clarity, predicted.conciseness
        truth = self.model.category.taxonomy.numbers([row.category for row in rows])
        right = (candidates == truth[:, None]) & (candidates >= 0)
        unlabelled = np.where([row.category is None for row in rows], np.nan, 0)
        brier = (probabilities**2 - 2 * probabilities * right).sum(axis=1) + 1
        losses = {
            "category_error": ~right[:, 0] + unlabelled,
            "category_brier": brier + unlabelled,
            "clarity_brier": _squared_error(clarity, [row.clarity for row in rows]),
            "conciseness_brier": _squared_error(conciseness, [row.conciseness for row in rows]),
        }
        return {name: loss.astype(np.float32) for name, loss in losses.items()}, candidates[:, 0]


def _squared_error(probabilities: Array, grades: list[int | None]) -> Array:
    """A model that gives no score does as well as a coin."""
    return (np.nan_to_num(probabilities, nan=0.5) - np.array(grades, np.float32)) ** 2
