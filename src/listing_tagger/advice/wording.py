"""Finds misspellings, promotion and banned words, and what a title leaves unsaid."""

import numpy as np

from listing_tagger.advice.findings import BANNED, MISSPELT, NO_NOUN, PROMOTIONAL, note
from listing_tagger.advice.lists import ATTRIBUTE, FOREIGN, MAYBE_COLOUR, OWN_BRAND
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.title.glossary import (
    ADJECTIVE,
    BRAND,
    COLOUR,
    FUNCTION_WORD,
    GENDER,
    MATERIAL,
    NOUN,
    PROMOTION,
    UNIT,
)
from listing_tagger.featurizers.title.usage import COMMON, ENGLISH, NAME
from listing_tagger.parts import Array

# In the order of usage.ATTRIBUTES.
HAS_BRAND, HAS_SIZE, HAS_COLOUR, HAS_MATERIAL = 1, 2, 4, 8

_NEVER_A_PRODUCT = ADJECTIVE | COLOUR | GENDER | BRAND | UNIT | FUNCTION_WORD | PROMOTION


@compiled
def find_wording(found: Array, table: Array, rows: Array, checks_spelling: bool) -> None:
    for title in range(len(rows) - 1):
        words, could_name_a_product = table[rows[title] : rows[title + 1]], False
        for at in range(len(words)):
            word = words[at]
            is_code = 3 * word.digits >= word.letters or (word.digits and word.letters < 8)
            could_name_a_product |= word.kinds & NOUN or not (
                is_code or word.kinds & _NEVER_A_PRODUCT
            )
            # A title's first word is most often a brand, and brands are misspelt on purpose.
            is_slip = word.repair >= 0 and at > 0 and not word.kinds & BRAND
            if is_slip and checks_spelling and is_english(words):
                note(found, title, MISSPELT, word.repair, word.begin, word.end)
            if word.kinds & PROMOTION and word.span and words[at + word.span - 1].kinds & PROMOTION:
                note(found, title, PROMOTIONAL, 0, word.begin, words[at + word.span - 1].end)
        if not could_name_a_product:
            note(found, title, NO_NOUN, 0, 0, 0)


@compiled
def find_banned(found: Array, table: Array, rows: Array, lengths: Array) -> None:
    """`lengths` holds the words of each banned phrase, at its first word."""
    for at in np.flatnonzero(lengths):
        title = np.searchsorted(rows, at, "right") - 1
        note(found, title, BANNED, 0, table[at].begin, table[at + lengths[at] - 1].end)


@compiled
def attributes_given(table: Array, rows: Array) -> tuple[Array, Array]:
    """For each title, the bits of the attributes that it surely gives, and that it may give."""
    surely, possibly = np.zeros((2, len(rows) - 1), np.uint8)
    for title in range(len(rows) - 1):
        kinds, has_number, has_size, has_name = 0, False, False, False
        for word in table[rows[title] : rows[title + 1]]:
            kinds |= word.kinds
            has_size |= word.kinds & UNIT > 0 and (has_number or word.letters > 1)
            # A number with a short tail, as in "250ml".
            has_size |= word.initial <= ord("9") and 0 < word.letters - word.digits < 4
            has_number |= word.digits > 0
            is_plain = word.kinds or word.digits or word.traits & (COMMON | NAME) == COMMON
            has_name |= not is_plain
        surely[title] = (
            HAS_BRAND * (kinds & BRAND > 0)
            | HAS_SIZE * has_size
            | HAS_COLOUR * (kinds & COLOUR > 0)
            | HAS_MATERIAL * (kinds & MATERIAL > 0)
        )
        # The lists cannot find a colour or a material in a language that they do not cover.
        is_unread = kinds & (ATTRIBUTE | NOUN) == 0 or kinds & FOREIGN > 0
        possibly[title] = surely[title] | (
            HAS_BRAND * (has_name or kinds & OWN_BRAND > 0)
            | HAS_SIZE * (has_number or kinds & UNIT > 0)
            | HAS_COLOUR * (is_unread or kinds & MAYBE_COLOUR > 0)
            | HAS_MATERIAL * is_unread
        )
    return surely, possibly


@compiled
def is_english(words: Array) -> bool:
    """Whether at least half of a title's other words are known to be English."""
    english = others = 0
    for word in words:
        if word.kinds & FOREIGN:
            return False
        if word.repair < 0 and word.digits == 0 and word.letters > 2 and not word.kinds & BRAND:
            is_listed = word.kinds & (ATTRIBUTE | NOUN | PROMOTION | FUNCTION_WORD) > 0
            english += word.traits & ENGLISH > 0 or (is_listed and word.initial < 128)
            others += 1
    return english > 0 and 2 * english >= others
