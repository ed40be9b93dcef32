"""Two versions side by side, in words and figures."""

from listing_tagger.events import path_text
from listing_tagger.lifecycle.comparison import Comparison, Side
from listing_tagger.terminal import aligned
from listing_tagger.web.report.summary import percent


def measures(comparison: Comparison) -> list[tuple[str, str, str]]:
    """Each measure's name, with its value for this version and for the other."""

    def rmse(value: float | None) -> str:
        return "n/a" if value is None else f"{value:.4f}"

    rows = []
    for name, field, shown in (
        ("Accuracy, top 1", "top_1", percent),
        ("Need no review", "coverage", percent),
        ("Right, of those", "precision", percent),
        ("Clarity RMSE", "clarity_rmse", rmse),
        ("Conciseness RMSE", "conciseness_rmse", rmse),
    ):
        this, other = getattr(comparison.this, field), getattr(comparison.other, field)
        if this is not None or other is not None:
            rows.append((name, shown(this), shown(other)))
    return rows


def conclusion(comparison: Comparison) -> str:
    if comparison.top_1_difference is None or comparison.top_1_interval is None:
        return ""
    low, high = comparison.top_1_interval
    chance = ", which may be chance" if low <= 0 <= high else ""
    return (
        f"Top-1 differs by {100 * comparison.top_1_difference:+.1f} points "
        f"(95% interval {100 * low:+.1f} to {100 * high:+.1f}){chance}."
    )


def summary(comparison: Comparison) -> str:
    sides = comparison.this, comparison.other
    table = [("Version", *(side.model_version for side in sides)), *measures(comparison)]
    width = max(len(this) for _, this, _ in table)
    parts = [aligned((name, f"{this:{width}}  {other}") for name, this, other in table)]
    if verdict := conclusion(comparison):
        parts += [verdict, *map(_alone_right, sides)]
    return "\n\n".join(parts)


def _alone_right(side: Side) -> str:
    lines = [(f"Only {side.model_version} is right on {side.alone_right:,} rows", "")]
    for example in side.examples:
        lines += [
            (f"  {example.id}: {example.title}"[:200], ""),
            ("    is", path_text(example.label)),
            ("    and not", path_text(example.wrong_answer) or "(no answer)"),
        ]
    return aligned(lines)
