"""Listings as weighted terms: the sparse input of every linear member.

A term is a word in a field, a pair of title words, a price band and so on. Each kind of term is
scaled to unit length within a listing, so a long description cannot drown the title. A title
word that training never saw stands for the character n-grams that spell it.
"""

import zlib
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.spelling import Spellings, gram_keys, weigh_grams
from listing_tagger.featurizers.text import Tokens, mix
from listing_tagger.featurizers.vocabulary import Vocabulary, first_slot
from listing_tagger.parts import Array, Part

TermKind = Literal[
    "title",
    "pairs",
    "ends",
    "description",
    "brand",
    "branded_words",
    "seller_category",
    "price",
    "spelling",
]
KINDS = get_args(TermKind)
TITLE, PAIRS, ENDS, DESCRIPTION, BRAND, BRANDED_WORDS, SELLER_CATEGORY, PRICE, SPELLING = range(9)

_PRICE_BANDS = 3
# Together these bound a listing's terms well below the number of slots.
_FIELD_WORDS, MOST_DESCRIPTION_WORDS, _SEEN_SLOTS = 100, 1_000, 2_048


class Occurrences(NamedTuple):
    """The distinct terms of each listing: listing `i` holds `rows[i]` to `rows[i + 1]`."""

    keys: Array
    kinds: Array
    repeats: Array
    tokens: Array
    """For a title word, its index in the batch's titles."""
    words: Array
    """For a term that is one word, that word's hash; otherwise 0."""
    rows: Array


class TermRows(NamedTuple):
    """A sparse listings × terms matrix, in compressed rows."""

    weights: Array
    terms: Array
    rows: Array
    unknown_word_rate: Array
    recognised: Array
    """Whether any of the listing's words is known, or spelled like known words."""


class Terms(Part):
    vocabulary: Vocabulary
    idf: Array
    """Each term's weight: a power of its inverse document frequency."""
    unseen_idf: float
    description_words: int

    def weigh(self, batch: Batch) -> TermRows:
        found = occurrences(batch, self.description_words)
        numbers = self.vocabulary.numbers(found.keys)
        unknown = self.spell(batch.titles, found.tokens[(numbers < 0) & (found.kinds == TITLE)])
        return TermRows(*_weigh(found, numbers, unknown, self.idf, self.unseen_idf))

    def spell(self, texts: Tokens, words: Array) -> Spellings:
        keys, rows = gram_keys(texts, words, SPELLING)
        numbers = self.vocabulary.numbers(keys)
        idfs = _idfs(numbers, self.idf, self.unseen_idf)
        return Spellings(*weigh_grams(numbers, rows, idfs))


def occurrences(batch: Batch, description_words: int) -> Occurrences:
    currencies = batch.by_currency(lambda currency: zlib.crc32(currency.encode("utf-8", "replace")))
    fields = batch.titles, batch.descriptions, batch.brands, batch.seller_categories
    return Occurrences(*_occurrences(*fields, batch.prices, currencies, description_words))


@compiled
def _occurrences(
    titles: Tokens,
    descriptions: Tokens,
    brands: Tokens,
    sellers: Tokens,
    prices: Array,
    currencies: Array,
    description_words: int,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    size = (
        3 * len(titles.hashes)
        + min(len(descriptions.hashes), description_words * len(prices))
        + len(brands.hashes)
        + len(sellers.hashes)
        + (3 + _PRICE_BANDS) * len(prices)
    )
    keys, words = np.empty(size, np.uint64), np.empty(size, np.uint64)
    kinds, tokens = np.empty(size, np.uint8), np.empty(size, np.int32)
    repeats, rows = np.empty(size, np.float32), np.zeros(len(prices) + 1, np.int64)
    # The terms met lately, by hash. One from before this row counts as an empty slot.
    seen = np.full(_SEEN_SLOTS, -1, np.int64)

    def add(count: int, row: int, kind: int, value: Any, word: Any = 0, token: int = 0) -> int:
        key = mix(value, kind)
        slot = first_slot(key, _SEEN_SLOTS)
        while seen[slot] >= rows[row] and keys[seen[slot]] != key:
            slot = (slot + 1) & (_SEEN_SLOTS - 1)
        if seen[slot] >= rows[row]:
            # Only in a description: a stuffed title must not count for more than a clean one.
            repeats[seen[slot]] += kind == DESCRIPTION
            return count
        seen[slot], keys[count], kinds[count], repeats[count] = count, key, kind, 1
        words[count], tokens[count] = word, token
        return count + 1

    count = 0
    for row in range(len(prices)):
        brand = np.uint64(0)
        for word in _first_words(brands, row, _FIELD_WORDS):
            count = add(count, row, BRAND, word, word)
            brand = mix(brand, word)
        if brand:
            count = add(count, row, BRAND, brand)
        title = _first_words(titles, row, _FIELD_WORDS)
        for at in range(len(title)):
            count = add(count, row, TITLE, title[at], title[at], titles.rows[row] + at)
            if at:
                count = add(count, row, PAIRS, mix(mix(title[at - 1], PAIRS), title[at]))
            if brand:
                count = add(count, row, BRANDED_WORDS, mix(brand, title[at]))
        if len(title):
            # A title tends to open with its brand and close with its noun.
            count = add(count, row, ENDS, title[0])
            count = add(count, row, ENDS, mix(title[-1], ENDS))
        for word in _first_words(descriptions, row, description_words):
            count = add(count, row, DESCRIPTION, word, word)
        for word in _first_words(sellers, row, _FIELD_WORDS):
            count = add(count, row, SELLER_CATEGORY, word, word)
        if prices[row] > 0:
            # Overlapping bands, each a doubling wide, so that near prices share terms.
            for band in range(_PRICE_BANDS):
                level = np.int64(np.log2(prices[row]) + band / _PRICE_BANDS + 2_000)
                count = add(count, row, PRICE, mix(mix(np.uint64(currencies[row]), band), level))
        rows[row + 1] = count
    return keys[:count], kinds[:count], repeats[:count], tokens[:count], words[:count], rows


@compiled
def _first_words(field: Tokens, row: int, most: int) -> Array:
    return field.hashes[field.rows[row] : min(field.rows[row + 1], field.rows[row] + most)]


@compiled
def _idfs(numbers: Array, idf: Array, unseen_idf: float) -> Array:
    idfs = np.full(len(numbers), unseen_idf)
    for index in range(len(numbers) if len(idf) else 0):
        known = idf[numbers[index]]
        idfs[index] = known if numbers[index] >= 0 else unseen_idf
    return idfs


@compiled
def _weigh(
    found: Occurrences, numbers: Array, unknown: Spellings, idf: Array, unseen_idf: float
) -> tuple[Array, Array, Array, Array, Array]:
    """`unknown` spells, in order, the title words that have no number."""
    size, row_count = len(numbers) + len(unknown.terms), len(found.rows) - 1
    weights, terms = np.empty(size, np.float32), np.empty(size, np.int32)
    rows, recognised = np.zeros_like(found.rows), np.zeros(row_count, np.bool_)
    unknown_word_rate = np.zeros(row_count, np.float32)
    idfs, scales = _idfs(numbers, idf, unseen_idf), np.empty(len(KINDS))
    count = spelled = 0
    for row in range(row_count):
        scales[:] = 1e-12
        title_words, spelled_before, is_recognised = 0, spelled, False
        for index in range(found.rows[row], found.rows[row + 1]):
            # Unseen terms count too, so that one known word among many is weak evidence.
            scales[found.kinds[index]] += idfs[index] ** 2 * found.repeats[index]
            title_words += found.kinds[index] == TITLE
        for kind in range(len(scales)):
            scales[kind] = 1 / np.sqrt(scales[kind])
        for index in range(found.rows[row], found.rows[row + 1]):
            kind, is_known = found.kinds[index], numbers[index] >= 0
            terms[count] = numbers[index]
            weights[count] = idfs[index] * scales[kind] * np.sqrt(found.repeats[index])
            count += is_known
            is_recognised |= is_known & (found.words[index] != 0)
            if (kind == TITLE) & ~is_known:
                for gram in range(unknown.rows[spelled], unknown.rows[spelled + 1]):
                    terms[count] = unknown.terms[gram]
                    weights[count] = unknown.weights[gram] * unseen_idf * scales[TITLE]
                    count += 1
                is_recognised |= unknown.recognised[spelled]
                spelled += 1
        unknown_word_rate[row] = (spelled - spelled_before) / max(title_words, 1)
        rows[row + 1], recognised[row] = count, is_recognised
    return weights[:count], terms[:count], rows, unknown_word_rate, recognised
