"""What a recipe says about the features of a title."""

from typing import Annotated

import msgspec

from listing_tagger.featurizers.title.glossary import WordLists

Size = Annotated[int, msgspec.Meta(ge=1, le=10_000)]
SizeOrNone = Annotated[int, msgspec.Meta(ge=0, le=10_000)]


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
    words: WordLists = {}
