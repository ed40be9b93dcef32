"""Figures, and the Markdown that shows them."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

OURS = "listing-tagger"


class Figure(NamedTuple):
    measure: str
    system: str
    runs: Sequence[float]


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [top / bottom for top, bottom in zip(numerators, denominators, strict=True)]


def markdown(figures: Iterable[tuple[str, Figure]]) -> str:
    """A row for each measure and system, and a column for each catalogue."""
    catalogues: dict[str, None] = {}
    measures: dict[str, dict[str, dict[str, str]]] = {}
    for catalogue, figure in figures:
        catalogues[catalogue] = None
        rows = measures.setdefault(figure.measure, {})
        rows.setdefault(figure.system, {})[catalogue] = summary(figure.runs)
    lines = [["Measure", "System", *catalogues], ["---"] * (len(catalogues) + 2)]
    for measure, rows in measures.items():
        for number, (system, cells) in enumerate(rows.items()):
            values = [cells.get(catalogue, "") for catalogue in catalogues]
            lines.append(["" if number else measure, system, *values])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summary(runs: Sequence[float]) -> str:
    """The median, with the lowest and the highest."""
    middle = median(runs)
    places = 0 if middle >= 100 else 1 if middle >= 10 else 2
    spread = f" ({min(runs):,.{places}f}–{max(runs):,.{places}f})" if len(runs) > 1 else ""
    return f"{middle:,.{places}f}{spread}"
