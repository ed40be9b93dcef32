from itertools import pairwise

import numpy as np

from listing_tagger.featurizers.spelling import gram_keys
from listing_tagger.featurizers.terms import SPELLING
from listing_tagger.featurizers.text import tokenize

WORDS = ["a", "ab", "abc", "lamp", "lamps", "clamp", "banana", "x" * 19 + "yz", "x" * 19 + "y"]


def plain_grams(word):
    edged = f"^{word[:20]}$"
    spans = ((start, start + size) for start in range(len(edged)) for size in (3, 4, 5))
    return [edged[start:end] for start, end in spans if end <= len(edged)]


def test_words_share_a_key_exactly_where_they_share_an_n_gram():
    keys, rows = gram_keys(tokenize(WORDS), np.arange(len(WORDS), dtype=np.int32), SPELLING)

    assert [end - start for start, end in pairwise(rows)] == [len(plain_grams(w)) for w in WORDS]
    grams = [gram for word in WORDS for gram in plain_grams(word)]
    pairs = set(zip(grams, keys.tolist(), strict=True))
    assert len(pairs) == len(set(grams)) == len(set(keys.tolist()))
