"""JSON Lines, and JSON arrays read one item at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from listing_tagger.catalogues.formats.table import Cells, Table, Unreadable
from listing_tagger.catalogues.formats.text import MAX_LINE_LENGTH, TOO_LONG, TextFile, is_decoded
from listing_tagger.errors import UserError

_ARRAY = re.compile(r"\s*\[\s*[{\]]")
_WRAPPED_ARRAY = re.compile(r'\s*\{\s*"(products|listings|items|rows|records|data)"\s*:\s*\[')
_INDENTED_OBJECT = re.compile(r"\s*\{[ \t]*\n")


def read(text: TextFile) -> Table:
    if _ARRAY.match(text.start):
        return Table(_items(text, "item"), None, "item")
    if wrapped := _WRAPPED_ARRAY.match(text.start):
        return Table(_items(text, f"{wrapped[1]}.item"), None, "item")
    if _INDENTED_OBJECT.match(text.start):
        return Table(_items(text, ""), None, "item")
    return Table(_lines(text), None)


def _lines(text: TextFile) -> Iterator[tuple[int, Cells | Unreadable]]:
    decode = msgspec.json.Decoder(dict).decode
    for number, line in enumerate(text.lines(), 1):
        if len(line) > MAX_LINE_LENGTH:
            yield number, Unreadable(f"it {TOO_LONG}")
            continue
        try:
            yield number, decode(line)
        except (ValueError, RecursionError):
            if not is_decoded(line):
                yield number, Unreadable(f"it {text.encoding_advice}")
            elif line.strip():
                yield number, _decode_leniently(line)


def _decode_leniently(line: str) -> Cells | Unreadable:
    """Python and pandas write a missing number as NaN, which is not JSON."""
    try:
        value = json.loads(line.removeprefix("\ufeff"), parse_constant=lambda _: None)
        msgspec.json.encode(value)  # Refuses a lone surrogate, which no output could hold.
    except (ValueError, RecursionError) as error:
        return Unreadable(f"it is not valid JSON: {getattr(error, 'msg', error)}")
    return _as_cells(value)


def _items(text: TextFile, prefix: str) -> Iterator[tuple[int, Cells | Unreadable]]:
    import ijson

    parsed = ijson.sendable_list()
    parser = ijson.items_coro(parsed, prefix, use_float=True, multiple_values=True)
    count = 0
    try:
        for block in text.blocks():
            parser.send(block.encode())
            yield from enumerate(map(_as_cells, parsed), count + 1)
            count += len(parsed)
            parsed.clear()
        parser.close()
    except UnicodeError as error:
        raise UserError(f"{text.name} {text.encoding_advice}") from error
    except ijson.JSONError as error:
        raise UserError(
            f"{text.name} is not valid JSON after item {count + len(parsed):,} "
            f"({str(error).splitlines()[0]}). Mend it there, or export it again."
        ) from error


def _as_cells(value: Any) -> Cells | Unreadable:
    return value if isinstance(value, dict) else Unreadable("it is not a JSON object")
