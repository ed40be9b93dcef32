"""The words of titles, with what the word lists and the speller know of each."""

from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import HASH_SEED, Tokens, mix
from listing_tagger.featurizers.title.glossary import NOUN, Glossary
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array, Part

_E, _H, _I, _S, _X, _Y = b"ehisxy"
_IS_DIGIT = np.isin(np.arange(128), list(b"0123456789"))

_MAY_END_A_PLURAL = np.isin(np.arange(128), [_E, _S, _Y])


class Words(NamedTuple):
    """`Tokens`, then `Marks`, then more of each word."""

    letters: Array
    starts: Array
    hashes: Array
    """Of the repaired or expanded word."""
    rows: Array
    kinds: Array
    senses: Array
    lengths: Array
    written: Array
    """The hash of the word as it stands."""
    stems: Array
    """A hash that a word shares with its plural."""
    digits: Array
    repairs: Array
    """For a misspelt word, the number of the right one in the speller; otherwise -1."""


class Speller(Part):
    variants: Vocabulary
    targets: Array
    """For each variant, the number of the word that it stands for."""
    words: list[str]
    hashes: Array
    misspelling_count: int
    """The variants past this number are abbreviations."""

    def inspect(self, tokens: Tokens) -> tuple[Array, Array, Array, Array]:
        """The `hashes`, `stems`, `digits` and `repairs` of `Words`."""
        variants = self.variants.numbers(tokens.hashes)
        return _inspect(*tokens[:3], variants, self.targets, self.hashes, self.misspelling_count)


class Lexicon(Part):
    """What a catalogue teaches of words, with or without grades."""

    speller: Speller
    nouns: Vocabulary
    """The stems of the products that the names of its categories mention."""

    def annotate(self, tokens: Tokens, glossary: Glossary) -> Words:
        hashes, stems, digits, repairs = self.speller.inspect(tokens)
        repaired = Tokens(tokens.letters, tokens.starts, hashes, tokens.rows)
        kinds, senses, lengths = glossary.mark(repaired)
        kinds[(kinds == 0) & (self.nouns.numbers(stems) >= 0)] = NOUN
        return Words(*repaired, kinds, senses, lengths, tokens.hashes, stems, digits, repairs)


@compiled
def put(row: Array, values: tuple[float, ...]) -> None:
    for column in range(len(values)):
        row[column] = values[column]


@compiled
def count_by_word(is_counted: Array, letters: Array, starts: Array) -> Array:
    """How many of each word's letters are marked in a table of ASCII."""
    before, total = np.zeros(len(letters) + 1, np.int32), 0
    for at in range(len(letters)):
        total += is_counted[np.uint64(min(letters[at], 127))]
        before[at + 1] = total
    return before[starts[1:]] - before[starts[:-1]]


@compiled
def _inspect(
    letters: Array,
    starts: Array,
    written: Array,
    variants: Array,
    targets: Array,
    target_hashes: Array,
    misspelling_count: int,
) -> tuple[Array, Array, Array, Array]:
    hashes, stems = np.empty_like(written), np.empty_like(written)
    digits = count_by_word(_IS_DIGIT, letters, starts)
    repairs = np.full(len(written), -1, np.int32)
    for word in range(len(written)):
        start, end = starts[word], starts[word + 1]
        hashes[word] = stems[word] = written[word]
        variant = variants[word]
        if variant >= 0:
            hashes[word] = stems[word] = target_hashes[targets[variant]]
            if variant < misspelling_count:
                repairs[word] = targets[variant]
        elif (
            (digits[word] == 0) & (end - start > 3) & _MAY_END_A_PLURAL[min(letters[end - 1], 127)]
        ):
            # "dresses", "boxes" and "batteries" lose "es", but "cares" must not meet "car".
            if letters[end - 1] == _S and letters[end - 2] != _S:
                end -= 1
            last, before = letters[end - 1], letters[end - 2]
            sibilant = before in (_H, _X) or before == letters[end - 3] == _S
            if last == _E and (sibilant or before == _I):
                end -= 1
            if end < starts[word + 1] or last == _Y:
                state = HASH_SEED
                for at in range(start, end - 1):
                    state = mix(state, letters[at])
                stems[word] = mix(state, np.uint32(_I if last == _Y else letters[end - 1]))
    return hashes, stems, digits, repairs
