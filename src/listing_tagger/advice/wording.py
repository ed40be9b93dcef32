"""Finds misspellings, promotional phrases, and titles that name no product."""

import numpy as np

from listing_tagger.advice.findings import (
    CUT,
    KEEP,
    MISSPELT,
    NO_NOUN,
    PROMOTIONAL,
    Findings,
    note,
)
from listing_tagger.advice.layout import (
    BLANK,
    HYPHEN,
    OTHER_MARK,
    Layout,
)
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.title.glossary import (
    ADJECTIVE,
    BRAND,
    COLOUR,
    FUNCTION_WORD,
    GENDER,
    NOUN,
    PROMOTION,
    UNIT,
)
from listing_tagger.featurizers.title.words import Words

_NEVER_A_PRODUCT = ADJECTIVE | COLOUR | GENDER | BRAND | UNIT | FUNCTION_WORD | PROMOTION


@compiled
def mark_brands(words: Words, brands: Tokens) -> None:
    """Treats each listing's own brand as a listed one."""
    for title in range(len(words.rows) - 1):
        start, length = brands.rows[title], brands.rows[title + 1] - brands.rows[title]
        end = words.rows[title + 1]
        for first in range(words.rows[title], end):
            matched, most = 0, min(length, end - first)
            while (
                matched < most and words.written[first + matched] == brands.hashes[start + matched]
            ):
                matched += 1
            # Titles shorten "Best Price Mattress Inc.", so its first words are enough.
            if matched == length or matched > 1:
                for word in range(first, first + matched):
                    words.kinds[word], words.lengths[word] = BRAND, matched * (word == first)


@compiled
def find_wording(found: Findings, words: Words, layout: Layout) -> None:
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
                note(found, (title, MISSPELT, begins[word], ends[word], subject, KEEP))
            if kinds & PROMOTION and words.lengths[word]:
                _check_promotion(found, words, layout, title, word)
        if not could_name_a_product:
            note(found, (title, NO_NOUN, 0, 0, 0, KEEP))


@compiled
def _check_promotion(found: Findings, words: Words, layout: Layout, title: int, word: int) -> None:
    begins, ends, gaps, _ = layout
    stop, is_free = word + words.lengths[word], True
    for part in range(word + 1, stop):
        lacks_percent = words.digits[part - 1] and not gaps[part] & HYPHEN
        if gaps[part] & OTHER_MARK or words.kinds[part] & BRAND or lacks_percent:
            return
        is_free &= words.digits[part - 1] == 0
    # Cutting the phrase must not break a compound, strand a "with", or join two like words.
    for neighbour, gap in ((word - 1, word), (stop, stop)):
        if words.rows[title] <= neighbour < words.rows[title + 1]:
            is_free &= gaps[gap] & BLANK > 0
            is_free &= gaps[gap] != BLANK or words.kinds[neighbour] & FUNCTION_WORD == 0
    if words.rows[title] < word and stop < words.rows[title + 1]:
        is_free &= words.stems[word - 1] != words.stems[stop]
    note(found, (title, PROMOTIONAL, begins[word], ends[stop - 1], 0, CUT if is_free else KEEP))
