"""Finds repeated words and piles of synonyms, and the words behind a low score."""

from typing import Any

import numpy as np

from listing_tagger.advice.findings import (
    ALIKE,
    DETAILS,
    FILLING,
    PRODUCTS,
    REPEATED,
    SAID_AGAIN,
    SYNONYMS,
    UNCLEAR,
    WORDY,
    note,
)
from listing_tagger.advice.lists import FILLER
from listing_tagger.advice.reading import EDGE, GLUED, SPACED, Reading
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.title.glossary import (
    BRAND,
    COLOUR,
    FUNCTION_WORD,
    GENDER,
    NOUN,
    PROMOTION,
    UNIT,
)
from listing_tagger.featurizers.title.usage import LOWERS_CLARITY, LOWERS_CONCISENESS
from listing_tagger.parts import Array

_KANA, _HAN, _HANGUL = 0x3040, 0x3400, 0xAC00
_ROOT = 4


@compiled
def find_repetition(
    found: Array, table: Array, rows: Array, max_repeats: int, max_synonyms: int
) -> None:
    for title in range(len(rows) - 1):
        words = table[rows[title] : rows[title + 1]]
        has_repeats, listed_nouns = False, 0
        for word in words:
            has_repeats |= word.repeats > 0
            listed_nouns += word.sense >= 0 and word.kinds & NOUN > 0
        if has_repeats:
            _note_repeats(found, title, words, REPEATED, max_repeats)
        for first in range(len(words) if listed_nouns > max_synonyms else 0):
            sense, mentions, is_first = words[first].sense, 0, True
            if sense >= 0 and words[first].kinds & NOUN:
                for at in range(len(words)):
                    is_first &= at >= first or words[at].sense != sense
                    mentions += words[at].sense == sense and words[at].repeats == 0
            for at in range(first, len(words) if is_first and mentions > max_synonyms else 0):
                if words[at].sense == sense and words[at].repeats == 0:
                    note(found, title, SYNONYMS, first, words[at].begin, _phrase_end(words, at))


@compiled
def find_evidence(
    found: Array, reading: Reading, is_wordy: Array, is_unclear: Array, implies: Array
) -> None:
    """Names the words that the scores' features count against a title."""
    table, rows, points = reading.words, reading.rows, reading.text.points
    marks = np.zeros(len(table), np.int64)
    for title in np.flatnonzero(is_wordy | is_unclear):
        words, marked = table[rows[title] : rows[title + 1]], marks[rows[title] : rows[title + 1]]
        _mark_alike(words, marked, points, implies)
        products = unrelated = 0
        for at in range(len(words)):
            products += _is_product(words[at])
            unrelated += _is_product(words[at]) and not marked[at]
        for fault in (WORDY, UNCLEAR):
            if not (is_wordy[title] if fault == WORDY else is_unclear[title]):
                continue
            before = found[0, 0]
            if fault == WORDY:
                _note_repeats(found, title, words, fault, 1)
            is_piled = products > 1 if fault == UNCLEAR else unrelated > 2 and not is_unclear[title]
            listed = FILLER | PROMOTION if fault == WORDY else 0
            learned = LOWERS_CONCISENESS if fault == WORDY else LOWERS_CLARITY
            for at in range(len(words)):
                word, end = words[at], _phrase_end(words, at)
                if word.span and marked[at] and fault == WORDY:
                    note(found, title, fault, ALIKE, word.begin, end)
                elif _is_product(word) and is_piled:
                    note(found, title, fault, PRODUCTS, word.begin, end)
                elif _is_detail(word) and (word.kinds & listed or word.traits & learned):
                    note(found, title, fault, FILLING, word.begin, end)
            if found[0, 0] == before:
                _note_details(found, title, words, fault)


@compiled
def _mark_alike(words: Array, marked: Array, points: Array, implies: Array) -> None:
    for at in range(len(words)):
        word = words[at]
        is_listed = word.sense >= 0 or word.product >= 0
        for earlier in range(0 if word.repeats else at):
            other = words[earlier]
            is_alike = is_listed and _are_alike(other, word, implies)
            if other.initial == word.initial and not is_alike:
                is_alike = _share_a_root(other, word, points)
            if is_alike and other.repeats == 0:
                marked[at] = marked[earlier] = 1


@compiled
def _note_details(found: Array, title: int, words: Array, fault: int) -> None:
    """With no other evidence, it is the number of describing words that counts."""
    before = found[0, 0]
    for at in range(1, len(words)):
        if _is_detail(words[at]) and not words[at].is_unspaced:
            note(found, title, fault, DETAILS, words[at].begin, _phrase_end(words, at))
    if found[0, 0] == before and len(words):
        note(found, title, fault, DETAILS, words[0].begin, words[-1].end)


@compiled
def _is_stutter(words: Array, at: int) -> bool:
    """Whether a product's name is typed twice by a slip, unlike "Pom Pom" or "'Pen Pen'"."""
    word, before = words[at], words[max(at - 1, 0)]
    is_twice = at > 0 and word.written == before.written and word.span == before.span == 1
    return (
        is_twice and word.kinds & NOUN > 0 and word.left == SPACED and before.left in (SPACED, EDGE)
    )


@compiled
def _note_repeats(found: Array, title: int, words: Array, fault: int, most: int) -> None:
    """For REPEATED, notes every mention of a word that comes too often; for WORDY, the first."""
    first = 0
    while first < len(words):
        length, mentions, stutters = 1, 0, False
        if words[first].repeats == 0 and words[first].is_unspaced:
            length, mentions = _repeated_run(words, first, most)
        elif words[first].repeats == 0 and _is_countable(words[first]):
            for at in range(first, len(words)):
                if words[at].stem == words[first].stem and _is_countable(words[at]):
                    mentions += 1
                    stutters |= at > first and _is_stutter(words, at)
        if fault == WORDY and mentions > most:
            note(found, title, fault, SAID_AGAIN, words[first].begin, words[first + length - 1].end)
        elif stutters or mentions > most:
            for at in range(first, len(words)):
                if _runs_match(words, first, at, length) and _is_countable(words[at]):
                    note(found, title, fault, first, words[at].begin, words[at + length - 1].end)
        first += length


@compiled
def _repeated_run(words: Array, first: int, most: int) -> tuple[int, int]:
    """The longest run of character pairs from `first` that comes too often, and how often."""
    length = mentions = 0
    while first + length < len(words) and words[first + length].is_unspaced:
        count, at = 0, first
        while at < len(words) and (length == 0 or words[first + length].left == GLUED):
            is_match = _runs_match(words, first, at, length + 1)
            count, at = count + is_match, at + 1 + is_match * length
        if count <= most:
            break
        length, mentions = length + 1, count
    # Two ideographs make a word, but the letters of kana or Thai often recur by chance.
    initial = words[first].initial
    shortest = 1 if initial >= _HAN else 2 if initial >= _KANA else 3
    return (length, mentions) if length >= shortest and words[first].letters > 1 else (1, 0)


@compiled
def _runs_match(words: Array, first: int, other: int, length: int) -> bool:
    matched, most = 0, min(length, len(words) - other)
    while matched < most and words[first + matched].stem == words[other + matched].stem:
        matched += 1
    return matched == length


@compiled
def _is_countable(word: Any) -> bool:
    """Numbers, units, small words and the parts of a name may recur as often as they need."""
    if word.digits or word.letters < (2 if word.is_unspaced or word.initial >= _HANGUL else 3):
        return False
    in_a_name = word.kinds & BRAND and word.span != 1
    return not (in_a_name or word.kinds & (FUNCTION_WORD | UNIT))


@compiled
def _is_product(word: Any) -> bool:
    return word.kinds & NOUN > 0 and word.span > 0 and word.repeats == 0


@compiled
def _is_detail(word: Any) -> bool:
    is_needed = word.kinds & (NOUN | BRAND | COLOUR | GENDER) > 0 or word.digits > 0
    is_small = word.kinds & (FUNCTION_WORD | UNIT) > 0
    return word.span > 0 and word.repeats == 0 and not (is_needed or is_small)


@compiled
def _are_alike(one: Any, other: Any, implies: Array) -> bool:
    if one.sense >= 0 and one.sense == other.sense:
        return True
    are_products = one.product >= 0 and other.product >= 0
    return (
        are_products and implies[one.product, other.product] | implies[other.product, one.product]
    )


@compiled
def _share_a_root(one: Any, other: Any, points: Array) -> bool:
    """As "Curling" and "Curler" do, in any language: most of the shorter word opens both."""
    shared, most = 0, min(one.end - one.begin, other.end - other.begin)
    while (
        shared < most and points[one.begin + shared] | 0x20 == points[other.begin + shared] | 0x20
    ):
        shared += 1
    are_words = one.digits == other.digits == one.repeats == 0
    return are_words and shared >= _ROOT and 3 * shared >= 2 * most


@compiled
def _phrase_end(words: Array, first: int) -> int:
    return words[first + max(words[first].span, 1) - 1].end
