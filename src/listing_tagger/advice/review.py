"""One pass over some titles: what is wrong with each, and a draft with what can be mended."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from listing_tagger.advice import findings, repetition, shortening, strays, typography, wording
from listing_tagger.advice.lists import listed
from listing_tagger.advice.mending import ERASED, SEAM, mended
from listing_tagger.advice.reading import read
from listing_tagger.advice.rules import LOST_CHARACTER, TitleRules
from listing_tagger.events import Issue
from listing_tagger.featurizers.text import character_tables, tokenize, unescape
from listing_tagger.featurizers.title.usage import ATTRIBUTES, Usage
from listing_tagger.featurizers.title.words import Lexicon
from listing_tagger.parts import Array

# Only so much of a title is read, which bounds its cost and the size of its event.
MOST_CHARACTERS = 500

_DAMAGE = re.compile(f"[{LOST_CHARACTER}{ERASED}{SEAM}]")
_NO_BRAND = {name.replace(" ", "") for name in listed("no_brand")}


class Review:
    def __init__(
        self,
        titles: list[str],
        brands: list[str],
        lexicon: Lexicon,
        usage: Usage,
        rules: TitleRules,
    ) -> None:
        self._typed, self._brands = titles, brands
        self._lexicon, self._usage, self._rules = lexicon, usage, rules
        self._lengths = np.fromiter(map(len, titles), np.int64, len(titles))
        self.is_long = (self._lengths > rules.max_length) & ("too_long" not in rules.ignore)
        self._titles = [title[:MOST_CHARACTERS] for title in titles]
        self._markup = {
            row: markup
            for row, title in enumerate(self._titles)
            if (";" in title or "<" in title) and (markup := strays.markup_in(title))
        }
        for row in self._markup:
            self._titles[row] = strays.without_markup(self._titles[row])
        self._reading = read(self._titles, brands, lexicon, usage, rules.lists)
        text, words, rows = self._reading

        # A word has at most ten findings, a character one, and a title one more.
        self._found = found = findings.room_for(10 * len(words) + len(text.points) + len(titles))
        self._draft = text.points.copy()
        repetition.find_repetition(found, words, rows, rules.max_repeats, rules.max_synonyms)
        wording.find_wording(found, words, rows, usage.is_english)
        typography.find_capitals(found, words, rows, text.points, rules.max_capitals)
        typography.find_symbols(
            found, self._draft, words, rows, text, rules.is_banned, character_tables()[0]
        )

    def again(self, titles: dict[int, str]) -> "Review":
        """A review of new titles for some of the same rows."""
        brands = [self._brands[row] for row in titles]
        return Review(list(titles.values()), brands, self._lexicon, self._usage, self._rules)

    def issues(self, is_wordy: Array, clarity: Array) -> list[list[Issue]]:
        """The faults of each title's wording, with the evidence for its low scores."""
        rules, found, (text, words, rows) = self._rules, self._found, self._reading
        is_unclear = clarity < rules.min_clarity
        repetition.find_evidence(found, self._reading, is_wordy, is_unclear, rules.lists.implies)
        if rules.banned_words:
            wording.find_banned(found, words, rows, rules.banned.mark(tokenize(text)).lengths)

        # Graders pass most titles as clear. With no word to blame, one that may pass is let be.
        if len(noted := self._noted()):
            is_vague = (noted[:, 1] == findings.UNCLEAR) & (noted[:, 2] == findings.DETAILS)
            noted = noted[~(is_vague & (clarity[noted[:, 0]] >= 0.5))]

        issues: list[list[Issue]] = [[] for _ in self._titles]
        for row, fault, subject, named in findings.grouped(noted, "".join(self._titles)):
            if fault != findings.CAPITALS or (named := typography.shouted(named, self._spell)):
                issues[row].append(findings.describe(fault, subject, named, self._lexicon))
        contacts = strays.contacts_in(self._titles, self._brands, text)
        for code, opening, by_row in (
            ("markup", "Leftover markup: ", self._markup),
            ("contact_details", "Leave out contact details: ", contacts),
        ):
            for row, strayed in by_row.items() if code not in rules.ignore else ():
                distinct = tuple(dict.fromkeys(strayed))[: findings.MOST_WORDS_NAMED]
                issues[row].append(Issue(code, opening + findings.quoted(distinct), distinct))
        is_outside = (self._lengths < rules.min_length) | (self._lengths > rules.max_length)
        for row in np.flatnonzero(is_outside).tolist():
            issues[row] += rules.length_issues(self._typed[row])
        return issues

    def missing(self, expected: Array) -> Iterator[tuple[int, str]]:
        """Each title that lacks an attribute whose bit is in `expected`, and that attribute."""
        if not expected.any():
            return
        surely, possibly = wording.attributes_given(*self._reading[1:])
        for row in np.flatnonzero(expected & ~surely & wording.HAS_BRAND).tolist():
            if brand := _plain(self._brands[row]):
                is_given = brand in _NO_BRAND or brand[:4] in _plain(self._typed[row])
                possibly[row] = possibly[row] & ~np.uint8(wording.HAS_BRAND) | is_given
        for bit, attribute in enumerate(ATTRIBUTES):
            for row in np.flatnonzero(expected & ~possibly & 1 << bit).tolist():
                if len(self._typed[row]) <= MOST_CHARACTERS:
                    yield row, attribute

    def drafts(self, is_wordy: Array) -> tuple[dict[int, str | None], Array]:
        """The titles that would change, as mended, and the outcome of shortening each title.

        A draft is None if its title cannot be mended cleanly.
        """
        (text, words, rows), rules, pairs = self._reading, self._rules, self._usage.collocations
        noted, bounds = self._noted(), text.rows
        if not (len(noted) or self._markup or is_wordy.any() or self.is_long.any()):
            return {}, np.zeros(len(is_wordy), np.uint8)
        allowed = (shortening.ALL_WORDINESS * (is_wordy | self.is_long)).astype(np.uint8)
        allowed[noted[noted[:, 1] == findings.PROMOTIONAL, 0]] |= shortening.PROMOTIONS
        allowed[noted[noted[:, 1] == findings.REPEATED, 0]] |= shortening.REPEATS
        draft = text.points.copy() if "banned_symbol" in rules.ignore else self._draft
        known = shortening.Knowledge(rules.lists.implies, pairs.keys, pairs.slots)
        outcomes = shortening.shorten(draft, words, rows, allowed, known)

        # A title that is both cut and shouted is cut now, and recased in the next pass.
        drafts = {row: self._titles[row] for row in self._markup} | self._recased(noted)
        cut = np.flatnonzero(np.diff(np.flatnonzero(draft != text.points).searchsorted(bounds)))
        whole = draft.tobytes().decode("utf-32-le", "surrogatepass")
        for row, begin, end in np.column_stack([cut, bounds[cut], bounds[cut + 1]]).tolist():
            drafts[row] = whole[begin:end]
        return {r: self._finished(r, t) for r, t in drafts.items()}, outcomes

    def _recased(self, noted: Array) -> dict[int, str]:
        spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
        shouted = noted[noted[:, 1] == findings.CAPITALS]
        shouted[:, 3:] -= self._reading.text.rows[shouted[:, :1]]
        for row, _, _, begin, end in shouted.tolist():
            spans[row].append((begin, end))
        recased = {r: typography.recased(self._titles[r], s, self._spell) for r, s in spans.items()}
        return {row: title for row, title in recased.items() if title != self._titles[row]}

    def _finished(self, row: int, draft: str) -> str | None:
        title = self._typed[row]
        is_unread = len(title) > MOST_CHARACTERS or (not title.isascii() and _DAMAGE.search(title))
        # Markup that could not be removed would stand out in a suggestion.
        keeps_markup = row in self._markup and (
            "markup" in self._rules.ignore or self._titles[row] == " ".join(title.split())
        )
        result = None if is_unread or keeps_markup else mended(draft)
        if result and row in self._markup and unescape(result) != result:
            return None
        return result if result and len(result) >= self._rules.min_length else None

    def _spell(self, capitals: str) -> str | None:
        usual = self._rules.lists.spellings.get(capitals)
        # The lists are sure of "iPhone" and "for". Of other words, the catalogue knows better.
        is_sure = usual and usual != usual.capitalize()
        return usual if is_sure else self._usage.spellings.get(capitals, usual)

    def _noted(self) -> Array:
        noted = findings.noted(self._found)
        return noted[~self._rules.is_ignored[noted[:, 1]]] if self._rules.ignore else noted


def _plain(text: str) -> str:
    """Without case, accents, spaces or punctuation, so that "L'Oréal" meets "LOREAL"."""
    return "".join(
        filter(str.isalnum, unicodedata.normalize("NFKD", text[:MOST_CHARACTERS]).lower())
    )
