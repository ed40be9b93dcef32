"""What a recipe says about the features of a title."""

from typing import Annotated

import msgspec

from listing_tagger.featurizers.title.glossary import WordLists

Size = Annotated[int, msgspec.Meta(ge=1, le=10_000)]
SizeOrNone = Annotated[int, msgspec.Meta(ge=0, le=10_000)]

# Rough values in US dollars. Members see the logarithm of a price, so rough is enough.
RATES = {
    "USD": 1.0, "EUR": 1.1, "GBP": 1.3, "CHF": 1.15, "CAD": 0.73, "AUD": 0.66, "JPY": 0.0067,
    "CNY": 0.14, "KRW": 0.00073, "INR": 0.012, "SGD": 0.75, "MYR": 0.22, "PHP": 0.018,
    "IDR": 0.000062, "THB": 0.029, "VND": 0.00004, "BRL": 0.18, "MXN": 0.054, "PLN": 0.25,
    "SEK": 0.095, "RUB": 0.011,
}  # fmt: skip


class FeatureSettings(msgspec.Struct, forbid_unknown_fields=True):
    dimensions: Size
    clusters: Size
    counted_words: SizeOrNone
    similarity_thresholds: list[float]
    category_components: SizeOrNone
    compared_categories: SizeOrNone
    encoder: str | None = None
    """A sentence encoder, whose vector for each word replaces skip-gram."""
    vectors_file: str | None = None
    """Or word vectors in word2vec's format."""
    rates: dict[str, Annotated[float, msgspec.Meta(gt=0, lt=1e12)]] = {}
    words: WordLists = msgspec.field(default_factory=WordLists)
