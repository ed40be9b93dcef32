"""The word lists of the scores, joined with those that only the advice reads."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from listing_tagger.featurizers.text import tokenize
from listing_tagger.featurizers.title.glossary import (
    ADJECTIVE,
    COLOUR,
    GENDER,
    MATERIAL,
    NOUN,
    PROMOTION,
    Glossary,
    WordLists,
    list_lines,
    plural,
)
from listing_tagger.parts import Array

# Each is a list in words.toml. Their bits follow the glossary's own.
_NAMES = (
    "compounds",
    "filler",
    "weak_filler",
    "quality_claims",
    "slogan_bearers",
    "dependent",
    "parts",
    "whole_product",
    "people",
    "people_again",
    "links",
    "foreign",
    "colours",
)
(
    COMPOUND,
    FILLER,
    WEAK_FILLER,
    QUALITY_CLAIM,
    SLOGAN_BEARER,
    DEPENDENT,
    PART,
    WHOLE_PRODUCT,
    PEOPLE,
    PEOPLE_AGAIN,
    LINK,
    FOREIGN,
    MAYBE_COLOUR,
    OWN_BRAND,  # Set for each listing, from its `brand`.
) = (1 << bit for bit in range(14, 15 + len(_NAMES)))

ATTRIBUTE = ADJECTIVE | COLOUR | GENDER | MATERIAL | WHOLE_PRODUCT


class Lists(NamedTuple):
    glossary: Glossary
    """Its sense of a phrase is the phrase's row in `senses` and `products`."""
    senses: Array
    products: Array
    """The line of `products` in words.toml that holds each phrase, or -1."""
    implies: Array
    """Products × products: whether naming the first says all that naming the second would."""
    spellings: dict[str, str]
    """The usual case of listed words, by the word in capitals."""


@cache
def _file() -> dict:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))


def listed(name: str) -> list[str]:
    return _phrases(_file()[name])


def join_lists(additions: WordLists, filler: list[str]) -> Lists:
    lines = [list(map(_phrases, line.partition("<")[::2])) for line in _file()["products"]]
    own_lines = len(lines)
    unlisted = {name for _, broader in lines for name in broader}.difference(*(n for n, _ in lines))
    lines += [[[name], []] for name in sorted(unlisted)]
    products = [_with_plurals(names) for names, _ in lines]
    more = [(COMPOUND << bit, listed(name)) for bit, name in enumerate(_NAMES)]
    more += [(SLOGAN_BEARER, _with_plurals(listed("slogan_bearers"))), (FILLER, filler)]
    more += [(NOUN, names) for names in products]
    known = Glossary.of([*list_lines(additions), *more])
    glossary = replace(known, senses=np.arange(len(known.kinds), dtype=np.int32))

    number = {name: line for line, names in enumerate(products) for name in names}
    tokens = tokenize(list(number))
    by_phrase = np.full(len(known.kinds) + 1, -1, np.int32)
    by_phrase[glossary.mark(tokens).senses[tokens.rows[:-1]]] = list(number.values())
    implies = np.diag(np.arange(len(lines)) < own_lines)
    for line, (_, broader) in enumerate(lines):
        implies[line, [number[name] for name in broader]] = True

    ordinary = ADJECTIVE | COLOUR | GENDER | MATERIAL | NOUN | PROMOTION
    phrases = [text for kind, texts in list_lines(additions) if kind & ordinary for text in texts]
    words = [word.capitalize() for phrase in phrases for word in phrase.split()]
    spellings = {word.upper(): word for word in words + listed("spellings")}
    return Lists(glossary, np.append(known.senses, np.int32(-1)), by_phrase, implies, spellings)


def _phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.replace("\n", ",").split(",") if phrase.strip()]


def _with_plurals(nouns: list[str]) -> list[str]:
    return nouns + list(map(plural, nouns))
