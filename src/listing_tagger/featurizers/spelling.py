"""Words as the character n-grams that spell them, which stand in for a word never seen before."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import HASH_SEED, Tokens, mix
from listing_tagger.parts import Array

_LONGEST_GRAM, _MOST_LETTERS = 5, 20
MOST_GRAMS = _LONGEST_GRAM * (_MOST_LETTERS + 1)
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
def hash_grams(letters: Array, start: int, end: int, shortest: int, hashes: Array) -> int:
    """Puts the hashes of a word's n-grams in `hashes`, and returns how many they are.

    The word is `letters[start:end]`, and a zero stands for each of its two edges.
    """
    end, count = min(end, start + _MOST_LETTERS), 0
    for first in range(start - 1, end):
        state = HASH_SEED
        for at in range(first, min(first + _LONGEST_GRAM, end + 1)):
            state = hashes[np.uint64(count)] = mix(state, letters[at] if start <= at < end else 0)
            count += at + 1 - first >= shortest
    return count


@compiled
def gram_keys(texts: Tokens, words: Array, kind: int) -> tuple[Array, Array]:
    """These words' 3- to 5-grams as term keys of that kind, and where each word's keys start."""
    keys, rows = np.empty(MOST_GRAMS * len(words), np.uint64), np.zeros(len(words) + 1, np.int64)
    for index, word in enumerate(words):
        start, end = texts.starts[word], texts.starts[word + 1]
        rows[index + 1] = rows[index] + hash_grams(
            texts.letters, start, end, 3, keys[rows[index] :]
        )
    for at in range(rows[-1]):
        keys[at] = mix(keys[at], kind)
    return keys[: rows[-1]], rows


@compiled
def weigh_grams(numbers: Array, gram_rows: Array, idfs: Array) -> tuple[Array, Array, Array, Array]:
    """The fields of `Spellings`, from each n-gram's term or -1, and its idf."""
    weights, terms = np.empty(len(numbers), np.float32), np.empty(len(numbers), np.int32)
    rows, recognised = np.zeros_like(gram_rows), np.empty(len(gram_rows) - 1, np.bool_)
    count = 0
    for word in range(len(recognised)):
        squares = 0.0
        for at in range(gram_rows[word], gram_rows[word + 1]):
            terms[count], weights[count] = numbers[at], idfs[at]
            squares += idfs[at] ** 2
            count += numbers[at] >= 0
        for at in range(rows[word], count):
            weights[at] /= np.sqrt(squares)
        rows[word + 1] = count
        gram_count = gram_rows[word + 1] - gram_rows[word]
        recognised[word] = count - rows[word] > _RECOGNISED_SHARE * gram_count
    return weights[:count], terms[:count], rows, recognised
