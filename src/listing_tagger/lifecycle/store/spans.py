"""Sets of label events, as ranges of their positions in the logs that hold them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct


class Span(Struct, frozen=True, order=True):
    log: str
    """Names one partition of one topic, and is not reused when the topic is made again."""
    start: int
    end: int
    """One past the last position."""


class Positions:
    """Spans, indexed for quick questions. Labels set aside one by one make thousands of them."""

    def __init__(self, spans: Iterable[Span]) -> None:
        # For each log, the start and the end of each span in turn.
        self._edges: defaultdict[str, list[int]] = defaultdict(list)
        for span in sorted(spans):
            edges = self._edges[span.log]
            if edges and span.start <= edges[-1]:
                edges[-1] = max(edges[-1], span.end)
            elif span.start < span.end:
                edges += span.start, span.end

    def holds(self, log: str, position: int) -> bool:
        return bisect_right(self._edges[log], position) % 2 == 1

    def spans(self) -> list[Span]:
        """The fewest that hold the same positions."""
        return [
            Span(log, start, end)
            for log, edges in self._edges.items()
            for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]

    def outside(self, span: Span) -> list[Span]:
        """The pieces of `span` that it does not hold."""
        edges = self._edges[span.log]
        first, last = bisect_right(edges, span.start), bisect_right(edges, span.end)
        cuts = [span.start, *edges[first:last], span.end][first % 2 :]
        pieces = zip(cuts[::2], cuts[1::2], strict=False)
        return [Span(span.log, start, end) for start, end in pieces if start < end]


def without(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    gaps = Positions(removed)
    return [piece for span in spans for piece in gaps.outside(span)]


def size(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)
