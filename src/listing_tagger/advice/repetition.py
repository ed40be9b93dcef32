"""Finds repeated words and piles of synonyms."""

import numpy as np

from listing_tagger.advice.findings import (
    CUT,
    KEEP,
    ORDINARY,
    REPEATED,
    SYNONYMS,
    Findings,
    note,
)
from listing_tagger.advice.layout import (
    BLANK,
    OTHER_MARK,
    Layout,
)
from listing_tagger.featurizers.compiled import compiled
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
    UNIT,
)
from listing_tagger.featurizers.title.words import Words
from listing_tagger.featurizers.vocabulary import first_slot
from listing_tagger.parts import Array

_ATTRIBUTE = ADJECTIVE | COLOUR | MATERIAL | GENDER | ACRONYM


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
    stems, senses = words.stems, words.senses
    for title in range(len(words.rows) - 1):
        end = words.rows[title + 1]
        # A bit for each stem and sense that comes again, so that most words need no search.
        recurring = 0
        for word in range(words.rows[title], end):
            recurring |= _bits(stems[word], senses[word]) * (restatements[word] > 0)
        for word in range(words.rows[title], end if recurring else 0):
            if repeats[word] > 0 or not _bits(stems[word], senses[word]) & recurring:
                continue
            mentions = synonyms = 0
            for other in range(word, end):
                mentions += stems[other] == stems[word]
                synonyms += (senses[other] == senses[word]) & (repeats[other] == 0)
            if mentions > 1 and _is_overused(words, gaps, word, end, max_repeats):
                _note_mentions(found, words, layout, title, word)
            opens_a_sense = senses[word] >= 0 and restatements[word] == 0
            if opens_a_sense and synonyms > max_synonyms and words.kinds[word] & NOUN:
                for other in range(word, end):
                    if senses[other] == senses[word] and repeats[other] == 0:
                        note(found, (title, SYNONYMS, begins[other], ends[other], word, KEEP))


@compiled
def _bits(stem: np.uint64, sense: int) -> int:
    return 1 << first_slot(stem, 32) | (sense >= 0) << (32 + sense % 31)


@compiled
def _is_overused(words: Words, gaps: Array, word: int, end: int, max_repeats: int) -> bool:
    mentions, latest, stutters = 0, -2, False
    for other in range(word, end):
        if words.stems[other] == words.stems[word] and _is_countable(words, other):
            # "Mouse Mouse" is a slip, but "Pom Pom" is a name, as is "'Pen Pen'" in quotes.
            if latest == other - 1 and gaps[other] == gaps[latest] == BLANK:
                stutters |= words.kinds[other] & NOUN > 0
            mentions, latest = mentions + 1, other
    return stutters or mentions > max_repeats


@compiled
def _note_mentions(found: Findings, words: Words, layout: Layout, title: int, word: int) -> None:
    first, end, earlier = words.rows[title], words.rows[title + 1], -1
    for other in range(word, end):
        if words.stems[other] == words.stems[word] and _is_countable(words, other):
            is_spare = earlier >= 0 and _is_spare(words, layout.gaps, other, earlier, first, end)
            edit = CUT if is_spare else KEEP
            note(found, (title, REPEATED, layout.begins[other], layout.ends[other], word, edit))
            earlier = other


@compiled
def _length(words: Words, word: int) -> int:
    return words.starts[word + 1] - words.starts[word]


@compiled
def _is_countable(words: Words, word: int) -> bool:
    """Numbers, units, small words and the parts of a name may recur as often as they need."""
    if words.digits[word] or _length(words, word) < 3:
        return False
    in_a_name = words.kinds[word] & BRAND and words.lengths[word] != 1
    return not (in_a_name or words.kinds[word] & (FUNCTION_WORD | UNIT))


@compiled
def _is_spare(words: Words, gaps: Array, word: int, earlier: int, first: int, end: int) -> bool:
    """Whether a title means the same without this further mention of an earlier word."""
    kinds, digits = words.kinds, words.digits
    is_last = word + 1 == end
    if gaps[word] != BLANK or not (is_last or gaps[word + 1] & BLANK):
        return False
    if digits[word - 1] or (not is_last and digits[word + 1]):
        return False
    if words.lengths[word] > 1 or not kinds[word] & ORDINARY or kinds[word] & BRAND:
        return False
    # Of "Mic Microphone" or "Speakr Speaker", the second is the one to keep.
    extra_letters = _length(words, word) - _length(words, earlier)
    if words.repairs[earlier] >= 0 or extra_letters > 2:
        return False
    if earlier == word - 1:
        return gaps[earlier] == BLANK
    # "Leather" still describes the product once its noun is gone, but "Work" does not, and
    # a "Steamer Basket" is not a "Basket".
    if is_last or gaps[word + 1] != BLANK:
        is_covered = word - earlier == 2
    else:
        is_covered = _stands_alone(words, word + 1, word)
    if not (kinds[word] & NOUN and is_covered and _stands_alone(words, word - 1, word)):
        return False
    # In another clause, or in a set, it may be another product: "Table with Glass Table".
    for other in range(first, end):
        parts_clauses = kinds[other] & FUNCTION_WORD or gaps[other] & OTHER_MARK
        if kinds[other] & BUNDLE or (earlier < other <= word and parts_clauses):
            return False
    return True


@compiled
def _stands_alone(words: Words, neighbour: int, noun: int) -> bool:
    is_synonym = words.senses[noun] >= 0 and words.senses[neighbour] == words.senses[noun]
    is_same = words.stems[neighbour] == words.stems[noun]
    return is_same or is_synonym or words.kinds[neighbour] & _ATTRIBUTE > 0
