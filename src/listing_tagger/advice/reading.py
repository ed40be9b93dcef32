"""Titles as their sellers typed them, read into a table with a record for each word.

The models read normalised text, in which "m²" is "m2", so their words cannot be cut from a title.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from listing_tagger.advice.lists import OWN_BRAND, Lists
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import (
    SPACE,
    UNSPACED,
    Characters,
    Tokens,
    character_tables,
    characters,
    locate,
    tokenize,
)
from listing_tagger.featurizers.title.glossary import BRAND, PROMOTION
from listing_tagger.featurizers.title.repetition import earlier_mentions
from listing_tagger.featurizers.title.usage import Usage
from listing_tagger.featurizers.title.words import Lexicon, Words
from listing_tagger.parts import Array

# What stands beside a word, from the tightest bond to the loosest: "a/b", "a-b", "a & b", "a b",
# "a, b", and nothing at all before the title's start or end.
GLUED, HYPHEN, JOINED, SPACED, BREAK, EDGE = range(6)

# Symbols that only decorate. Other emoji may show the design that is for sale.
ORNAMENTS = "■□▪▶►◀◄◆◇●○★☆♡♥♦⚡✅✓✔✦✧✨✩✪✿❀❗❤⭐🌟💥💯🔥\N{VARIATION SELECTOR-16}"

_BREAKS = np.array(sorted(map(ord, ",;|!*()[]【】（），、" + ORNAMENTS)), np.uint32)
_DASHES = tuple(map(ord, "-–—"))
_PERCENT = ord("%")

WORD = np.dtype(
    [
        ("stem", np.uint64),
        ("written", np.uint64),  # The hash of the word as it stands, but for case.
        ("begin", np.int32),  # Offsets into the code points of all the titles.
        ("end", np.int32),
        ("kinds", np.int32),  # The bits of the lists that hold it.
        ("initial", np.int32),  # Its first letter, in lower case.
        ("repair", np.int32),  # As in `Words`, and so are the digits and the sense.
        ("sense", np.int32),
        ("product", np.int16),  # As in `Lists`.
        ("span", np.int16),  # The words of the phrase that it opens, or 0 inside a phrase.
        ("letters", np.int16),
        ("digits", np.int16),
        ("capitals", np.int16),
        ("repeats", np.int16),  # How often its stem came before.
        ("traits", np.uint8),  # As in `Usage`.
        ("left", np.uint8),
        ("right", np.uint8),
        ("is_unspaced", np.bool_),  # It is a pair of characters in a script without spaces.
    ],
    align=True,
)


class Reading(NamedTuple):
    """Title `i` holds `words[rows[i]:rows[i + 1]]`."""

    text: Characters
    words: Array
    rows: Array


def read(
    titles: Sequence[str], brands: list[str], lexicon: Lexicon, usage: Usage, lists: Lists
) -> Reading:
    text = characters(titles)
    tokens, offsets = locate(text)
    words = lexicon.annotate(tokens, lists.glossary)
    products = lists.products[words.senses]
    words = words._replace(senses=lists.senses[words.senses])
    traits = usage.traits[usage.words.numbers(words.written)]
    table = np.empty(len(traits), WORD)
    _fill(table, words, products, traits, earlier_mentions(words)[0])
    _lay_out(table, tokens, offsets, text, character_tables()[0])
    if any(brands):
        # A title may spell its brand as it was typed, or in the normal form of that.
        for spelled in (characters(brands), brands):
            _mark_brands(table, tokens.rows, tokenize(spelled))
    return Reading(text, table, tokens.rows)


@compiled
def kind_at(points: Array, at: int, kinds: Array) -> int:
    return kinds[points[at]] if points[at] < len(kinds) else UNSPACED


@compiled
def _fill(table: Array, words: Words, products: Array, traits: Array, repeats: Array) -> None:
    inside = 0
    for at in range(len(table)):
        word = table[at]
        word.stem, word.written, word.digits = words.stems[at], words.written[at], words.digits[at]
        word.kinds, word.sense, word.product = words.kinds[at], words.senses[at], products[at]
        word.repair, word.traits, word.repeats = words.repairs[at], traits[at], repeats[at]
        word.span = 0 if inside else max(words.lengths[at], 1)
        inside += word.span - 1


@compiled
def _lay_out(table: Array, tokens: Tokens, offsets: Array, text: Characters, kinds: Array) -> None:
    points, letters, starts = text.points, tokens.letters, tokens.starts
    for title in range(len(tokens.rows) - 1):
        words, end = table[tokens.rows[title] : tokens.rows[title + 1]], text.rows[title]
        for at in range(len(words)):
            word, number = words[at], tokens.rows[title] + at
            first, stop, capitals = starts[number], starts[number + 1], 0
            for letter in range(np.uint64(first), np.uint64(stop)):
                capitals += letters[letter] != points[np.uint64(offsets[letter])]
            word.begin, word.end = offsets[first], offsets[stop - 1] + 1
            word.letters, word.capitals, word.initial = stop - first, capitals, letters[first]
            word.is_unspaced = kind_at(points, word.begin, kinds) == UNSPACED
            if at and word.begin == end + 1 and kind_at(points, end, kinds) == SPACE:
                word.left = SPACED
            else:
                word.left = _gap(points[end : word.begin], kinds, at == 0)
            words[max(at - 1, 0)].right, end = word.left, word.end
        if len(words):
            words[-1].right = _gap(points[end : text.rows[title + 1]], kinds, True)
        for at in range(len(words)):
            if words[at].span > 1:
                _check_phrase(words[at : at + words[at].span], points)


@compiled
def _gap(points: Array, kinds: Array, is_outer: bool) -> int:
    blanks = breaks = 0
    for at in range(len(points)):
        if kind_at(points, at, kinds) == SPACE:
            blanks += 1
        elif points[at] in _DASHES:
            # A dash that touches the next word may be part of it: "-18°C".
            breaks += at + 1 < len(points) and kind_at(points, at + 1, kinds) == SPACE
        else:
            breaks += points[at] in _BREAKS
    if blanks == len(points):
        return EDGE if is_outer else SPACED if blanks else GLUED
    if blanks + breaks == len(points):
        return BREAK
    if blanks or is_outer:
        return JOINED
    return HYPHEN if len(points) == 1 and points[0] == _DASHES[0] else GLUED


@compiled
def _check_phrase(words: Array, points: Array) -> None:
    """The glossary does not see punctuation, and so takes "Hot, Sale" and "$25 off" for phrases."""
    is_whole = True
    for word in words[:-1]:
        if word.digits and word.kinds & PROMOTION:
            is_whole &= points[word.end] == _PERCENT
        else:
            is_whole &= word.right in (HYPHEN, SPACED) or word.is_unspaced or word.kinds & BRAND > 0
    if not is_whole:
        for word in words:
            word.kinds, word.span, word.sense, word.product = 0, 1, -1, -1


@compiled
def _mark_brands(table: Array, rows: Array, brands: Tokens) -> None:
    """Treats each listing's own brand as a listed one, and marks any word that it holds."""
    for title in range(len(rows) - 1):
        words = table[rows[title] : rows[title + 1]]
        brand = brands.hashes[brands.rows[title] : brands.rows[title + 1]]
        for first in range(len(words) if len(brand) else 0):
            words[first].kinds |= OWN_BRAND * (words[first].written in brand[:10])
            matched, most = 0, min(len(brand), len(words) - first)
            while matched < most and words[first + matched].written == brand[matched]:
                matched += 1
            # Titles shorten "Best Price Mattress Inc.", so its first words are enough.
            if matched == len(brand) or matched > 1:
                for word in words[first : first + matched]:
                    word.kinds, word.span, word.sense, word.product = BRAND | OWN_BRAND, 0, -1, -1
                words[first].span = matched
