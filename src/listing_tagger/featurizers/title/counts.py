"""Counts and ratios: of words and letters, of attributes, and of case and punctuation."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import LETTER, PUNCTUATION, SPACE
from listing_tagger.featurizers.title.glossary import BUNDLE, FUNCTION_WORD, NOUN, UNIT
from listing_tagger.featurizers.title.words import Words, count_by_word, put
from listing_tagger.parts import Array

CASE_COLUMNS = slice(0, 3)
PUNCTUATION_COLUMNS = slice(3, 10)

KIND_COUNT = BUNDLE.bit_length()
_IS_VOWEL = np.isin(np.arange(128), list(b"aeiou"))
_COMMA, _SLASH, _DASH, _ROUND, _SQUARE = b",/-(["


@compiled
def sizes(words: Words) -> Array:
    table = np.empty((len(words.rows) - 1, 11), np.float32)
    vowels = count_by_word(_IS_VOWEL, words.letters, words.starts)
    for title in range(len(table)):
        count = letters = longest = digits = numbers = codes = voiced = short = misspelt = 0.0
        for word in range(words.rows[title], words.rows[title + 1]):
            length = words.starts[word + 1] - words.starts[word]
            count += 1
            letters += length
            longest = max(longest, length)
            digits += words.digits[word]
            numbers += words.digits[word] == length
            codes += 0 < words.digits[word] < length
            voiced += (vowels[word] > 0) & (words.digits[word] == 0)
            short += length < 3
            misspelt += words.repairs[word] >= 0
        mean_length, digit_share = letters / max(count, 1), digits / max(letters, 1)
        put(table[title], (count, letters + count, mean_length, longest, digits, digit_share))
        put(table[title, 6:], (numbers, codes, voiced, short, misspelt))
    return table


@compiled
def attributes(words: Words) -> Array:
    """How many words are of each listed kind, and where the product is first named."""
    table = np.zeros((len(words.rows) - 1, KIND_COUNT + 5), np.float32)
    for title in range(len(table)):
        first, end = words.rows[title], words.rows[title + 1]
        measurements = unlisted = noun_run = longest_noun_run = 0.0
        first_noun = last_noun = -1.0
        for word in range(first, end):
            kinds = words.kinds[word]
            for bit in range(KIND_COUNT):
                table[title, bit] += kinds >> bit & 1
            if words.digits[word]:
                has_suffix = words.digits[word] < words.starts[word + 1] - words.starts[word]
                measurements += has_suffix or (word + 1 < end and words.kinds[word + 1] & UNIT > 0)
            else:
                unlisted += kinds == 0
            if kinds & NOUN:
                last_noun = word - first
                first_noun = last_noun if first_noun < 0 else first_noun
                noun_run += 1
                longest_noun_run = max(longest_noun_run, noun_run)
            elif not kinds & FUNCTION_WORD:
                noun_run = 0
        spread = last_noun - first_noun
        put(
            table[title, KIND_COUNT:],
            (measurements, unlisted, first_noun, spread, longest_noun_run),
        )
    return table


@compiled
def style(points: Array, rows: Array, kinds: Array, lower: Array) -> Array:
    """CASE_COLUMNS, then PUNCTUATION_COLUMNS."""
    table = np.empty((len(rows) - 1, 10), np.float32)
    for title in range(len(table)):
        letters = capitals = words = initials = marks = commas = slashes = dashes = 0.0
        brackets = symbols = 0.0
        previous = SPACE
        for at in range(rows[title], rows[title + 1]):
            point = min(points[at], len(kinds) - 1)
            kind = kinds[point]
            if kind == LETTER:
                letters += 1
                capitals += lower[point] != point
                words += previous == SPACE
                initials += previous == SPACE and lower[point] != point
            elif kind == PUNCTUATION:
                marks += 1
                commas += point == _COMMA
                slashes += point == _SLASH
                dashes += point == _DASH
                brackets += point in (_ROUND, _SQUARE)
                symbols += point > 127
            previous = kind
        put(
            table[title],
            (capitals / max(letters, 1), initials / max(words, 1), capitals - initials),
        )
        mark_share = marks / max(marks + letters, 1)
        put(table[title, 3:], (marks, mark_share, commas, slashes, dashes, brackets, symbols))
    return table
