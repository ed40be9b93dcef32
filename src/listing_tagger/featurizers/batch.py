"""Listings whose text is tokenized once, however many models read it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import TypeVar

import numpy as np

from listing_tagger.events import Listing
from listing_tagger.featurizers.text import (
    Characters,
    Tokens,
    normalise,
    normalised_characters,
    tokenize,
)

# Bounds the working memory of one call, whatever it is given.
CHUNK_SIZE = 2_048

Rows = TypeVar("Rows", Sequence, np.ndarray)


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

    @cached_property
    def title_lengths(self) -> np.ndarray:
        return np.array([len(listing.title) for listing in self.listings], np.int32)

    def by_currency(self, number: Callable[[str], float]) -> np.ndarray:
        """`number` of each listing's currency, which is in capitals and empty where missing."""
        codes, rows = self._currencies
        return np.array(list(map(number, codes)), np.float64)[rows]

    @cached_property
    def _currencies(self) -> tuple[list[str], np.ndarray]:
        """The distinct ones, and which of them each listing has."""
        numbers: dict[str | None, int] = defaultdict(count().__next__)
        rows = np.array([numbers[listing.currency] for listing in self.listings], np.int64)
        return list(map(currency_code, numbers)), rows


def chunks_of(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + CHUNK_SIZE] for start in range(0, len(rows), CHUNK_SIZE))


def currency_code(currency: str | None) -> str:
    return normalise(currency).strip().rstrip(".").upper() if currency else ""
