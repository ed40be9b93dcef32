"""A marketplace's rules for titles."""

import tomllib
import unicodedata
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np

from listing_tagger.advice.lists import Lists, join_lists
from listing_tagger.errors import UserError
from listing_tagger.events import Issue
from listing_tagger.featurizers.text import character_tables
from listing_tagger.featurizers.title.glossary import PROMOTION, Glossary, WordLists
from listing_tagger.parts import Array

IssueCode = Literal[
    "repeated_word",
    "synonym_stuffing",
    "no_product_noun",
    "misspelling",
    "promotional_phrase",
    "capitals",
    "banned_symbol",
    "banned_word",
    "wordy",
    "unclear",
    "markup",
    "contact_details",
    "missing_attribute",
    "too_long",
    "too_short",
]
Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

LOST_CHARACTER = "\N{REPLACEMENT CHARACTER}"
# Shapes, ornaments and emoji, but for the signs of sex and of music, which state facts.
PICTOGRAPHS = (
    (0x25A0, 0x2640),
    (0x2643, 0x266D),
    (0x2670, 0x27C0),
    (0x2B00, 0x2C00),
    (0x1F000, 0x1FB00),
)


class TitleRules(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    min_length: Count = 4
    max_length: Count = 150
    max_repeats: Count = 2
    max_synonyms: Count = 2
    max_capitals: Share = 0.7
    min_conciseness: Share = 0.45
    min_clarity: Share = 0.7
    banned_symbols: str = "!?^¬¦" + LOST_CHARACTER
    ban_emoji: bool = True
    banned_words: list[str] = []
    filler_words: list[str] = []
    ignore: frozenset[IssueCode] = frozenset()
    words: WordLists = {}

    def __post_init__(self) -> None:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} exceeds max_length {self.max_length}")
        if any(map(str.isalnum, self.banned_symbols)):
            raise ValueError("banned_symbols cannot hold letters or digits")

    @classmethod
    def load(cls, path: Path | None) -> "TitleRules":
        """The defaults, changed by a TOML file if there is one."""
        if path is None:
            return cls()
        try:
            return msgspec.convert(tomllib.loads(Path(path).read_text("utf-8-sig")), cls)
        except OSError as error:
            raise UserError(f"Cannot read the title rules in {path}: {error.strerror}.") from error
        except ValueError as error:
            raise UserError(
                f"{path} does not hold valid title rules: {error}. It must be UTF-8 TOML with "
                f"any of: {', '.join(cls.__struct_fields__)}."
            ) from error

    def length_issues(self, title: str) -> list[Issue]:
        """For a title whose number of characters is outside the limits."""
        if len(title) > self.max_length:
            code, limit = "too_long", f"the limit is {self.max_length:,}"
        # A Chinese, Japanese or Korean character says at least as much as two letters.
        elif (
            sum(1 + (unicodedata.east_asian_width(c) == "W" and c.isalpha()) for c in title)
            < self.min_length
        ):
            code, limit = "too_short", f"the least is {self.min_length:,}"
        else:
            return []
        message = f"The title's length is {len(title):,}; {limit} characters"
        return [] if code in self.ignore else [Issue(code, message)]

    @cached_property
    def lists(self) -> Lists:
        return join_lists(self.words, self.filler_words)

    @cached_property
    def banned(self) -> Glossary:
        """Apart from the other lists, so that no longer phrase of theirs can hide a banned word."""
        return Glossary.of([(PROMOTION, self.banned_words)])

    @cached_property
    def is_ignored(self) -> Array:
        """By the code's place in `IssueCode`."""
        return np.array([code in self.ignore for code in get_args(IssueCode)])

    @cached_property
    def is_banned(self) -> Array:
        """By code point, as far as `character_tables` reach."""
        table = np.zeros(len(character_tables()[0]), np.bool_)
        for first, end in PICTOGRAPHS:
            table[first:end] = self.ban_emoji
        points = [ord(symbol) for symbol in self.banned_symbols if not symbol.isspace()]
        table[[point for point in points if point < len(table)]] = True
        return table
