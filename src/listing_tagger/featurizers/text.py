"""The one text path for training and serving: markup out, Unicode normalised, words hashed."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array

SPACE, PUNCTUATION, IGNORED, LETTER, DIGIT, UNSPACED = range(6)

HASH_SEED = np.uint64(0xCBF29CE484222325)
_HASH_PRIME = np.uint64(0x9E3779B97F4A7C15)
_TABLE_SIZE = 0x20000  # The planes above hold ideographs, and almost nothing else.
_UNSPACED_BLOCKS = (
    (0x0E00, 0x0F00),  # Thai, Lao
    (0x1000, 0x10A0),  # Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x3040, 0x3100),  # Hiragana, Katakana
    (0x3400, 0xA000),  # Han
)
_LONGEST_TAG = 2_000
# Python refuses to read a number of thousands of digits, and eight are past Unicode's end already.
_LONG_ENTITY = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")
# Every character that can become a combining mark is in this class, along with harmless symbols.
_PILE_OF_MARKS = re.compile(r"[^\0-\u02ff](?:[^\w\0-\u02ff]|[\uff9e\uff9f]){30}")
# Text that is parted before an ASCII character normalises as it would whole.
_PIECE = re.compile(r".{1,2000}(?=[\0-\x7f]|\Z)|.{2000}", re.DOTALL)
_FEW_CHARACTERS = 200
_A, _Z, _OPEN, _CLOSE, _SLASH, _BANG, _QUESTION, _BLANK = b"az<>/!? "
_STYLE, _SCRIPT, _END_OF_CODE = (np.array(list(word)) for word in (b"style", b"script", b"</s"))


class Tokens(NamedTuple):
    """The words of a batch of texts."""

    letters: Array
    """Lower-cased code points: word `w` is `letters[starts[w]:starts[w + 1]]`."""
    starts: Array
    hashes: Array
    """A 64-bit hash of each word."""
    rows: Array
    """Text `i` holds the words `rows[i]` to `rows[i + 1]`."""

    def word(self, index: int) -> str:
        return self.letters[self.starts[index] : self.starts[index + 1]].tobytes().decode("utf-32")


class Characters(NamedTuple):
    """A batch of texts as code points: text `i` is `points[rows[i]:rows[i + 1]]`."""

    points: Array
    rows: Array


def unescape(text: str) -> str:
    """Resolves HTML entities. Unlike `html.unescape`, it never raises."""
    return html.unescape(_LONG_ENTITY.sub(r"&#\1", text) if "&#" in text else text)


def normalise(text: str) -> str:
    """Resolves entities and applies NFKC, in linear time. Tags are left to `tokenize`.

    NFKC can turn one character into 18, so the result is cut at twice the text's length plus 64.
    """
    if "&" in text:
        # A no-break space would become a space anyway, but takes the text off NFKC's quick path.
        text = unescape(text.replace("&nbsp;", " "))
    if text.isascii():
        return text
    longest = 2 * len(text) + 64
    if len(text) <= _FEW_CHARACTERS or len(text) - _ascii_count(text) <= _FEW_CHARACTERS:
        return unicodedata.normalize("NFKC", text)[:longest]
    if unicodedata.is_normalized("NFKC", text):
        return text
    # NFKC sorts a run of marks in quadratic time. As in Unicode's stream-safe format, an invisible
    # character breaks up runs that are longer than any language needs.
    text, normal = _PILE_OF_MARKS.sub("\\g<0>\N{WORD JOINER}", text), ""
    for piece in _PIECE.findall(text):
        if len(normal) < longest:
            normal += unicodedata.normalize("NFKC", piece)
    return normal[:longest]


def _ascii_count(text: str) -> int:
    return len(text.encode("ascii", "ignore"))


def characters(texts: Sequence[str]) -> Characters:
    rows = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
    return Characters(np.frombuffer(encoded, np.uint32), rows)


def normalised_characters(texts: Sequence[str | None]) -> Characters:
    if not any(texts):
        return Characters(np.frombuffer(b"", np.uint32), np.zeros(len(texts) + 1, np.int64))
    return characters([normalise(text) if text else "" for text in texts])


def tokenize(
    texts: Sequence[str | None] | Characters, *, join_at_punctuation: bool = False
) -> Tokens:
    """Splits texts into lower-cased words. Strings are normalised first, and `Characters` are not.

    Scripts written without spaces give overlapping pairs of characters. With
    `join_at_punctuation`, "7g/0.24oz" is the one word "7g024oz".
    """
    points, rows = texts if isinstance(texts, Characters) else normalised_characters(texts)
    return Tokens(*_scan(points, rows, *character_tables(), join_at_punctuation, False)[:4])


def locate(texts: Characters) -> tuple[Tokens, Array]:
    """The words that `tokenize` finds, and the offset of each letter in `texts.points`."""
    *tokens, offsets = _scan(*texts, *character_tables(), False, True)
    return Tokens(*tokens), offsets


@cache
def character_tables() -> tuple[Array, Array]:
    """The kind of each code point, and its lower case."""
    every = np.arange(_TABLE_SIZE, dtype=np.uint32)
    glyphs = every.view("<U1")
    categories = np.array(list(map(unicodedata.category, map(chr, range(_TABLE_SIZE)))))
    major = categories.astype("<U1")
    kinds = np.full(_TABLE_SIZE, PUNCTUATION, np.uint8)
    kinds[(major == "L") | (major == "M")] = LETTER
    kinds[major == "N"] = DIGIT
    kinds[(major == "Z") | (categories == "Cc")] = SPACE
    for first, end in _UNSPACED_BLOCKS:
        block = kinds[first:end]
        block[block == LETTER] = UNSPACED
    kinds[categories == "Cf"] = IGNORED
    kinds[0xFE00:0xFE10] = IGNORED  # Variation selectors are marks, but only restyle an emoji.
    kinds[[ord("'"), ord("’")]] = IGNORED  # "Men's" and "mens" are one word.
    lower = every.copy()
    capitals = (categories == "Lu") | (categories == "Lt")
    lower[capitals] = [ord(glyph.lower()[0]) for glyph in glyphs[capitals].tolist()]
    lower[ord("ς")] = ord("σ")
    return kinds, lower


@compiled
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """One step of the hash that names words, n-grams and pairs of words."""
    state = (state ^ np.uint64(value)) * _HASH_PRIME
    return state ^ (state >> np.uint64(32))


@compiled
def _spells(points: Array, at: int, end: int, word: Array) -> bool:
    if at + len(word) > end:
        return False
    for offset in range(len(word)):  # noqa: SIM110 (numba has no generator expressions)
        if points[at + offset] | 0x20 != word[offset]:
            return False
    return True


@compiled
def markup_end(points: Array, at: int, end: int) -> int:
    """Where the tag that opens at `at` ends, or `at` itself if that "<" is plain text."""
    if at + 1 >= end:
        return at
    first = points[at + 1]
    if not (_A <= first | 0x20 <= _Z or first in (_SLASH, _BANG, _QUESTION)):
        return at
    for close in range(at + 1, min(end, at + _LONGEST_TAG)):
        if points[close] == _OPEN:
            break
        if points[close] != _CLOSE:
            continue
        if _spells(points, at + 1, end, _STYLE) or _spells(points, at + 1, end, _SCRIPT):
            # Their content is code, not text.
            while close + 1 < end and not _spells(points, close + 1, end, _END_OF_CODE):
                close += 1
        return close + 1
    return at


@compiled
def _scan(
    points: Array, bounds: Array, kinds: Array, lower: Array, join: bool, with_offsets: bool
) -> tuple[Array, Array, Array, Array, Array]:
    letters = np.empty(2 * len(points), np.uint32)
    offsets = np.empty(len(letters) * with_offsets, np.int64)
    starts = np.empty(len(points) + 1, np.int64)
    hashes = np.empty(len(points), np.uint64)
    rows = np.zeros(len(bounds), np.int64)
    starts[0] = size = count = 0
    last_separator = SPACE if join else PUNCTUATION
    for text in range(len(bounds) - 1):
        at, end = bounds[text], bounds[text + 1]
        state, unspaced = HASH_SEED, False
        while at <= end:
            # Most characters just continue or end a spaced word, and need none of the tests below.
            while at < end and not unspaced:
                point = points[np.uint64(at)]
                if point >= _TABLE_SIZE:
                    break
                if LETTER <= kinds[point] <= DIGIT:
                    letters[np.uint64(size)] = lower[point]
                    if with_offsets:
                        offsets[np.uint64(size)] = at
                    state = mix(state, lower[point])
                    size += 1
                elif (kinds[point] <= last_separator) & (point != _OPEN):
                    hashes[np.uint64(count)], state = state, HASH_SEED
                    count += size > starts[np.uint64(count)]
                    starts[np.uint64(count)] = size
                else:
                    break
                at += 1
            point = points[at] if at < end else np.uint32(_BLANK)
            kind = kinds[point] if point < _TABLE_SIZE else UNSPACED
            tag_end = markup_end(points, at, end) if point == _OPEN else at
            if tag_end > at:
                kind, at = SPACE, tag_end
            else:
                at += 1
            if kind == IGNORED or (join and kind == PUNCTUATION):
                continue
            length = size - starts[count]
            pair_is_full = unspaced and length == 2
            if length and (kind < LETTER or unspaced != (kind == UNSPACED) or pair_is_full):
                hashes[count] = state
                count += 1
                starts[count] = size
                state = HASH_SEED
                if pair_is_full and kind == UNSPACED:
                    letters[size] = letters[size - 1]
                    if with_offsets:
                        offsets[size] = offsets[size - 1]
                    state = mix(state, letters[size])
                    size += 1
            if kind >= LETTER:
                letters[size] = lower[point] if point < _TABLE_SIZE else point
                if with_offsets:
                    offsets[size] = at - 1
                state = mix(state, letters[size])
                size += 1
                unspaced = kind == UNSPACED
        rows[text + 1] = count
    return letters[:size], starts[: count + 1], hashes[:count], rows, offsets[:size]
