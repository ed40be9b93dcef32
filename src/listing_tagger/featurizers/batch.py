"""Listings whose text is tokenized once, however many models read it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from listing_tagger.events import Listing
from listing_tagger.featurizers.text import Characters, Tokens, normalised_characters, tokenize


class Batch:
    def __init__(self, listings: Sequence[Listing]) -> None:
        self.listings = listings

    def __len__(self) -> int:
        return len(self.listings)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch([self.listings[row] for row in rows.tolist()])

    @cached_property
    def title_characters(self) -> Characters:
        return normalised_characters([listing.title for listing in self.listings])

    @cached_property
    def titles(self) -> Tokens:
        return tokenize(self.title_characters)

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

    def by_currency(self, number: Callable[[str], float]) -> np.ndarray:
        """`number` of each listing's currency, which is in capitals and empty where missing."""
        written = [listing.currency for listing in self.listings]
        numbers = {currency: number(currency_code(currency)) for currency in set(written)}
        return np.fromiter(map(numbers.__getitem__, written), np.float64, len(written))


def currency_code(currency: str | None) -> str:
    return currency.strip().upper() if currency else ""
