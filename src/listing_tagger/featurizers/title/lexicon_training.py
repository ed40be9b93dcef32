"""Learns a catalogue's product nouns, and lists misspellings so that serving only looks up."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne
from spellchecker import SpellChecker

from listing_tagger.featurizers.text import Tokens, tokenize
from listing_tagger.featurizers.title.glossary import ABBREVIATION, WordLists, list_lines
from listing_tagger.featurizers.title.words import Lexicon, Speller
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array

COMMON_COUNT = 10
MOST_TARGETS = 4_000
MOST_RARE_WORDS = 20_000
# Among shorter words, one edit too often gives another word or a name.
_CHECKED = re.compile("[a-z]{6,24}")
_SUFFIX = re.compile("(ers?|s)$")
_VOWELS = "aeiou"
# "Rugs & Floor Mats" gives "Rugs" and "Mats". Singular names are more often brands or themes.
_PLURAL_HEAD = re.compile(r"\b[a-z]{2,}[^\W\dsiu]s(?=\s*(?:$|[&,/]|and\b))", re.IGNORECASE)


def learn_lexicon(titles: Tokens, category_names: Iterable[str], lists: WordLists) -> Lexicon:
    speller = _learn_speller(titles, lists)
    heads = [head for name in category_names for head in _PLURAL_HEAD.findall(name)]
    _, stems, _, _ = speller.inspect(tokenize(heads))
    return Lexicon(speller, Vocabulary.of(np.unique(stems)))


def _learn_speller(titles: Tokens, lists: WordLists) -> Speller:
    counts = _word_counts(titles)
    lines = list(list_lines(lists))
    listed = {phrase.lower() for _, phrases in lines for phrase in phrases}
    common = [word for word, count in counts.most_common() if count >= COMMON_COUNT]
    english = english_words()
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
    meanings = repairs | expansions
    words = sorted(set(meanings.values()))
    number = {word: index for index, word in enumerate(words)}
    meant = np.array([number[word] for word in meanings.values()], np.int32)
    variants = Vocabulary.of(_hashes(list(meanings)))
    return Speller(variants, meant, words, _hashes(words), len(repairs))


def _word_counts(tokens: Tokens) -> Counter[str]:
    _, firsts, counts = np.unique(tokens.hashes, return_index=True, return_counts=True)
    return Counter(dict(zip(map(tokens.word, firsts.tolist()), counts.tolist(), strict=True)))


def _hashes(words: list[str]) -> Array:
    """One for each entry, even where a user's entry is not one word."""
    tokens = tokenize(words, join_at_punctuation=True)
    return np.append(tokens.hashes, np.uint64(0))[tokens.rows[:-1]]


@cache
def english_words() -> frozenset[str]:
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
