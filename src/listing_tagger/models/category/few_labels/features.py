"""Listings as unit vectors that can be compared with each other, and with the names of paths.

A name shares few whole words with a title ("Mice", "mouse pads"), so all text is also read as
character n-grams, which are the same features in whichever field they stand.
"""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.spelling import gram_keys
from listing_tagger.featurizers.terms import KINDS, SPELLING, occurrences
from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array, Part

_FIELD_WORDS = 40
# Each block of features has unit length before it gets its weight.
_GRAM_WEIGHTS = {"titles": 1.0, "brands": 0.5, "descriptions": 0.6, "seller_categories": 0.6}
_TERM_WEIGHTS = {
    "title": 0.4,
    "pairs": 0.3,
    "ends": 0.3,
    "description": 0.2,
    "brand": 0.3,
    "seller_category": 0.3,
    "price": 0.3,
}
_WEIGHTS = np.array([*_GRAM_WEIGHTS.values(), *_TERM_WEIGHTS.values()], np.float32)
_TITLE_WORDS = len(_GRAM_WEIGHTS)
_IDF_POWER = 0.8


class SparseRows(NamedTuple):
    """Row `i` holds the entries `rows[i]` to `rows[i + 1]`."""

    weights: Array
    columns: Array
    rows: Array


class Features(Part):
    vocabulary: Vocabulary
    idf: Array
    """Of each feature, and last of one that was never seen."""

    @classmethod
    def learn(cls, batch: Batch) -> "Features":
        keys, counts = np.unique(_blocks(batch)[0], return_counts=True)
        idf = 1 + np.log(len(batch) / np.append(counts, 1).clip(max=len(batch)))
        return cls(Vocabulary.of(keys), (idf**_IDF_POWER).astype(np.float32))

    def read(self, batch: Batch) -> tuple[SparseRows, Array, Array]:
        """With each title's share of unknown words, and whether the listing's text is known."""
        keys, bounds = _blocks(batch)
        numbers = self.vocabulary.numbers(keys)
        sizes, known = np.diff(bounds), np.diff(np.append(0, np.cumsum(numbers >= 0))[bounds])
        words, known_words = sizes[_TITLE_WORDS], known[_TITLE_WORDS]
        is_spelled = (2 * known[:_TITLE_WORDS] > sizes[:_TITLE_WORDS]).any(axis=0)
        return (
            SparseRows(*_weigh(numbers, bounds, _WEIGHTS, self.idf)),
            ((words - known_words) / words.clip(1)).astype(np.float32),
            is_spelled | (known_words > 0),
        )


def _blocks(batch: Batch) -> tuple[Array, Array]:
    """The keys of every block, and blocks × (listings + 1): where each listing's keys start."""
    blocks = [_grams(getattr(batch, field)) for field in _GRAM_WEIGHTS]
    found = occurrences(batch, _FIELD_WORDS)
    for kind in _TERM_WEIGHTS:
        places = np.flatnonzero(found.kinds == KINDS.index(kind))
        blocks.append((found.keys[places], places.searchsorted(found.rows)))
    keys, starts = zip(*blocks, strict=True)
    offsets = np.cumsum([0, *map(len, keys[:-1])])
    return np.concatenate(keys), np.array(starts) + offsets[:, None]


def _grams(field: Tokens) -> tuple[Array, Array]:
    firsts = field.rows[:-1].repeat(np.diff(field.rows))
    words = np.flatnonzero(np.arange(len(firsts)) - firsts < _FIELD_WORDS)
    keys, starts = gram_keys(field, words.astype(np.int32), SPELLING)
    return keys, starts[words.searchsorted(field.rows)]


@compiled
def _weigh(
    numbers: Array, bounds: Array, block_weights: Array, idf: Array
) -> tuple[Array, Array, Array]:
    """Unknown features count in the length, so one known word among many is weak evidence."""
    weights, columns = np.empty(len(numbers), np.float32), np.empty(len(numbers), np.int32)
    rows = np.zeros(bounds.shape[1], np.int64)
    repeats, sums = np.zeros(len(idf), np.float32), np.zeros(len(idf), np.float32)
    count = 0
    for row in range(len(rows) - 1):
        total = 1e-12
        for block in range(len(bounds)):
            own, squares = numbers[bounds[block, row] : bounds[block, row + 1]], 1e-12
            for number in own:
                repeats[number] += 1
                squares += idf[number] ** 2
            scale = block_weights[block] / np.sqrt(squares)
            for number in own:
                if number < 0:
                    total += (scale * idf[number]) ** 2
                elif repeats[number]:
                    if not sums[number]:
                        columns[count] = number
                        count += 1
                    sums[number] += scale * idf[number] * np.sqrt(repeats[number])
                repeats[number] = 0
        for at in range(rows[row], count):
            total += sums[columns[at]] ** 2
        for at in range(rows[row], count):
            weights[at] = sums[columns[at]] / np.sqrt(total)
            sums[columns[at]] = 0
        rows[row + 1] = count
    return weights[:count], columns[:count], rows
