"""Where each word stands in a title as its seller typed it, and what stands between words.

`tokenize` reads normalised text, in which "m²" is "m2", so its words cannot be cut from a title.
"""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import (
    DIGIT,
    HASH_SEED,
    IGNORED,
    LETTER,
    SPACE,
    Characters,
    Tokens,
    character_tables,
    markup_end,
    mix,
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
    tokens, layout = _scan(*titles, *character_tables())
    return Tokens(*tokens), Layout(*layout)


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
def _scan(points: Array, bounds: Array, kinds: Array, lower: Array) -> tuple[tuple, tuple]:
    most = len(points) + 1
    letters, hashes = np.empty(most, np.uint32), np.empty(most, np.uint64)
    starts, begins, ends = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
    )
    gaps, capitals = np.empty(most, np.int32), np.empty(most, np.int32)
    rows = np.zeros(len(bounds), np.int64)
    starts[0] = size = count = 0
    for title in range(len(bounds) - 1):
        at, end, gap = bounds[title], bounds[title + 1], BLANK
        while at < end:
            kind = kind_at(points, at, kinds)
            if kind == SPACE:
                gap |= BLANK
                at += 1
            elif kind < LETTER:
                gap |= _GAP_BITS[min(points[at], 127)]
                at = max(at + 1, past_markup(points, at, end, kinds))
            else:
                state, capital_count, begins[count] = HASH_SEED, 0, at
                while at < end and kind_at(points, at, kinds) >= IGNORED:
                    if kind_at(points, at, kinds) != IGNORED:
                        letter = lower[points[at]] if points[at] < len(lower) else points[at]
                        letters[size], state, ends[count] = letter, mix(state, letter), at + 1
                        capital_count += letter != points[at]
                        size += 1
                    at += 1
                hashes[count], gaps[count], capitals[count] = state, gap, capital_count
                count += 1
                starts[count], at, gap = size, ends[count - 1], 0
        rows[title + 1] = count
    tokens = letters[:size], starts[: count + 1], hashes[:count], rows
    return tokens, (begins[:count], ends[:count], gaps[:count], capitals[:count])
