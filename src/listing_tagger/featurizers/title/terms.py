"""Titles as hashed terms: the sparse input of the linear members."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.spelling import MOST_GRAMS, hash_grams
from listing_tagger.featurizers.text import HASH_SEED, Tokens, mix
from listing_tagger.featurizers.title.words import Words
from listing_tagger.parts import Array

TERM_COUNT = 1 << 16
_REPEATED, _SENSE, _RESTATED, _KINDS = range(4)


class TitleTerms(NamedTuple):
    """Title `i` holds `terms[rows[i]:rows[i + 1]]`. A term that recurs is listed again."""

    terms: Array
    rows: Array


@compiled
def _bucket(key: np.uint64) -> np.int64:
    return np.int64(key >> np.uint64(8)) & (TERM_COUNT - 1)


@compiled
def word_terms(words: Words, repeats: Array, restatements: Array) -> tuple[Array, Array]:
    """Words, pairs of words and of their kinds, and which words and senses are said again."""
    terms, rows = np.empty(6 * len(repeats), np.uint16), np.zeros(len(words.rows), np.int64)
    count = 0
    for title in range(len(rows) - 1):
        previous, previous_kinds = HASH_SEED, 0
        for word in range(words.rows[title], words.rows[title + 1]):
            stem, kinds, sense = words.stems[word], words.kinds[word], words.senses[word]
            kinds = 2 * kinds + (words.digits[word] > 0)
            for key, is_present in (
                (stem, True),
                (mix(mix(HASH_SEED, previous), stem), True),
                (mix(mix(mix(HASH_SEED, _KINDS), previous_kinds), kinds), True),
                (mix(stem, _REPEATED), repeats[word] > 0),
                (mix(mix(HASH_SEED, _SENSE), sense + 1), sense >= 0),
                (mix(mix(HASH_SEED, _RESTATED), sense + 1), sense >= 0 and restatements[word] > 0),
            ):
                terms[count] = _bucket(key)
                count += is_present
            previous, previous_kinds = stem, kinds
        rows[title + 1] = count
    return terms[:count], rows


@compiled
def character_terms(words: Tokens | Words, chosen: Array, rows: Array) -> tuple[Array, Array]:
    """The character 1- to 5-grams of each chosen word, its two edges included.

    Row `i` is of the words `chosen[rows[i]:rows[i + 1]]`.
    """
    terms, hashes = np.empty(MOST_GRAMS * len(chosen), np.uint16), np.empty(MOST_GRAMS, np.uint64)
    ends, count = np.zeros(len(chosen) + 1, np.int64), 0
    for index, word in enumerate(chosen):
        start, end = words.starts[word], words.starts[word + 1]
        for at in range(hash_grams(words.letters, start, end, 1, hashes)):
            terms[np.uint64(count)] = _bucket(hashes[at])
            count += 1
        ends[index + 1] = count
    return terms[:count], ends[rows]
