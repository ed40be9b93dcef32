"""Listings whose text is tokenized once, however many models read it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from listing_tagger.events import Listing
from listing_tagger.featurizers.text import Tokens, tokenize


class Batch:
    def __init__(self, listings: Sequence[Listing]) -> None:
        self.listings = listings

    def __len__(self) -> int:
        return len(self.listings)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch([self.listings[row] for row in rows.tolist()])

    @cached_property
    def titles(self) -> Tokens:
        return tokenize([listing.title for listing in self.listings])

    @cached_property
    def descriptions(self) -> Tokens:
        return tokenize([listing.description for listing in self.listings])

    @cached_property
    def brands(self) -> Tokens:
        return tokenize([listing.brand for listing in self.listings])

    @cached_property
    def seller_categories(self) -> Tokens:
        return tokenize([listing.seller_category for listing in self.listings])

    @cached_property
    def prices(self) -> np.ndarray:
        """In each listing's own currency; NaN where missing."""
        return np.array([listing.price for listing in self.listings], np.float64)
