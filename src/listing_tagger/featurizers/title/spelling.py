"""Misspellings of a catalogue's common words, listed at training so that serving only looks up."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from listing_tagger.featurizers.text import Tokens, tokenize
from listing_tagger.featurizers.title.glossary import ABBREVIATION, WordLists
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array, Part

COMMON_COUNT = 10
MOST_TARGETS = 4_000
MOST_RARE_WORDS = 20_000
# Among shorter words, one edit too often gives another word or a name.
_CHECKED = re.compile("[a-z]{6,24}")
_SUFFIX = re.compile("(ers?|s)$")
_VOWELS = "aeiou"


class Speller(Part):
    variants: Vocabulary
    targets: Array
    """For each variant, the number of the word that it stands for."""
    words: list[str]
    hashes: Array
    misspelling_count: int
    """The variants past this number are abbreviations."""

    @classmethod
    def learn(cls, titles: Tokens, lists: WordLists) -> "Speller":
        counts = word_counts(titles)
        lines = list(lists.lines())
        listed = {phrase.lower() for _, phrases in lines for phrase in phrases}
        common = [word for word, count in counts.most_common() if count >= COMMON_COUNT]
        english = _english_words()
        targets = [
            word
            for word in dict.fromkeys(common + sorted(listed))
            if _CHECKED.fullmatch(word) and word in english
        ][:MOST_TARGETS]
        accepted = english.union(listed, common)
        rare = [word for word in counts if word not in accepted and _CHECKED.fullmatch(word)]

        # The commonest word is written last, so that it wins a slip that two words share.
        repairs = {slip: word for word in reversed(targets) for slip in _slips(word)}
        repairs = _nearest(rare[:MOST_RARE_WORDS], targets) | repairs
        repairs = {
            slip: word
            for slip, word in repairs.items()
            if slip not in accepted and not _could_be_meant(slip, word, accepted)
        }
        expansions = {
            short.lower(): phrases[0].lower()
            for kind, phrases in lines
            for short in phrases[1:]
            if kind == ABBREVIATION and short.lower() not in repairs
        }
        return cls._of(repairs, expansions)

    @classmethod
    def _of(cls, repairs: dict[str, str], expansions: dict[str, str]) -> "Speller":
        meanings = repairs | expansions
        words = sorted(set(meanings.values()))
        number = {word: index for index, word in enumerate(words)}
        targets = np.array([number[word] for word in meanings.values()], np.int32)
        return cls(
            Vocabulary.of(_hashes(list(meanings))), targets, words, _hashes(words), len(repairs)
        )


def word_counts(tokens: Tokens) -> Counter[str]:
    _, firsts, counts = np.unique(tokens.hashes, return_index=True, return_counts=True)
    return Counter(dict(zip(map(tokens.word, firsts.tolist()), counts.tolist(), strict=True)))


def _hashes(words: list[str]) -> Array:
    """One for each entry, even where a user's entry is not one word."""
    tokens = tokenize(words, join_at_punctuation=True)
    return np.append(tokens.hashes, np.uint64(0))[tokens.rows[:-1]]


@cache
def _english_words() -> frozenset[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker(language="en").word_frequency.keys())


def _could_be_meant(slip: str, word: str, accepted: frozenset[str]) -> bool:
    """A form that dictionaries leave out, such as "seater", or a British spelling."""
    root = _SUFFIX.sub("", slip)
    is_derived = root != slip and len(root) > 3 and root in accepted
    return is_derived or word in (slip.replace("our", "or"), slip.replace("lling", "ling"))


def _slips(word: str) -> Iterator[str]:
    """A letter dropped, doubled or swapped, or a wrong vowel.

    The ends stay: a change there is more often another language or a brand than a slip.
    """
    for at in range(1, len(word) - 1):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        yield before + letter * 2 + after
        if len(word) > 6:
            yield before + after
        if len(after) > 1:
            yield before + after[0] + letter + after[1:]
        if letter in _VOWELS and len(word) > 6 and len(after) > 1:
            yield from (before + vowel + after for vowel in _VOWELS)


def _nearest(rare: list[str], targets: list[str]) -> dict[str, str]:
    """The paper's repair: rare words within a small edit distance of a common one."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extractOne

    by_ends: dict[str, list[str]] = {}
    for word in targets:
        by_ends.setdefault(word[0] + word[-2:], []).append(word)
    repairs = {}
    for word in rare:
        # One consonant for another gives a name or another language more often than a slip.
        alike = by_ends.get(word[0] + word[-2:], [])
        candidates = [target for target in alike if len(target) != len(word)]
        if match := extractOne(word, candidates, scorer=OSA.normalized_distance, score_cutoff=0.13):
            repairs[word] = match[0]
    return repairs
