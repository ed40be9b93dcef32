"""Plain text in which a seller's words cannot drive the terminal."""

from collections.abc import Iterable


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    """Names in one column and values in the next."""
    pairs = [(printable(name), printable(value)) for name, value in lines]
    width = max((len(name) for name, value in pairs if value), default=0)
    return "\n".join(f"{name:{width}}  {value}".rstrip() for name, value in pairs)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
