"""Finds shouting and banned symbols."""

import numpy as np

from listing_tagger.advice.findings import (
    CAPITALISE,
    CAPITALS,
    CUT,
    KEEP,
    LOWER,
    ORDINARY,
    SYMBOL,
    Findings,
    note,
)
from listing_tagger.advice.layout import (
    BLANK,
    MARKUP_OPENERS,
    Layout,
    kind_at,
    past_markup,
)
from listing_tagger.advice.rules import LOST_CHARACTER, PICTOGRAPHS
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import DIGIT, IGNORED, Characters
from listing_tagger.featurizers.title.glossary import (
    ACRONYM,
    BRAND,
    FUNCTION_WORD,
    PROMOTION,
    UNIT,
)
from listing_tagger.featurizers.title.words import Words
from listing_tagger.parts import Array

_IS_VOWEL = np.isin(np.arange(128), [*b"aeiouy", 127])  # 127 stands for every other script.
_BANG, _LOST, _FIRST_PICTOGRAPH = ord("!"), ord(LOST_CHARACTER), PICTOGRAPHS[0][0]


@compiled
def find_capitals(found: Findings, words: Words, layout: Layout, max_share: float) -> None:
    for title in range(len(words.rows) - 1):
        first, end = words.rows[title], words.rows[title + 1]
        capitals = letters = 0
        for word in range(first, end):
            if words.digits[word] == 0:
                capitals += layout.capitals[word]
                letters += words.starts[word + 1] - words.starts[word]
        if capitals <= max_share * letters:
            continue
        before, is_ordinary = found.size[0], False
        for word in range(first, end):
            if _is_shouted(words, layout, word, first, end):
                is_ordinary |= words.kinds[word] & ORDINARY > 0
                edit = LOWER if word > first and words.kinds[word] & FUNCTION_WORD else CAPITALISE
                note(found, (title, CAPITALS, layout.begins[word], layout.ends[word], 0, edit))
        # One or two unknown words in capitals are more likely a brand and a model.
        if found.size[0] - before < (2 if is_ordinary else 3):
            found.size[0] = before


@compiled
def _is_shouted(words: Words, layout: Layout, word: int, first: int, end: int) -> bool:
    """Whether a word is in capitals without being a brand, an acronym or part of a code."""
    start, stop, kinds = words.starts[word], words.starts[word + 1], words.kinds[word]
    if layout.capitals[word] < max(stop - start, 2) or kinds & (BRAND | ACRONYM):
        return False
    if kinds & UNIT and stop - start < 4:
        return False
    for step in (-1, 1):
        other = word + step
        while first <= other < end and not layout.gaps[max(other, other - step)] & BLANK:
            if words.digits[other]:
                return False
            other += step
    if kinds & (ORDINARY | FUNCTION_WORD):
        return True
    for at in range(start + 1, stop - (stop - start < 4)):
        if _IS_VOWEL[min(words.letters[at], 127)]:
            return True
    return False


@compiled
def find_symbols(
    found: Findings, titles: Characters, words: Words, layout: Layout, banned: Array, kinds: Array
) -> None:
    points, last = titles.points, len(banned) - 1
    for title in range(len(titles.rows) - 1):
        start, end = titles.rows[title], titles.rows[title + 1]
        at = start
        while at < end:
            begin, at = at, at + 1
            if points[begin] in MARKUP_OPENERS:
                at = max(at, past_markup(points, begin, end, kinds))
            if at > begin + 1 or not banned[min(points[begin], last)]:
                continue
            is_ornament = _is_ornament(points[begin])
            while at < end:
                if banned[min(points[at], last)]:
                    is_ornament &= _is_ornament(points[at])
                elif kind_at(points, at, kinds) != IGNORED:
                    break
                at += 1

            touches_left = touches_right = in_a_name = carries_meaning = False
            for word in range(words.rows[title], words.rows[title + 1]):
                word_kinds = words.kinds[word]
                if layout.ends[word] == begin:
                    touches_left, is_single = True, at == begin + 1
                    in_a_name = is_single and points[begin] < 128 and word_kinds & BRAND > 0
                    # One mark after a word may be all that parts two sentences.
                    is_between = word + 1 < words.rows[title + 1] and not word_kinds & PROMOTION
                    carries_meaning |= is_single and is_between and points[begin] == _BANG
                touches_right |= layout.begins[word] == at
                carries_meaning |= layout.ends[word] == begin - 1 and word_kinds & FUNCTION_WORD > 0
            # The symbol is part of what "I ♥ NY", "P!nk" and "5★" say.
            carries_meaning |= touches_left and touches_right
            carries_meaning |= (
                touches_left
                and kind_at(points, begin - 1, kinds) == DIGIT
                and points[begin] != _BANG
            )
            if not in_a_name:
                edit = CUT if is_ornament and not carries_meaning else KEEP
                note(found, (title, SYMBOL, begin, at, 0, edit))


@compiled
def _is_ornament(point: int) -> bool:
    """Other symbols may say something: "$" a price, and "?" that a character was lost."""
    return point == _BANG or (point >= _FIRST_PICTOGRAPH and point != _LOST)
