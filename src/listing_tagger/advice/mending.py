"""Drafts: copies of titles in which the checks erase what can go, and the text that they leave."""

import re

from listing_tagger.advice.reading import ORNAMENTS
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array

# Two code points that Unicode keeps for a program's own use. A seam marks where a cut may have
# left brackets or separators to tidy.
ERASED, SEAM = "\uffff", "\ufffe"
_ERASED, _SEAM = ord(ERASED), ord(SEAM)

_OPENING, _CLOSING = tuple("([【（"), tuple(")]】）")
_EMPTY_BRACKETS = {*map(str.__add__, _OPENING, _CLOSING), "**"}
# A dash or a dot that touches a word may be part of it: "-18°C", ".5 mm", "Rh-".
_LEADING_SEPARATORS = re.compile(r"(?:[,;|!，、]|[-–—.](?!\S)|\s)*")
_TRAILING_SEPARATOR = re.compile(r"(?:[,;|，、]|(?<!\S)[-–—])$")
_LOOSE_END = re.compile(r"(?:\S[-–—]|[*+&/:])$")


@compiled
def erase(draft: Array, begin: int, end: int, leaves_a_seam: bool) -> None:
    for at in range(begin, end):
        draft[at] = _SEAM if draft[at] == _SEAM or (leaves_a_seam and at == begin) else _ERASED


def mended(draft: str) -> str | None:
    """None if the cuts would leave debris, or no word."""
    draft = draft.replace(ERASED, "")
    if SEAM not in draft:
        return " ".join(draft.split())
    *pieces, result = draft.split(SEAM)
    for piece in reversed(pieces):
        left, right = piece.rstrip(ORNAMENTS + " "), result.lstrip(ORNAMENTS + "! ")
        while left[-1:] + right[:1] in _EMPTY_BRACKETS:
            left, right = left[:-1].rstrip(), right[1:].lstrip()
        if _LOOSE_END.search(left) or right.startswith("*"):
            return None
        result = _joined(left, right)
    # An ornament that is left may have been one of a pair.
    is_clean = any(map(str.isalnum, result)) and set(ORNAMENTS).isdisjoint(result)
    return " ".join(result.split()) if is_clean else None


def _joined(left: str, right: str) -> str:
    opens, closes = left.endswith(_OPENING), right.startswith(_CLOSING)
    bare = _LEADING_SEPARATORS.sub("", right, count=1)
    if opens:
        return left + bare
    if not left:
        return " " + bare
    if closes or not right or bare != right or right.startswith(_OPENING):
        left = _TRAILING_SEPARATOR.sub("", left).rstrip()
    return left + right if closes or right.startswith((",", ";", ". ")) else f"{left} {right}"
