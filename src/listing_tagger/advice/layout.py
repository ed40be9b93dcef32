"""Where each word stands in a title as its seller typed it, and what stands between words.

The models read normalised text, in which "m²" is "m2", so their words cannot be cut from a title.
"""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import (
    DIGIT,
    LETTER,
    SPACE,
    Characters,
    Tokens,
    character_tables,
    locate,
    markup_end,
)
from listing_tagger.parts import Array

# Bits for what precedes a word. Brackets, commas and the start of a title count as blanks too.
BLANK, HYPHEN, OTHER_MARK = 1, 2, 4

_GAP_BITS = np.full(128, OTHER_MARK, np.int32)
_GAP_BITS[list(b"-%")] = HYPHEN
_GAP_BITS[list(b"()[],;|!")] = BLANK | OTHER_MARK
_GAP_BITS[127] = BLANK | OTHER_MARK  # It stands for every mark past ASCII.
_AMPERSAND, _SEMICOLON, _HASH, _OPEN = b"&;#<"
MARKUP_OPENERS = _OPEN, _AMPERSAND
_LONGEST_ENTITY = 10


class Layout(NamedTuple):
    """For each word of a batch."""

    begins: Array
    ends: Array
    """Offsets into the batch's code points."""
    gaps: Array
    """The bits for what lies between it and the word before."""
    capitals: Array
    """How many of its letters are capitals."""


def lay_out(titles: Characters) -> tuple[Tokens, Layout]:
    tokens, offsets = locate(titles)
    return tokens, Layout(*_lay_out(titles.points, tokens, offsets, character_tables()[0]))


@compiled
def kind_at(points: Array, at: int, kinds: Array) -> int:
    return kinds[points[at]] if points[at] < len(kinds) else LETTER


@compiled
def past_markup(points: Array, at: int, end: int, kinds: Array) -> int:
    """Where the tag or entity that opens at `at` ends, or `at` itself."""
    if points[at] == _OPEN:
        return markup_end(points, at, end)
    if points[at] == _AMPERSAND:
        for close in range(at + 1, min(end, at + _LONGEST_ENTITY)):
            if points[close] == _SEMICOLON:
                return close + 1
            if points[close] != _HASH and kind_at(points, close, kinds) not in (LETTER, DIGIT):
                break
    return at


@compiled
def _lay_out(points: Array, tokens: Tokens, offsets: Array, kinds: Array) -> tuple:
    begins, ends = offsets[tokens.starts[:-1]], offsets[tokens.starts[1:] - 1] + 1
    gaps, capitals = np.zeros((2, len(begins)), np.int32)
    for title in range(len(tokens.rows) - 1):
        for word in range(tokens.rows[title], tokens.rows[title + 1]):
            is_first = word == tokens.rows[title]
            gaps[word] = BLANK * is_first
            for at in range(begins[word] if is_first else ends[word - 1], begins[word]):
                is_blank = kind_at(points, at, kinds) == SPACE
                gaps[word] |= BLANK if is_blank else _GAP_BITS[min(points[at], 127)]
            for at in range(tokens.starts[word], tokens.starts[word + 1]):
                capitals[word] += tokens.letters[at] != points[offsets[at]]
    return begins, ends, gaps, capitals
