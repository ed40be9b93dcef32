"""Aligned plain text in which a seller's words cannot drive the terminal."""

from collections.abc import Iterable

from listing_tagger.events import CategoryPath


def path_text(path: CategoryPath) -> str:
    return " > ".join(path)


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    """Names in one column and values in the next."""
    pairs = [(_printable(name), _printable(value)) for name, value in lines]
    width = max((len(name) for name, value in pairs if value), default=0)
    return "\n".join(f"{name:{width}}  {value}".rstrip() for name, value in pairs)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
