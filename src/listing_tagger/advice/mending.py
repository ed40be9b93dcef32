"""Applies edits to a title, and tidies the places where it cut."""

import re

from listing_tagger.advice.findings import CAPITALISE, CUT

_OPENING, _CLOSING = tuple("([【（"), tuple(")]】）")
_EMPTY_BRACKETS = {*map(str.__add__, _OPENING, _CLOSING), '""', "**", "“”", "«»"}
# A dash or a dot that touches a word may be part of it: "-18°C", ".5 mm", "Rh-".
_LEADING_SEPARATORS = re.compile(r"(?:[,;:|!]|[-–—/+&.](?!\S)|\s)*")
_TRAILING_SEPARATOR = re.compile(r"(?:[,;:|]|(?<!\S)[-–—/+&])$")


def mended(title: str, edits: list[tuple[int, int, int]]) -> str | None:
    """Each edit is a begin, an end and what to do. None if no word would be left."""
    pieces, piece, at = [], "", 0
    # Of two edits to one word, the cut sorts first and so wins.
    for begin, end, edit in sorted(edits, key=lambda edit: (edit[0], edit[2])):
        if begin < at:
            continue
        piece += title[at:begin]
        if edit == CUT:
            pieces.append(piece)
            piece = ""
        else:
            word = title[begin:end]
            piece += word[0] + word[1:].lower() if edit == CAPITALISE else word.lower()
        at = end
    result = piece + title[at:]
    for piece in reversed(pieces):
        result = _joined(piece, result)
    return " ".join(result.split()) if any(map(str.isalnum, result)) else None


def _joined(left: str, right: str) -> str:
    left, right = left.rstrip(), right.lstrip()
    while left[-1:] + right[:1] in _EMPTY_BRACKETS:
        left, right = left[:-1].rstrip(), right[1:].lstrip()
    opens, closes = left.endswith(_OPENING), right.startswith(_CLOSING)
    bare = _LEADING_SEPARATORS.sub("", right, count=1)
    if opens:
        return left + bare
    if not left:
        return " " + bare
    if closes or not right or bare != right:
        left = _TRAILING_SEPARATOR.sub("", left).rstrip()
    return left + right if closes or right.startswith((",", ";", ":", ". ")) else f"{left} {right}"
