"""Where the checks note what they find, and how that is put to the seller."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import get_args

import numpy as np

from listing_tagger.advice.rules import LOST_CHARACTER, IssueCode
from listing_tagger.events import Issue
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.title.words import Lexicon
from listing_tagger.parts import Array

MOST_WORDS_NAMED = 10
_BETWEEN = '", "'

CODES: tuple[IssueCode, ...] = get_args(IssueCode)
REPEATED, SYNONYMS, NO_NOUN, MISSPELT, PROMOTIONAL, CAPITALS, SYMBOL, BANNED, WORDY, UNCLEAR = (
    range(10)
)

# The subjects of WORDY and UNCLEAR: the kinds of evidence for a low score.
SAID_AGAIN, ALIKE, PRODUCTS, FILLING, DETAILS = range(5)
_EVIDENCE = {
    WORDY: (
        "The title is wordy, and repeats ",
        "The title is wordy, and says much the same with ",
        "The title is wordy, and piles up names of products: ",
        "The title is wordy, and these words weigh on its score: ",
        "The title is wordy, so keep only those of these that buyers need: ",
    ),
    UNCLEAR: (
        *[""] * PRODUCTS,
        "The title is unclear about which of these is for sale: ",
        "The title is unclear, and these words lower its score: ",
        "The title is unclear, so say more plainly what these describe: ",
    ),
}


def room_for(rows: int) -> Array:
    """For rows of: title, fault, subject, begin and end. The first row holds their number.

    One issue is made of the rows that share a title, a fault and a subject.
    """
    found = np.empty((rows + 1, 5), np.int32)
    found[0, 0] = 0
    return found


@compiled
def note(found: Array, title: int, fault: int, subject: int, begin: int, end: int) -> None:
    row = found[0, 0] = min(found[0, 0] + 1, len(found) - 1)
    found[row, 0], found[row, 1], found[row, 2] = title, fault, subject
    found[row, 3], found[row, 4] = begin, end


def noted(found: Array) -> Array:
    return found[1 : found[0, 0] + 1]


def grouped(rows: Array, text: str) -> Iterator[tuple[int, int, int, tuple[str, ...]]]:
    """The title, fault, subject and words of each issue. `text` holds all the titles."""
    if not len(rows):
        return iter(())
    keys = rows[:, :3] @ np.array([1 << 40, 1 << 32, 1])
    order = keys.argsort(kind="stable")
    rows, firsts = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    named = tuple([text[begin:end] for begin, end in zip(*rows[:, 3:].T.tolist(), strict=True)])
    groups = [named[first:end] for first, end in pairwise([*firsts.tolist(), len(named)])]
    return zip(*rows[firsts, :3].T.tolist(), groups, strict=True)


def describe(fault: int, subject: int, mentions: tuple[str, ...], lexicon: Lexicon) -> Issue:
    if fault >= WORDY:
        words = mentions[:MOST_WORDS_NAMED]
        return Issue(CODES[fault], f'{_EVIDENCE[fault][subject]}"{_BETWEEN.join(words)}"', words)
    words = tuple(dict.fromkeys(mentions))[:MOST_WORDS_NAMED]
    if fault == PROMOTIONAL:
        message = f"Leave out promotion: {quoted(words)}"
    elif fault == BANNED:
        message = f"The marketplace does not allow {quoted(words)}"
    elif fault == REPEATED:
        # Lower-casing a Turkish "İ" would add a stray dot.
        words = (words[0] if "İ" in words[0] else words[0].lower(),)
        message = f'"{words[0]}" appears {len(mentions)} times'
    elif fault == SYNONYMS:
        message = f"{quoted(words)} name much the same thing; keep the best one"
    elif fault == NO_NOUN:
        words, message = (), "No word says what the product is"
    elif fault == MISSPELT:
        message = f'{quoted(words)} may be a misspelling of "{lexicon.speller.words[subject]}"'
    elif fault == CAPITALS:
        message = "Most of the title is in capitals"
    elif "".join(words).strip(LOST_CHARACTER):
        message = f"A title may not contain {quoted(words)}"
    else:
        message = f'"{LOST_CHARACTER}" stands where a character was lost; type it again'
    return Issue(CODES[fault], message, words)


def quoted(words: Sequence[str]) -> str:
    return f'"{_BETWEEN.join(words)}"'
