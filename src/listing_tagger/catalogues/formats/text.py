"""Bytes as text, in the one encoding that the user named."""

import io
import itertools
from collections.abc import Iterator
from functools import partial

from listing_tagger.errors import UserError

MAX_LINE_LENGTH = 4_000_000
TOO_LONG = f"is longer than the limit of {MAX_LINE_LENGTH:,} characters"
_BLOCK = 65_536


class TextFile:
    """Bytes that do not decode become lone surrogates, so a reader can name their line."""

    def __init__(self, stream: io.BufferedReader, name: str, encoding: str) -> None:
        self.name, self.encoding = name, encoding
        try:
            self._text = io.TextIOWrapper(stream, encoding, "surrogateescape")
        except LookupError as error:
            raise UserError(
                f"There is no text encoding {encoding!r}. Common ones are cp1252 and utf-16."
            ) from error
        start = self._read(_BLOCK)
        self.has_byte_order_mark = start.startswith("\ufeff")
        self.start = start.removeprefix("\ufeff")
        if self.start[:64].count("\0") > 4:
            raise UserError(f"{name} {self.encoding_advice}")

    @property
    def encoding_advice(self) -> str:
        return (
            f"is not {self.encoding.upper()} text. Name its encoding: --encoding cp1252 for "
            'CSV from Excel in Western Europe or the Americas, or --encoding utf-16 for "Unicode".'
        )

    def blocks(self) -> Iterator[str]:
        return itertools.chain([self.start], iter(partial(self._read, _BLOCK), ""))

    def lines(self) -> Iterator[str]:
        """Without their line ends. Of a line past MAX_LINE_LENGTH, only so much is kept."""
        return itertools.chain.from_iterable(self.line_blocks())

    def line_blocks(self) -> Iterator[list[str]]:
        """Only a block's first line can be longer than the block."""
        unfinished = ""
        for block in self.blocks():
            if len(unfinished) <= MAX_LINE_LENGTH or "\n" in block:
                *lines, unfinished = (unfinished + block).split("\n")
                yield lines
        if unfinished:
            yield [unfinished]

    def _read(self, size: int) -> str:
        try:
            return self._text.read(size)
        except UnicodeError as error:
            raise UserError(f"{self.name} {self.encoding_advice}") from error


def is_decoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
