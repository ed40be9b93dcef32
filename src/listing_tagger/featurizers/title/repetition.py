"""How much of a title says what it has already said: by words and by runs of characters."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.title.glossary import FUNCTION_WORD, GENDER, NOUN, UNIT
from listing_tagger.featurizers.title.words import Words, put
from listing_tagger.featurizers.vocabulary import first_slot
from listing_tagger.parts import Array

SHORTEST_GRAM, LONGEST_GRAM = 3, 8
_GRAM_SIZES = LONGEST_GRAM - SHORTEST_GRAM + 1
# These bound the cost of a huge title.
_MOST_WORDS_BACK = 256
_MOST_CHARACTERS = 400
_BUCKETS = 2_048
_BLANK = ord(" ")


@compiled
def earlier_mentions(words: Words) -> tuple[Array, Array]:
    """For each word, how often its stem came before, and how often its stem or a synonym did."""
    stems, senses = words.stems, words.senses
    repeats, restatements = np.zeros(len(stems), np.int32), np.zeros(len(stems), np.int32)
    # The latest word in each bucket. Most words find theirs empty, and need no search.
    by_stem, by_sense = np.full((2, _BUCKETS), -1, np.int32)
    for title in range(len(words.rows) - 1):
        first = words.rows[title]
        for word in range(first, words.rows[title + 1]):
            stem, sense = first_slot(stems[word], _BUCKETS), senses[word] & (_BUCKETS - 1)
            stem_is_new = by_stem[stem] < first
            sense_is_new = (by_sense[sense] < first) | (senses[word] < 0)
            by_stem[stem] = by_sense[sense] = word
            if stem_is_new & sense_is_new:
                continue
            same = alike = 0
            for other in range(max(first, word - _MOST_WORDS_BACK), word):
                is_same = stems[other] == stems[word]
                same += is_same
                alike += is_same | ((senses[other] == senses[word]) & (senses[word] >= 0))
            repeats[word], restatements[word] = same, alike
    return repeats, restatements


@compiled
def word_repetition(words: Words, repeats: Array, restatements: Array) -> Array:
    table = np.empty((len(words.rows) - 1, 15), np.float32)
    for title in range(len(table)):
        first, end = words.rows[title], words.rows[title + 1]
        repeated = content = nouns = in_a_row = most = numbers = 0.0
        restated = restated_nouns = synonyms = genders = most_of_a_noun = products = 0.0
        for word in range(first, end):
            kinds, is_repeat = words.kinds[word], repeats[word] > 0
            is_noun, is_restated = kinds & NOUN > 0, restatements[word] > 0
            repeated += is_repeat
            numbers += is_repeat and words.digits[word] > 0
            if words.digits[word] or kinds & (FUNCTION_WORD | UNIT):
                continue
            content += is_repeat
            nouns += is_repeat and is_noun
            in_a_row += is_repeat and repeats[word - 1] > 0
            most = max(most, repeats[word])
            restated += is_restated
            restated_nouns += is_restated and is_noun
            synonyms += is_restated and is_noun and not is_repeat
            genders += is_restated and kinds & GENDER > 0
            most_of_a_noun = max(most_of_a_noun, restatements[word] * is_noun)
            products += is_noun and not is_restated
        count = max(end - first, 1)
        row = table[title]
        put(row, (repeated, 1 - repeated / count, count - repeated, content, nouns, in_a_row, most))
        put(row[7:], (numbers, restated, restated / count, restated_nouns, synonyms, genders))
        put(row[13:], (most_of_a_noun, products))
    return table


@compiled
def character_repetition(words: Words, repeats: Array) -> tuple[Array, Array]:
    """The share of distinct 3- to 8-grams, and words that hold part of an earlier one.

    Also gives each word's echo: the longest run of its letters that came before.
    """
    table = np.zeros((len(words.rows) - 1, 2 * _GRAM_SIZES + 4), np.float32)
    echoes = np.zeros(len(repeats), np.int32)
    text, owners = _spaced(words)
    chain, latest = np.empty(len(text), np.int32), np.full(_BUCKETS, -1, np.int32)
    for title in range(len(table)):
        first, end = words.rows[title], words.rows[title + 1]
        begin = words.starts[first] + first
        size = max(min(words.starts[end] + end - begin, _MOST_CHARACTERS) - 1, 0)
        row = table[title]
        for at in range(begin, begin + size - SHORTEST_GRAM + 1):
            # One pass serves every size of n-gram: places are chained by three characters.
            bucket = (text[at] * 1369 + text[at + 1] * 37 + text[at + 2]) & (_BUCKETS - 1)
            chain[at], latest[bucket] = latest[bucket], at
            if chain[at] < begin:
                continue
            match = _longest_match(text, chain, at, begin, begin + size)
            for gram in range(match - SHORTEST_GRAM + 1):
                row[gram] += 1
            inside = 0
            while match >= SHORTEST_GRAM and inside < match and text[at + inside] != _BLANK:
                inside += 1
            echoes[owners[at]] = max(echoes[owners[at]], inside)
        for gram in range(_GRAM_SIZES):
            row[_GRAM_SIZES + gram] = 1 - row[gram] / max(size - SHORTEST_GRAM - gram + 1, 1)

        faint = clear = longest = echoed = 0.0
        for word in range(first, end):
            if words.digits[word] == 0:
                echoed += echoes[word] if echoes[word] > 3 else 0
                if repeats[word] == 0:
                    faint += echoes[word] == 3
                    clear += echoes[word] > 3
                    longest = max(longest, echoes[word])
        put(row[2 * _GRAM_SIZES :], (faint, clear, longest, echoed))
    return table, echoes


@compiled
def _spaced(words: Words) -> tuple[Array, Array]:
    """Every word's letters with a blank after each, and the word that each place belongs to."""
    size = len(words.letters) + len(words.hashes)
    text, owners = np.full(size, _BLANK, np.uint32), np.zeros(size, np.int32)
    opens_a_word = np.zeros(len(words.letters) + 1, np.uint8)
    for start in words.starts[1:]:
        opens_a_word[start] = 1
    word = 0
    for at in range(len(words.letters)):
        word += opens_a_word[at]
        text[np.uint64(at + word)], owners[np.uint64(at + word)] = words.letters[at], word
    return text, owners


@compiled
def _longest_match(text: Array, chain: Array, at: int, begin: int, end: int) -> int:
    """How many characters from `at`, up to LONGEST_GRAM, also start at an earlier place."""
    other, best, limit = chain[at], 0, min(LONGEST_GRAM, end - at)
    while other >= begin and best < limit:
        length = 0
        while length < limit and text[other + length] == text[at + length]:
            length += 1
        best, other = max(best, length), chain[other]
    return best
