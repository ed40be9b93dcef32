"""Words as the character n-grams that spell them, which stand in for a word never seen before."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.kinds import SPELLING
from listing_tagger.featurizers.text import HASH_SEED, Tokens, mix
from listing_tagger.parts import Array

_SHORTEST_GRAM, _LONGEST_GRAM, _SPELLED_LETTERS = 3, 5, 20
_GRAM_SIZES = _LONGEST_GRAM - _SHORTEST_GRAM + 1
_RECOGNISED_SHARE = 0.5


class Spellings(NamedTuple):
    """A sparse words × terms matrix of known n-grams, in compressed rows.

    A word's n-grams, with those that are not known, have unit length.
    """

    weights: Array
    terms: Array
    rows: Array
    recognised: Array
    """Whether most of the word's n-grams are known."""


@compiled
def copy_with_edges(letters: Array, starts: Array, word: int, most: int, padded: Array) -> int:
    """Puts a word's first letters between two zeros in `padded`, and returns how many they are."""
    length = min(starts[word + 1] - starts[word], most)
    for at in range(length):
        padded[at + 1] = letters[starts[word] + at]
    padded[0] = padded[length + 1] = 0
    return length


@compiled
def gram_keys(texts: Tokens, words: Array) -> tuple[Array, Array]:
    """The keys of these words' n-grams, edges included, and where each word's keys start."""
    keys = np.empty(_GRAM_SIZES * _SPELLED_LETTERS * len(words), np.uint64)
    rows, count = np.zeros(len(words) + 1, np.int64), 0
    padded = np.zeros(_SPELLED_LETTERS + _LONGEST_GRAM, np.uint32)
    for index, word in enumerate(words):
        length = copy_with_edges(texts.letters, texts.starts, word, _SPELLED_LETTERS, padded)
        for start in range(length + 3 - _SHORTEST_GRAM):
            state = HASH_SEED
            for size in range(1, _LONGEST_GRAM + 1):
                state = mix(state, padded[start + size - 1])
                if size >= _SHORTEST_GRAM:
                    keys[count] = mix(state, SPELLING)
                    count += start + size <= length + 2
        rows[index + 1] = count
    return keys[:count], rows


@compiled
def weigh_grams(
    numbers: Array, gram_rows: Array, rarities: Array
) -> tuple[Array, Array, Array, Array]:
    """The fields of `Spellings`, from each n-gram's term or -1, and its rarity."""
    weights, terms = np.empty(len(numbers), np.float32), np.empty(len(numbers), np.int32)
    rows, recognised = np.zeros_like(gram_rows), np.empty(len(gram_rows) - 1, np.bool_)
    count = 0
    for word in range(len(recognised)):
        squares = 0.0
        for at in range(gram_rows[word], gram_rows[word + 1]):
            terms[count], weights[count] = numbers[at], rarities[at]
            squares += rarities[at] ** 2
            count += numbers[at] >= 0
        for at in range(rows[word], count):
            weights[at] /= np.sqrt(squares)
        rows[word + 1] = count
        gram_count = gram_rows[word + 1] - gram_rows[word]
        recognised[word] = count - rows[word] > _RECOGNISED_SHARE * gram_count
    return weights[:count], terms[:count], rows, recognised
