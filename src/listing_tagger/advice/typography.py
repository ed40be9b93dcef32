"""Finds shouting and banned symbols, and mends them where that is safe."""

from collections.abc import Callable, Iterable

import numpy as np

from listing_tagger.advice.findings import CAPITALS, SYMBOL, note
from listing_tagger.advice.lists import DEPENDENT, OWN_BRAND
from listing_tagger.advice.mending import erase
from listing_tagger.advice.reading import JOINED, ORNAMENTS, kind_at
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import DIGIT, IGNORED, LETTER, Characters
from listing_tagger.featurizers.title.glossary import (
    ACRONYM,
    BRAND,
    FUNCTION_WORD,
    PROMOTION,
    UNIT,
)
from listing_tagger.parts import Array

_IS_VOWEL = np.isin(np.arange(128), [*b"AEIOUY", 127])  # 127 stands for every other script.
_BANG, _CARET = b"!^"
_DECORATIONS = np.array(list(map(ord, "!" + ORNAMENTS)), np.uint32)


@compiled
def find_capitals(found: Array, table: Array, rows: Array, points: Array, most: float) -> None:
    for title in range(len(rows) - 1):
        words, capitals, letters = table[rows[title] : rows[title + 1]], 0, 0
        for word in words:
            capitals += word.capitals * (word.digits == 0)
            letters += word.letters * (word.digits == 0)
        for at in range(len(words) if capitals > most * letters else 0):
            if _is_shouted(words, at, points):
                note(found, title, CAPITALS, 0, words[at].begin, words[at].end)


def shouted(words: Iterable[str], spell: Callable[[str], str | None]) -> tuple[str, ...]:
    """Those of a title's words in capitals that are not usually so, if they amount to shouting."""
    loud = tuple(word for word in words if spell(word) != word)
    # One or two unknown words in capitals are more likely a brand and a model.
    return loud if len(loud) >= (2 if any(map(spell, loud)) else 3) else ()


def recased(title: str, spans: list[tuple[int, int]], spell: Callable[[str], str | None]) -> str:
    """The title with these words in their usual case, or as it was if some case is unknown."""
    result = title
    for begin, end in spans if shouted((title[a:b] for a, b in spans), spell) else ():
        word, is_first = title[begin:end], not any(map(str.isalnum, title[:begin]))
        if usual := spell(word):
            usual = word[0] + usual[1:] if is_first and usual.islower() else usual
            result = result[:begin] + usual + result[end:]
        # An unknown first word is most often a brand. Any other would leave the job half done.
        elif not (is_first and title.isascii()):
            return title
    return result


@compiled
def _is_shouted(words: Array, at: int, points: Array) -> bool:
    """Whether a word is in capitals without being a brand, an acronym or part of a code."""
    word = words[at]
    if word.capitals < max(word.letters, 2) or word.kinds & (BRAND | OWN_BRAND | ACRONYM):
        return False
    if word.kinds & UNIT and word.letters < 4:
        return False
    first = last = at
    while words[first].left < JOINED:
        first -= 1
    while words[last].right < JOINED:
        last += 1
    has_digits = has_vowel = False
    for part in words[first : last + 1]:
        has_digits |= part.digits > 0
    for point in points[word.begin : word.end]:
        has_vowel |= bool(_IS_VOWEL[min(point, 127)])
    return has_vowel and not has_digits


@compiled
def find_symbols(
    found: Array,
    draft: Array,
    table: Array,
    rows: Array,
    text: Characters,
    banned: Array,
    kinds: Array,
) -> None:
    points, last = text.points, len(banned) - 1
    for title in range(len(rows) - 1):
        at, end = text.rows[title], text.rows[title + 1]
        while at < end:
            begin, at = at, at + 1
            if not banned[np.uint64(min(points[np.uint64(begin)], last))]:
                continue
            while at < end and (
                banned[min(points[at], last)] or kind_at(points, at, kinds) == IGNORED
            ):
                at += 1
            words, before = table[rows[title] : rows[title + 1]], 0
            while before < len(words) and words[before].begin < begin:
                before += 1
            # One mark may belong to the word that it touches: "Yahoo!", "10^9", "m^2".
            if at == begin + 1 and before and words[before - 1].end == begin:
                is_power = at < end and kind_at(points, at, kinds) in (DIGIT, LETTER)
                is_power &= points[begin] == _CARET and words[before - 1].letters < 4
                is_power |= points[begin] == _CARET and words[before - 1].digits > 0
                if is_power or (points[begin] < 128 and words[before - 1].kinds & BRAND):
                    continue
            note(found, title, SYMBOL, 0, begin, at)
            if _only_decorates(points[begin:at], words, before):
                erase(draft, begin, at, True)


@compiled
def _only_decorates(symbols: Array, words: Array, before: int) -> bool:
    """Between words a symbol may stand for one, as in "I ♥ NY", so only the outer ones can go."""
    for symbol in symbols:
        if symbol not in _DECORATIONS:
            return False
    if len(words) < 2 or 0 < before < len(words):
        return False
    neighbour = words[-1] if before else words[0]
    if neighbour.kinds & PROMOTION:
        return not words[0].kinds & words[-1].kinds & PROMOTION
    if symbols[0] == _BANG:
        return len(symbols) > 1
    return not neighbour.kinds & (FUNCTION_WORD | DEPENDENT) and (
        neighbour.digits < neighbour.letters
    )
