"""Predictions for labelled rows, made without having seen their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.parts import Array


@dataclass(frozen=True)
class TaughtModel:
    """A model repeats the labels that it was taught, wrong ones too, so it must not score those."""

    model: Model
    rows: Sequence[Label]
    held_out: Predictions
    """For each row, what members that never saw it predict."""

    def places(self, rows: Sequence[Label]) -> Array:
        """Where each listing stands among the model's own rows, under whatever label, or -1."""
        return np.array([self._places.get((row.id, row.title), -1) for row in rows], np.int64)

    def out_of_sample(self, rows: Sequence[Label]) -> Predictions:
        places = self.places(rows)
        predictions = self.held_out[places]
        for unseen in chunks_of(np.flatnonzero(places < 0)):
            predictions[unseen] = self.model.predict(Batch(rows).take(unseen))
        return predictions

    @cached_property
    def _places(self) -> dict[tuple[str, str], int]:
        return {(row.id, row.title): place for place, row in enumerate(self.rows)}
