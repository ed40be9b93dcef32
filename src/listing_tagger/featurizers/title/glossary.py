"""Word lists, and where their words and phrases stand in titles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import Tokens, mix, tokenize
from listing_tagger.featurizers.vocabulary import Vocabulary, find
from listing_tagger.parts import Array, Part

ListName = Literal[
    "colours",
    "materials",
    "genders",
    "brands",
    "units",
    "adjectives",
    "function_words",
    "promotions",
    "nouns",
    "synonyms",
    "bundles",
    "abbreviations",
    "acronyms",
]
WordLists = dict[ListName, list[str]]
"""A user's additions to the files in `words/`: lines of phrases parted by commas."""

# One bit for each list, in order, then one for the start of a longer phrase.
(
    COLOUR,
    MATERIAL,
    GENDER,
    BRAND,
    UNIT,
    ADJECTIVE,
    FUNCTION_WORD,
    PROMOTION,
    NOUN,
    SYNONYM,
    BUNDLE,
    ABBREVIATION,
    ACRONYM,
    _CONTINUES,
) = (1 << bit for bit in range(14))
_STEP = 0x2545F4914F6CDD1D


def list_lines(additions: WordLists) -> Iterator[tuple[int, list[str]]]:
    """The kind and the phrases of each line, built in or added."""
    for bit, name in enumerate(get_args(ListName)):
        built_in = (Path(__file__).parent / "words" / f"{name}.txt").read_text("utf-8")
        kind = SYNONYM | NOUN if name == "synonyms" else 1 << bit
        for line in [*built_in.splitlines(), *additions.get(name, [])]:
            if not line.startswith("#"):
                phrases = [phrase.strip() for phrase in line.split(",")]
                yield kind, phrases + (list(map(plural, phrases)) if kind & NOUN else [])


class Marks(NamedTuple):
    """What the lists say of each word of a batch."""

    kinds: Array
    """The bits of the longest listed phrase that covers the word."""
    senses: Array
    """A number shared by words that mean the same, or -1."""
    lengths: Array
    """How many words the phrase has, at its first word, and 0 elsewhere."""


class Glossary(Part):
    phrases: Vocabulary
    kinds: Array
    senses: Array
    step: int = 0
    """Added to a phrase's key before its next word. At 0, "brand new" would match "new brand"."""

    @classmethod
    def of(cls, lines: Iterable[tuple[int, list[str]]]) -> "Glossary":
        lines = list(lines)
        tokens = tokenize([phrase for _, phrases in lines for phrase in phrases])
        keys = iter(_prefix_keys(tokens))
        kinds: dict[int, int] = defaultdict(int)
        senses: dict[int, int] = {}
        for number, (kind, phrases) in enumerate(lines):
            prefixes = [found for _ in phrases if (found := next(keys))]
            wholes = [found[-1] for found in prefixes]
            for key in (key for found in prefixes for key in found[:-1]):
                kinds[key] |= _CONTINUES
            for key in wholes:
                kinds[key] |= kind | (kinds[wholes[0]] if kind == ABBREVIATION else 0)
            if kind & (SYNONYM | GENDER):
                # A user's line that shares a word with an earlier one extends it.
                sense = next((senses[key] for key in wholes if key in senses), number)
                senses |= dict.fromkeys(wholes, sense)
        return cls(
            Vocabulary.of(np.array(list(kinds), np.uint64)),
            np.array(list(kinds.values()), np.int32),
            np.array([senses.get(key, -1) for key in kinds], np.int32),
            _STEP,
        )

    def mark(self, tokens: Tokens) -> Marks:
        entries = self.phrases.keys, self.phrases.slots, self.kinds, self.senses, self.step
        return Marks(*_mark(tokens.hashes, tokens.rows, *entries))


def plural(noun: str) -> str:
    if noun.endswith(("ss", "ch", "sh", "x")):
        return noun + "es"
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy")):
        return noun[:-1] + "ies"
    return noun if noun.endswith("s") or not noun else noun + "s"


def _prefix_keys(tokens: Tokens) -> Iterator[list[int]]:
    """For each phrase, the key of its first word, of its first two, and so on."""
    hashes = tokens.hashes.tolist()
    for start, end in pairwise(tokens.rows.tolist()):
        yield list(
            accumulate(hashes[start:end], lambda *pair: _extend(*map(np.uint64, pair), _STEP))
        )


@compiled
def _extend(key: np.uint64, word: np.uint64, step: int) -> np.uint64:
    return mix(key + np.uint64(step), word)


@compiled
def _mark(
    hashes: Array,
    rows: Array,
    keys: Array,
    slots: Array,
    entry_kinds: Array,
    entry_senses: Array,
    step: int,
) -> tuple[Array, Array, Array]:
    kinds = np.zeros(len(hashes), np.int32)
    senses = np.full(len(hashes), -1, np.int32)
    lengths = np.zeros(len(hashes), np.int32)
    for title in range(len(rows) - 1):
        first, end = rows[title], rows[title + 1]
        while first < end:
            key = hashes[first]
            for last in range(first, end):
                entry = find(keys, slots, key)
                if entry < 0:
                    break
                if entry_kinds[entry] != _CONTINUES:
                    lengths[first], senses[first] = last + 1 - first, entry_senses[entry]
                    for word in range(first, last + 1):
                        kinds[word] = entry_kinds[entry] & ~_CONTINUES
                if not entry_kinds[entry] & _CONTINUES or last + 1 == end:
                    break
                key = _extend(key, hashes[last + 1], step)
            first += max(lengths[first], 1)
    return kinds, senses, lengths
