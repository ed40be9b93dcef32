"""A version's predictions and losses on labelled rows, made without having seen their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.models.families import find_families
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.parts import Array

if TYPE_CHECKING:
    from listing_tagger.lifecycle.training import Trained

Losses = dict[str, Array]
"""For each measure a loss for each row, NaN where the row has no such label."""


@dataclass(frozen=True)
class ScoredVersion:
    """A model repeats the labels that it was taught, wrong ones too, so it must not score those."""

    model: Model
    rows: Sequence[Label]
    held_out: Predictions
    """For each row, what members that never saw it predict."""

    @classmethod
    def of(cls, trained: "Trained") -> Self:
        return cls(trained.model, trained.rows, trained.held_out)

    def places(self, rows: Sequence[Label]) -> Array:
        """Where each listing stands among the model's own rows, under whatever label, or -1."""
        return np.array([self._places.get((row.id, row.title), -1) for row in rows], np.int64)

    def out_of_sample(self, rows: Sequence[Label]) -> Predictions:
        places = self.places(rows)
        if len(self.rows):
            predictions = self.held_out[places]
        else:  # A version with no labels has no held-out row to copy.
            predictions = self.model.predict(Batch([Label("any", "")]))[places]
        for unseen in chunks_of(np.flatnonzero(places < 0)):
            predictions[unseen] = self.model.predict(Batch(rows).take(unseen))
        return predictions

    @cached_property
    def families(self) -> Array:
        """For each of its own rows, the first row of the same product family."""
        return find_families(self.rows)

    def accepted_at_target(self, rows: Sequence[Label]) -> Array:
        """Which rows would need no review, had no audit labels made the version stricter."""
        if (stack := self.model.category.stack) is None:
            return np.zeros(len(rows), np.bool_)
        threshold = stack.acceptance.before_audits or stack.acceptance.whole_path or np.inf
        return self.out_of_sample(rows).category.probabilities[:, 0] >= threshold

    def label_probabilities(self, rows: Sequence[Label]) -> Array:
        """How likely it finds each row's category. Paths that are no candidate share the rest."""
        predicted, taxonomy = self.out_of_sample(rows).category, self.model.category.taxonomy
        truth = taxonomy.numbers([row.category for row in rows])
        rest = (1 - predicted.probabilities.sum(axis=1)).clip(0) / max(len(taxonomy), 1)
        return (predicted.probabilities * (predicted.candidates == truth[:, None])).sum(1) + rest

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
            "review_rate": ~self.accepted_at_target(rows) + unlabelled,
            "clarity_brier": _squared_error(clarity, [row.clarity for row in rows]),
            "conciseness_brier": _squared_error(conciseness, [row.conciseness for row in rows]),
        }
        return {name: loss.astype(np.float32) for name, loss in losses.items()}, candidates[:, 0]

    @cached_property
    def _places(self) -> dict[tuple[str, str], int]:
        return {(row.id, row.title): place for place, row in enumerate(self.rows)}


def _squared_error(probabilities: Array, grades: list[int | None]) -> Array:
    """A model that gives no score does as well as a coin."""
    return (np.nan_to_num(probabilities, nan=0.5) - np.array(grades, np.float32)) ** 2
