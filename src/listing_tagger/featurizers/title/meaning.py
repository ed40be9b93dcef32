"""What word vectors say of a title: of its words to each other, and of it to the categories."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.title.glossary import FUNCTION_WORD, NOUN
from listing_tagger.featurizers.title.words import Words, put
from listing_tagger.featurizers.word_vectors import WordVectors, dot
from listing_tagger.parts import Array

# The paper takes each title's closest word to these as a sign that it states that attribute.
ANCHORS = ("brand", "material", "quality", "measurements")
# Words are compared in pairs only this far into a title, which bounds the cost of a huge one.
_MOST_WORDS = 48


def text_vectors(texts: Tokens, known: WordVectors) -> Array:
    return summed_vectors(known.vocabulary.numbers(texts.hashes), texts.rows, known.vectors)


@compiled
def summed_vectors(numbers: Array, rows: Array, vectors: Array) -> Array:
    """The direction of each text's known words."""
    sums = np.zeros((len(rows) - 1, vectors.shape[1]), np.float32)
    for text in range(len(sums)):
        for word in range(rows[text], rows[text + 1]):
            number = numbers[word]
            for axis in range(sums.shape[1] if number >= 0 else 0):
                sums[text, axis] += vectors[number, axis]
        scale = np.float32(1 / np.sqrt(dot(sums, text, sums, text) + 1e-12))
        for axis in range(sums.shape[1]):
            sums[text, axis] *= scale
    return sums


@compiled
def word_similarity(
    words: Words, numbers: Array, repeats: Array, vectors: Array, thresholds: Array
) -> tuple[Array, Array]:
    """How many words are as similar to an earlier one as each threshold, and how similar.

    Also gives each word's greatest similarity to an earlier, different word.
    """
    table = np.zeros((len(words.rows) - 1, 2 * len(thresholds) + 7), np.float32)
    similarities = np.zeros(len(numbers), np.float32)
    compared = np.empty(_MOST_WORDS, np.int64)
    for title in range(len(table)):
        row, count = table[title], 0
        best = second = third = total = apart = nouns = noun_total = 0.0
        for word in range(words.rows[title], words.rows[title + 1]):
            is_content = words.digits[word] == 0 and not words.kinds[word] & FUNCTION_WORD
            if numbers[word] < 0 or repeats[word] or not is_content or count == _MOST_WORDS:
                continue
            closest = closest_apart = closest_noun = 0.0
            for index in range(count):
                other = compared[index]
                similarity = dot(vectors, numbers[word], vectors, numbers[other])
                total += similarity
                closest = max(closest, similarity)
                # Neighbours, as in "eau de parfum", are alike because they always meet.
                closest_apart = max(closest_apart, similarity * (word - other > 2))
                both_nouns = words.kinds[word] & words.kinds[other] & NOUN > 0
                closest_noun = max(closest_noun, similarity * both_nouns)
            compared[count], similarities[word] = word, closest
            count += 1
            for index in range(len(thresholds)):
                row[index] += closest > thresholds[index]
            third = max(third, min(second, closest))
            second = max(second, min(best, closest))
            best, apart = max(best, closest), max(apart, closest_apart)
            nouns, noun_total = max(nouns, closest_noun), noun_total + closest_noun**2
        for index in range(len(thresholds)):
            row[len(thresholds) + index] = row[index] / max(count, 1)
        mean = total / max(count * (count - 1) / 2, 1)
        put(row[2 * len(thresholds) :], (best, second, third, mean, apart, nouns, noun_total))
    return table, similarities


@compiled
def word_traits(rows: Array, numbers: Array, repeats: Array, traits: Array) -> Array:
    """For each trait of a word: its mean, its greatest, and its sum over repeated words.

    The last row of `traits` is for unknown words.
    """
    width = traits.shape[1]
    table = np.zeros((len(rows) - 1, 3 * width + 1), np.float32)
    for title in range(len(table)):
        share = np.float32(1 / max(rows[title + 1] - rows[title], 1))
        for word in range(rows[title], rows[title + 1]):
            for trait in range(width):
                value = traits[numbers[word], trait]
                table[title, trait] += value * share
                table[title, width + trait] = max(table[title, width + trait], value)
                table[title, 2 * width + trait] += value * (repeats[word] > 0)
            table[title, 3 * width] += numbers[word] < 0
    return table


@compiled
def tally(rows: Array, numbers: Array, columns: Array, width: int) -> Array:
    """Counts words by the column that each is given, if that is within the width."""
    table = np.zeros((len(rows) - 1, width), np.float32)
    for title in range(len(table)):
        for word in range(rows[title], rows[title + 1]):
            if numbers[word] >= 0 and columns[numbers[word]] < width:
                table[title, columns[numbers[word]]] += 1
    return table


@compiled
def category_similarity(
    rows: Array, numbers: Array, vectors: Array, titles: Array, own: Array, others: Array
) -> Array:
    """Of each title to the other categories, then of it and its words to its own."""
    table = np.empty((len(titles), len(others) + 4), np.float32)
    for title in range(len(table)):
        rival = -1.0
        for other in range(len(others)):
            table[title, other] = dot(titles, title, others, other)
            rival = max(rival, table[title, other])
        closest = near = 0.0
        for word in range(rows[title], rows[title + 1]):
            if numbers[word] >= 0:
                similarity = dot(vectors, numbers[word], own, title)
                closest, near = max(closest, similarity), near + max(similarity, 0) ** 2
        whole = np.float64(dot(titles, title, own, title))
        put(table[title, len(others) :], (whole, whole - rival, closest, near))
    return table
