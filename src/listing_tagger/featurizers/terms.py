"""Listings as weighted terms: the sparse input of every linear member.

A term is a word in a field, a pair of title words, a price band and so on. Each kind of term is
scaled to unit length within a listing, so a long description cannot drown the title. A title
word that training never saw stands for the character n-grams that spell it.
"""

import zlib
from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import HASH_SEED, Tokens, mix
from listing_tagger.featurizers.vocabulary import Vocabulary, find, first_slot
from listing_tagger.parts import Array, Part

KINDS = ("title", "pairs", "ends", "description", "brand", "seller_category", "price", "spelling")
TITLE, PAIRS, ENDS, DESCRIPTION, BRAND, SELLER_CATEGORY, PRICE, SPELLING = range(len(KINDS))

MOST_GRAMS = 64
_SHORTEST_GRAM, _LONGEST_GRAM, _SPELLED_LETTERS = 3, 5, 20
_PRICE_BANDS = 3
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
        2 * len(titles.hashes)
        + min(len(descriptions.hashes), description_words * len(prices))
        + len(brands.hashes)
        + len(sellers.hashes)
        + (2 + _PRICE_BANDS) * len(prices)
    )
    keys, words = np.empty(size, np.uint64), np.zeros(size, np.uint64)
    kinds, tokens = np.empty(size, np.uint8), np.zeros(size, np.int32)
    repeats, rows = np.ones(size, np.float32), np.zeros(len(prices) + 1, np.int64)
    seen = np.empty(64, np.int32)
    count = 0
    for row in range(len(prices)):
        start = count
        first, end = titles.rows[row], titles.rows[row + 1]
        for token in range(first, end):
            keys[count] = words[count] = titles.hashes[token]
            kinds[count], tokens[count] = TITLE, token
            count += 1
            if token > first:
                keys[count] = mix(mix(titles.hashes[token - 1], PAIRS), titles.hashes[token])
                kinds[count] = PAIRS
                count += 1
        if end > first:
            # A title tends to open with its brand and close with its noun.
            keys[count], keys[count + 1] = titles.hashes[first], mix(titles.hashes[end - 1], ENDS)
            kinds[count : count + 2] = ENDS
            count += 2
        for field, kind in (
            (descriptions, DESCRIPTION),
            (brands, BRAND),
            (sellers, SELLER_CATEGORY),
        ):
            for word in field.hashes[field.rows[row] : field.rows[row + 1]][:description_words]:
                keys[count], words[count], kinds[count] = word, word, kind
                count += 1
        if prices[row] > 0:
            # Overlapping bands, each a doubling wide, so that near prices share terms.
            for band in range(_PRICE_BANDS):
                level = np.int64(np.log2(prices[row]) + band / _PRICE_BANDS + 2_000)
                keys[count] = mix(mix(currencies[row], band), level)
                kinds[count] = PRICE
                count += 1

        slots = 16
        while slots < 4 * (count - start):
            slots *= 2
        if slots > len(seen):
            seen = np.empty(slots, np.int32)
        seen[:slots] = -1
        written, count = count, start
        for index in range(start, written):
            key = mix(keys[index], kinds[index])
            slot = first_slot(key, slots)
            while seen[slot] >= 0 and keys[start + seen[slot]] != key:
                slot = (slot + 1) & (slots - 1)
            if seen[slot] < 0:
                seen[slot] = count - start
                keys[count], kinds[count] = key, kinds[index]
                words[count], tokens[count] = words[index], tokens[index]
                count += 1
            elif kinds[index] == DESCRIPTION:
                # Only here: a stuffed title must not count for more than a clean one.
                repeats[start + seen[slot]] += 1
        words[count:written] = 0
        rows[row + 1] = count
    return keys[:count], kinds[:count], repeats[:count], tokens[:count], words[:count], rows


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
