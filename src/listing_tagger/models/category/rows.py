"""What every level of the category ensemble learns from."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array


@dataclass(frozen=True)
class TrainingRows:
    """The rows given, then a copy of each labelled one without some of its optional fields.

    From the copies the ranker learns which members to believe, and how sure to be, when a listing
    lacks a field that the catalogue had. The members never see them: that costs accuracy.
    """

    batch: Batch
    paths: Array
    """-1 for a row with no category."""
    folds: Array
    is_given: Array
    taxonomy: Taxonomy
    seed: int

    @classmethod
    def of(
        cls, batch: Batch, paths: Array, folds: Array, taxonomy: Taxonomy, seed: int
    ) -> "TrainingRows":
        title_only = np.random.default_rng(seed).random(len(batch)) < 0.5
        copies: dict[int, Listing] = {}
        for row in np.flatnonzero(paths >= 0).tolist():
            full = batch.listings[row]
            if title_only[row] and (full.description or full.brand or full.seller_category):
                copies[row] = Listing(full.id, full.title)
            elif full.brand or full.seller_category:
                copies[row] = replace(full, brand=None, seller_category=None)
        origins = np.array([*range(len(batch)), *copies])
        is_given = np.arange(len(origins)) < len(batch)
        whole = Batch([*batch.listings, *copies.values()]) if copies else batch
        return cls(whole, paths[origins], folds[origins], is_given, taxonomy, seed)

    @property
    def taught(self) -> Array:
        """The paths that members learn from, and -1 for the rows that they only predict."""
        return np.where(self.is_given, self.paths, -1)
