"""How a catalogue's sellers use their words. The advice reads this, and the scores do not."""

import numpy as np
from msgspec import field

from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array, Part

# The traits of a word, as bits.
ENGLISH = 1  # An English dictionary holds it.
COMMON = 2  # Many titles hold it.
NAME = 4  # It mostly opens a title, or is the listing's brand.
MODIFIER = 8  # It seldom ends a phrase, as the name of a product would.
LOWERS_CLARITY = 16  # The model scores titles higher without it.
LOWERS_CONCISENESS = 32

ATTRIBUTES = ("brand", "size", "colour", "material")


def _empty() -> Vocabulary:
    return Vocabulary.of(np.zeros(0))


class Usage(Part):
    """The defaults know nothing, which leaves the advice to its word lists."""

    spellings: dict[str, str] = field(default_factory=dict)
    """The usual case of each word, by the word in capitals."""
    words: Vocabulary = field(default_factory=_empty)
    traits: Array = field(default_factory=lambda: np.zeros(1, np.uint8))
    """For each of `words`, and last for any other word."""
    collocations: Vocabulary = field(default_factory=_empty)
    """Pairs of stems that belong together, as in "shoulder bag"."""
    expected: Array | None = None
    """For each path, and last for no path: a bit for each attribute that most good titles give."""
    is_english: bool = True
