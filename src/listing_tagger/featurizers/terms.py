"""Listings as weighted terms: the sparse input of every linear member.

A term is a word in a field, a pair of title words, a price band and so on. Each kind of term is
scaled to unit length within a listing, so a long description cannot drown the title. A title
word that training never saw stands for the character n-grams that spell it.
"""

import zlib
from typing import Any, NamedTuple, get_args

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.kinds import TermKind
from listing_tagger.featurizers.prefetch import prefetch
from listing_tagger.featurizers.text import HASH_SEED, Tokens, mix
from listing_tagger.featurizers.vocabulary import Vocabulary, find, first_slot
from listing_tagger.parts import Array, Part

KINDS = get_args(TermKind)
TITLE, PAIRS, ENDS, DESCRIPTION, BRAND, BRANDED_WORDS, SELLER_CATEGORY, PRICE, SPELLING = range(9)

MOST_GRAMS = 64
_SHORTEST_GRAM, _LONGEST_GRAM, _SPELLED_LETTERS = 3, 5, 20
_PRICE_BANDS = 3
# Together these bound a listing's terms well below the number of slots.
_FIELD_WORDS, MOST_DESCRIPTION_WORDS, _SEEN_SLOTS = 100, 1_000, 2_048
_RECOGNISED_SHARE = 0.5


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
    rarity: Array
    """Each term's weight: a power of its inverse document frequency."""
    unseen_rarity: float
    description_words: int

    def weigh(self, batch: Batch) -> TermRows:
        found = occurrences(batch, self.description_words)
        numbers = self.vocabulary.numbers(found.keys)
        return TermRows(*_weigh(found, numbers, batch.titles, self.lookup))

    @property
    def lookup(self) -> tuple[Array, Array, Array, float]:
        return self.vocabulary.keys, self.vocabulary.slots, self.rarity, self.unseen_rarity


def occurrences(batch: Batch, description_words: int) -> Occurrences:
    currencies = np.array([_currency_code(listing.currency) for listing in batch.listings], "u8")
    fields = batch.titles, batch.descriptions, batch.brands, batch.seller_categories
    return Occurrences(*_occurrences(*fields, batch.prices, currencies, description_words))


def _currency_code(currency: str | None) -> int:
    return zlib.crc32(currency.strip().upper().encode("utf-8", "replace")) if currency else 0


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
                count = add(count, row, PRICE, mix(mix(currencies[row], band), level))
        rows[row + 1] = count
    return keys[:count], kinds[:count], repeats[:count], tokens[:count], words[:count], rows


@compiled
def _first_words(field: Tokens, row: int, most: int) -> Array:
    return field.hashes[field.rows[row] : min(field.rows[row + 1], field.rows[row] + most)]


@compiled
def gram_keys(word: Array, keys: Array) -> int:
    """Writes the keys of a word's character n-grams, its two edges included."""
    length = min(len(word), _SPELLED_LETTERS)
    count = 0
    for start in range(-1, length + 2 - _SHORTEST_GRAM):
        state = HASH_SEED
        for at in range(start, min(start + _LONGEST_GRAM, length + 1)):
            state = mix(state, word[at] if 0 <= at < length else np.uint32(0))
            if at - start + 1 >= _SHORTEST_GRAM:
                keys[count] = mix(state, SPELLING)
                count += 1
    return count


@compiled
def spell(
    word: Array, lookup: tuple, scratch: Array, terms: Array, weights: Array
) -> tuple[int, int]:
    """Writes a word's known n-grams, weighted so that all its n-grams have unit length.

    Returns how many were known, and how many there are.
    """
    keys, slots, rarity, unseen_rarity = lookup
    gram_count = gram_keys(word, scratch)
    known, squares = 0, 0.0
    for key in scratch[:gram_count]:
        term = find(keys, slots, key)
        squares += (rarity[term] if term >= 0 else unseen_rarity) ** 2
        if term >= 0:
            terms[known], weights[known] = term, rarity[term]
            known += 1
    for index in range(known):
        weights[index] /= np.sqrt(squares)
    return known, gram_count


@compiled
def _weigh(
    found: Occurrences, numbers: Array, titles: Tokens, lookup: tuple
) -> tuple[Array, Array, Array, Array, Array]:
    _, _, rarity, unseen_rarity = lookup
    size = len(numbers)
    for index in range(len(numbers)):
        if numbers[index] < 0 and found.kinds[index] == TITLE:
            size += MOST_GRAMS
    weights, terms = np.empty(size, np.float32), np.empty(size, np.int32)
    rows = np.zeros(len(found.rows), np.int64)
    unknown_word_rate = np.zeros(len(rows) - 1, np.float32)
    recognised = np.zeros(len(rows) - 1, np.bool_)
    scales, scratch = np.empty(len(KINDS)), np.empty(MOST_GRAMS, np.uint64)
    count = 0
    for row in range(len(rows) - 1):
        scales[:] = 1e-12
        title_words = unknown_words = 0
        for index in range(found.rows[row], found.rows[row + 1]):
            kind, term = found.kinds[index], numbers[index]
            prefetch(rarity, numbers[min(index + 32, len(numbers) - 1)])
            # Unseen terms count too, so that one known word among many is weak evidence.
            scales[kind] += (rarity[term] if term >= 0 else unseen_rarity) ** 2 * found.repeats[
                index
            ]
            title_words += kind == TITLE
        for kind in range(len(scales)):
            scales[kind] = 1 / np.sqrt(scales[kind])
        for index in range(found.rows[row], found.rows[row + 1]):
            kind, term = found.kinds[index], numbers[index]
            if term >= 0:
                terms[count], weights[count] = term, rarity[term] * scales[kind]
                weights[count] *= np.sqrt(found.repeats[index])
                count += 1
                recognised[row] |= found.words[index] != 0
            elif kind == TITLE:
                token = found.tokens[index]
                word = titles.letters[titles.starts[token] : titles.starts[token + 1]]
                known, grams = spell(word, lookup, scratch, terms[count:], weights[count:])
                for gram in range(count, count + known):
                    weights[gram] *= unseen_rarity * scales[TITLE]
                count += known
                unknown_words += 1
                recognised[row] |= known > _RECOGNISED_SHARE * grams
        unknown_word_rate[row] = unknown_words / max(title_words, 1)
        rows[row + 1] = count
    return weights[:count], terms[:count], rows, unknown_word_rate, recognised
