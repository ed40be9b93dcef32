"""Sets of label events, as ranges of their positions in the logs that hold them."""

from collections.abc import Iterable

from msgspec import Struct


class Span(Struct, frozen=True, order=True):
    log: str
    """Names one partition of one topic, and is not reused when the topic is made again."""
    start: int
    end: int
    """One past the last position."""


def without(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    left = list(spans)
    for gap in removed:
        left = [piece for span in left for piece in _cut(span, gap) if piece.start < piece.end]
    return left


def size(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)


def _cut(span: Span, gap: Span) -> list[Span]:
    if span.log != gap.log:
        return [span]
    return [
        Span(span.log, span.start, min(span.end, gap.start)),
        Span(span.log, max(span.start, gap.end), span.end),
    ]
