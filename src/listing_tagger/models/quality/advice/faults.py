"""The checks. Each notes what it finds, and an edit where one is safe."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import DIGIT, IGNORED, LETTER, Characters, Tokens
from listing_tagger.featurizers.title.glossary import (
    ACRONYM,
    ADJECTIVE,
    BRAND,
    BUNDLE,
    COLOUR,
    FUNCTION_WORD,
    GENDER,
    MATERIAL,
    NOUN,
    PROMOTION,
    UNIT,
)
from listing_tagger.featurizers.title.words import Words
from listing_tagger.models.quality.advice.layout import (
    BLANK,
    HYPHEN,
    OTHER_MARK,
    Layout,
    kind_at,
    past_markup,
)
from listing_tagger.models.quality.rules import LOST_CHARACTER
from listing_tagger.parts import Array

# In the order of rules.IssueCode.
REPEATED, SYNONYMS, NO_NOUN, MISSPELT, PROMOTIONAL, CAPITALS, SYMBOL = range(7)
KEEP, CUT, CAPITALISE, LOWER = range(4)

_ORDINARY = ADJECTIVE | COLOUR | GENDER | NOUN | PROMOTION | BUNDLE
_ATTRIBUTE = ADJECTIVE | COLOUR | MATERIAL | GENDER | ACRONYM
_NEVER_A_PRODUCT = ADJECTIVE | COLOUR | GENDER | BRAND | UNIT | FUNCTION_WORD | PROMOTION
_LOST = ord(LOST_CHARACTER)
_IS_VOWEL = np.isin(np.arange(128), [*b"aeiouy", 127])  # 127 stands for every other script.


class Findings(NamedTuple):
    """Room for rows of: title, fault, begin, end, subject and edit.

    One issue is made of the rows that share a title, a fault and a subject.
    """

    table: Array
    count: Array

    @classmethod
    def with_room(cls, rows: int) -> "Findings":
        return cls(np.empty((rows, 6), np.int32), np.zeros(1, np.int64))


@compiled
def _note(found: Findings, row: tuple[int, int, int, int, int, int]) -> None:
    for column in range(6):
        found.table[found.count[0], column] = row[column]
    found.count[0] += 1


@compiled
def mark_brands(words: Words, brands: Tokens) -> None:
    """Treats each listing's own brand as a listed one."""
    for title in range(len(words.rows) - 1):
        start, length = brands.rows[title], brands.rows[title + 1] - brands.rows[title]
        for first in range(words.rows[title], words.rows[title + 1] - length + 1):
            matched = 0
            while (
                matched < length and words.hashes[first + matched] == brands.hashes[start + matched]
            ):
                matched += 1
            for word in range(first, first + length if matched == length else first):
                words.kinds[word], words.lengths[word] = BRAND, length if word == first else 0


@compiled
def _is_countable(words: Words, word: int) -> bool:
    """Numbers, units, small words and the parts of a name may recur as often as they need."""
    if words.digits[word] or words.starts[word + 1] - words.starts[word] < 3:
        return False
    in_a_name = words.kinds[word] & BRAND and words.lengths[word] != 1
    return not (in_a_name or words.kinds[word] & (FUNCTION_WORD | UNIT))


@compiled
def _can_cut(words: Words, gaps: Array, word: int, earlier: int, first: int, end: int) -> bool:
    """Whether a title means the same without this second mention of an earlier word."""
    if word + 1 < end and (gaps[word + 1] & BLANK == 0 or words.digits[word + 1]):
        return False
    if words.lengths[word] > 1 or words.digits[word - 1] or words.kinds[word] & BRAND:
        return False
    if earlier == word - 1:
        return gaps[word] == BLANK and words.kinds[word] & (_ORDINARY | MATERIAL) > 0
    if not words.kinds[word] & NOUN or (word + 1 < end and words.kinds[word + 1] & FUNCTION_WORD):
        return False
    # "Leather" still describes the product once its noun is gone; "Work" or "Coffee" does not.
    is_synonym = words.senses[word] >= 0 and words.senses[word - 1] == words.senses[word]
    if not (is_synonym or words.kinds[word - 1] & _ATTRIBUTE):
        return False
    # In another clause, or in a set, it may be another product: "Table with Glass Table".
    for other in range(first, end):
        parts_clauses = words.kinds[other] & FUNCTION_WORD or gaps[other] & OTHER_MARK
        if words.kinds[other] & BUNDLE or (earlier < other <= word and parts_clauses):
            return False
    return gaps[word] == BLANK


@compiled
def find_repetition(
    found: Findings,
    words: Words,
    layout: Layout,
    repeats: Array,
    restatements: Array,
    max_repeats: int,
    max_synonyms: int,
) -> None:
    begins, ends, gaps, _ = layout
    stems = words.stems
    for title in range(len(words.rows) - 1):
        first, end = words.rows[title], words.rows[title + 1]
        most = 0
        for word in range(first, end):
            most = max(most, restatements[word])
        for word in range(first, end if most else first):
            if repeats[word] > 0:
                continue
            mentions, synonyms, stutters = 0, 0, False
            for other in range(word, end):
                synonyms += words.senses[other] == words.senses[word] and repeats[other] == 0
                if stems[other] == stems[word] and _is_countable(words, other):
                    mentions += 1
                    # "Bora Bora" and "Pom Pom" are names; "Mouse Mouse" is a slip.
                    if other > word and stems[other - 1] == stems[word] and gaps[other] == BLANK:
                        stutters |= words.kinds[other] & words.kinds[other - 1] & NOUN > 0
            if mentions > max_repeats or (stutters and mentions > 1):
                earlier = -1
                for other in range(word, end):
                    if stems[other] == stems[word] and _is_countable(words, other):
                        cut = earlier >= 0 and _can_cut(words, gaps, other, earlier, first, end)
                        edit = CUT if cut else KEEP
                        _note(found, (title, REPEATED, begins[other], ends[other], word, edit))
                        earlier = other
            names_a_product = words.kinds[word] & NOUN and words.senses[word] >= 0
            if names_a_product and restatements[word] == 0 and synonyms > max_synonyms:
                for other in range(word, end):
                    if words.senses[other] == words.senses[word] and repeats[other] == 0:
                        _note(found, (title, SYNONYMS, begins[other], ends[other], word, KEEP))


@compiled
def _check_promotion(found: Findings, words: Words, layout: Layout, title: int, word: int) -> None:
    begins, ends, gaps, _ = layout
    stop, is_free = word + words.lengths[word], True
    for part in range(word + 1, stop):
        lacks_percent = words.digits[part - 1] and not gaps[part] & HYPHEN
        if gaps[part] & OTHER_MARK or words.kinds[part] & BRAND or lacks_percent:
            return
        is_free &= words.digits[part - 1] == 0
    # Cutting the phrase must not break a compound, or strand a "with" beside it.
    for neighbour, gap in ((word - 1, word), (stop, stop)):
        if words.rows[title] <= neighbour < words.rows[title + 1]:
            is_free &= gaps[gap] & BLANK > 0
            is_free &= gaps[gap] != BLANK or words.kinds[neighbour] & FUNCTION_WORD == 0
    _note(found, (title, PROMOTIONAL, begins[word], ends[stop - 1], word, CUT if is_free else KEEP))


@compiled
def find_wording(found: Findings, words: Words, layout: Layout) -> None:
    """Misspellings, promotional phrases, and titles that name no product."""
    begins, ends, _, _ = layout
    for title in range(len(words.rows) - 1):
        first, end = words.rows[title], words.rows[title + 1]
        could_name_a_product = False
        for word in range(first, end):
            kinds, length = words.kinds[word], words.starts[word + 1] - words.starts[word]
            is_code = 3 * words.digits[word] >= length or (words.digits[word] and length < 8)
            could_name_a_product |= kinds & NOUN or not (is_code or kinds & _NEVER_A_PRODUCT)
            # A title's first word is most often a brand, and brands are misspelt on purpose.
            if words.repairs[word] >= 0 and word > first and not kinds & BRAND:
                subject = np.int64(words.repairs[word])
                _note(found, (title, MISSPELT, begins[word], ends[word], subject, KEEP))
            if kinds & PROMOTION and words.lengths[word]:
                _check_promotion(found, words, layout, title, word)
        if not could_name_a_product:
            _note(found, (title, NO_NOUN, 0, 0, 0, KEEP))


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
    if kinds & (_ORDINARY | FUNCTION_WORD):
        return True
    for at in range(start + 1, stop - (stop - start < 4)):
        if _IS_VOWEL[min(words.letters[at], 127)]:
            return True
    return False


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
        before, is_ordinary = found.count[0], False
        for word in range(first, end):
            if _is_shouted(words, layout, word, first, end):
                is_ordinary |= words.kinds[word] & _ORDINARY > 0
                edit = LOWER if word > first and words.kinds[word] & FUNCTION_WORD else CAPITALISE
                _note(found, (title, CAPITALS, layout.begins[word], layout.ends[word], 0, edit))
        # One or two unknown words in capitals are more likely a brand and a model.
        if found.count[0] - before < (2 if is_ordinary else 3):
            found.count[0] = before


@compiled
def find_symbols(
    found: Findings, titles: Characters, words: Words, layout: Layout, banned: Array, kinds: Array
) -> None:
    points, last = titles.points, len(banned) - 1
    for title in range(len(titles.rows) - 1):
        start, end = titles.rows[title], titles.rows[title + 1]
        at = start
        while at < end:
            begin = at
            at = max(at + 1, past_markup(points, at, end, kinds))
            if at > begin + 1 or not banned[min(points[begin], last)]:
                continue
            while at < end and (
                banned[min(points[at], last)] or kind_at(points, at, kinds) == IGNORED
            ):
                at += 1
            left = kind_at(points, begin - 1, kinds) if begin > start else 0
            right = kind_at(points, at, kinds) if at < end else 0
            # Inside a word or beside a number, a symbol carries meaning: "AB_1", "$25", "5★".
            is_free = DIGIT not in (left, right) and min(left, right) < LETTER
            is_free &= points[begin] != _LOST
            in_a_name = False
            for word in range(words.rows[title], words.rows[title + 1]):
                if layout.ends[word] == begin and words.kinds[word] & BRAND:
                    in_a_name = at == begin + 1
                # "I ♥ NY"
                is_free &= not (
                    layout.ends[word] == begin - 1 and words.kinds[word] & FUNCTION_WORD
                )
            if not in_a_name:
                _note(found, (title, SYMBOL, begin, at, 0, CUT if is_free else KEEP))
