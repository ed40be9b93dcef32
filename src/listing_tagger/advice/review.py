"""One pass over some titles: what is wrong with each, and a draft with what can be mended."""

import unicodedata
from collections.abc import Iterator

import numpy as np

from listing_tagger.advice import findings, repetition, shortening, strays, typography, wording
from listing_tagger.advice.lists import listed
from listing_tagger.advice.mending import ERASED, SEAM, mended
from listing_tagger.advice.reading import read
from listing_tagger.advice.rules import LOST_CHARACTER, TitleRules
from listing_tagger.events import Issue
from listing_tagger.featurizers.text import character_tables, tokenize
from listing_tagger.featurizers.title.usage import ATTRIBUTES, Usage
from listing_tagger.featurizers.title.words import Lexicon
from listing_tagger.parts import Array

# Only so much of a title is read, which bounds its cost and the size of its event.
MOST_CHARACTERS = 500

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

    def issues(self, is_wordy: Array, is_unclear: Array) -> list[list[Issue]]:
        """The faults of each title's wording, with the evidence for its low scores."""
        rules, found, (text, words, rows) = self._rules, self._found, self._reading
        repetition.find_evidence(found, self._reading, is_wordy, is_unclear, rules.lists.implies)
        if rules.banned_words:
            wording.find_banned(found, words, rows, rules.banned.mark(tokenize(text)).lengths)

        issues: list[list[Issue]] = [[] for _ in self._titles]
        for row, fault, subject, named in findings.grouped(self._noted(), "".join(self._titles)):
            if fault != findings.CAPITALS or (named := typography.shouted(named, self._spell)):
                issues[row].append(findings.describe(fault, subject, named, self._lexicon))
        for code, opening, by_row in (
            ("markup", "Leftover markup: ", self._markup),
            (
                "contact_details",
                "Leave out contact details: ",
                strays.contacts_in(self._titles, text),
            ),
        ):
            for row, strayed in by_row.items() if code not in rules.ignore else ():
                distinct = tuple(dict.fromkeys(strayed))[: findings.MOST_WORDS_NAMED]
                issues[row].append(Issue(code, opening + findings.quoted(distinct), distinct))
        for row, title in enumerate(self._typed):
            if not rules.min_length <= len(title) <= rules.max_length:
                issues[row] += rules.length_issues(title)
        return issues

    def missing(self, expected: Array) -> Iterator[tuple[int, str]]:
        """Each title that lacks an attribute whose bit is in `expected`, and that attribute."""
        surely, possibly = wording.attributes_given(*self._reading[1:])
        for row in np.flatnonzero(expected & ~surely & wording.HAS_BRAND).tolist():
            if brand := _plain(self._brands[row]):
                is_given = brand in _NO_BRAND or brand[:4] in _plain(self._typed[row])
                possibly[row] = possibly[row] & ~np.uint8(wording.HAS_BRAND) | is_given
        for bit, attribute in enumerate(ATTRIBUTES):
            for row in np.flatnonzero(expected & ~possibly & 1 << bit).tolist():
                if len(self._typed[row]) <= MOST_CHARACTERS:
                    yield row, attribute

    def drafts(self, is_wordy: Array, is_long: Array) -> dict[int, str | None]:
        """The titles that would change, as mended. None for one that cannot be mended cleanly."""
        (text, words, rows), rules, pairs = self._reading, self._rules, self._usage.collocations
        noted = self._noted()
        allowed = (shortening.ALL_WORDINESS * (is_wordy | is_long)).astype(np.uint8)
        allowed[noted[noted[:, 1] == findings.PROMOTIONAL, 0]] |= shortening.PROMOTIONS
        allowed[noted[noted[:, 1] == findings.REPEATED, 0]] |= shortening.REPEATS
        known = shortening.Knowledge(rules.lists.implies, pairs.keys, pairs.slots)
        if "banned_symbol" in rules.ignore:
            self._draft = text.points.copy()
        self.outcomes = shortening.shorten(self._draft, words, rows, allowed, known)

        changes = np.flatnonzero(self._draft != text.points)
        is_cut = np.diff(changes.searchsorted(text.rows)) > 0
        whole, bounds = (
            self._draft.tobytes().decode("utf-32-le", "surrogatepass"),
            text.rows.tolist(),
        )
        drafts = {row: self._titles[row] for row in self._markup}
        drafts |= {
            row: whole[bounds[row] : bounds[row + 1]] for row in is_cut.nonzero()[0].tolist()
        }
        spans: dict[int, list[list[int]]] = {}
        for row, _, _, begin, end in noted[noted[:, 1] == findings.CAPITALS].tolist():
            spans.setdefault(row, []).append([begin - bounds[row], end - bounds[row]])
        for row, places in spans.items():
            title = self._titles[row]
            # Cuts come first. The next pass then sees the words that are left.
            if row not in drafts and typography.shouted(
                [title[a:b] for a, b in places], self._spell
            ):
                recased = typography.recased(title, places, self._spell)
                drafts |= {row: recased} if recased != title else {}
        # Where much repetition could not be cut, the title was probably not understood.
        is_given_up = ((self.outcomes == shortening.STILL_STUFFED) & ~is_long).tolist()
        return {
            row: mended(draft) if not is_given_up[row] and self._can_mend(row) else None
            for row, draft in drafts.items()
        }

    def _can_mend(self, row: int) -> bool:
        title = self._typed[row]
        if row in self._markup and (
            "markup" in self._rules.ignore or self._titles[row] == " ".join(title.split())
        ):
            return False
        is_damaged = not title.isascii() and any(c in title for c in (LOST_CHARACTER, ERASED, SEAM))
        return len(title) <= MOST_CHARACTERS and not is_damaged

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
