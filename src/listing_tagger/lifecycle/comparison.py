"""Two versions on the same labelled rows: for `evaluate --against`, and for `train`."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from listing_tagger.events import CategoryPath, Label
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.models.families import find_families
from listing_tagger.parts import Array

EXAMPLES = 10
# What "much worse" means. Halving a catalogue costs about a twentieth of its accuracy.
MOST_ACCURACY_LOST = 0.15
MOST_RMSE_GAINED = 0.25
STANDARD_ERRORS = 3.0

_Z_95 = 1.96


class Example(Struct):
    id: str
    title: str
    label: CategoryPath
    wrong_answer: CategoryPath


class Side(Struct):
    """One version's results. Those for categories are None where no row has one."""

    model_version: str
    top_1: float | None = None
    coverage: float | None = None
    precision: float | None = None
    clarity_rmse: float | None = None
    conciseness_rmse: float | None = None
    alone_right: int = 0
    """Rows that this version gets right and the other does not."""
    examples: list[Example] = []
    """Some of those, with the other's surest mistakes first."""


class Comparison(Struct):
    this: Side
    other: Side
    top_1_difference: float | None = None
    top_1_interval: tuple[float, float] | None = None
    """The 95% interval of the difference, which counts product families and not rows."""


class Answers:
    """A version's out-of-sample answers for labelled rows."""

    def __init__(
        self, name: str, version: ScoredVersion, rules: LabelRules, rows: Sequence[Label]
    ) -> None:
        self.name, self.rules, self.rows = name, rules, rows
        self.predicted = version.out_of_sample(rows)
        self.labelled = np.flatnonzero([bool(row.category) for row in rows])
        self.categories = self.predicted.category[self.labelled]
        paths = [*version.model.category.taxonomy.paths, ()]
        self.paths = [paths[best] for best in self.categories.candidates[:, 0].tolist()]

    def right(self, other: "Answers") -> Array:
        """A mapping may stand between the two, so a category counts under either one's name."""
        labels = [self.rows[row].category or () for row in self.labelled.tolist()]
        pairs = list(zip(self.paths, labels, strict=True))
        same = {
            (path, label): bool(path)
            and (path == self.rules.destination(label) or other.rules.destination(path) == label)
            for path, label in set(pairs)
        }
        return np.array([same[pair] for pair in pairs], np.bool_)

    def squared_errors(self, target: str) -> Array:
        """NaN where the row has no such grade, or the version gives no such score."""
        grades = np.array([getattr(row, target) for row in self.rows], np.float64)
        return (getattr(self.predicted, target) - grades) ** 2


def compare_versions(this: Answers, other: Answers) -> Comparison:
    right, other_right = this.right(other), other.right(this)
    result = Comparison(
        _side(this, right, other, other_right), _side(other, other_right, this, right)
    )
    if len(right):
        families = find_families([this.rows[row] for row in this.labelled.tolist()])
        difference, error = _mean_and_error(right.astype(float) - other_right, families)
        result.top_1_difference = difference
        result.top_1_interval = difference - _Z_95 * error, difference + _Z_95 * error
    return result


def shortfalls(
    candidate: ScoredVersion, live: ScoredVersion, rules: LabelRules, targets: Sequence[str]
) -> list[str]:
    """A sentence for each way in which the candidate is much worse on the live version's rows.

    Its own rows would not do, since a model of three rows scores perfectly on them. `rules` are
    the candidate's, and `targets` the grades to compare.
    """
    rows, _ = rules.apply(live.rows)
    new = Answers("candidate", candidate, rules, rows)
    old = Answers("live", live, LabelRules(), rows)
    found = []
    if len(old.labelled):
        labels = [rows[row].category or () for row in old.labelled.tolist()]
        # A category that was split is not lost, so an answer below the label counts.
        pairs = zip(new.paths, labels, strict=True)
        now = np.array([path[: len(label)] == label for path, label in pairs], float)
        before = old.right(new).astype(float)
        if _exceeds(before - now, MOST_ACCURACY_LOST * before.mean()):
            found.append(
                f"Of the {len(now):,} listings whose category the live version learned, it gets "
                f"{now.mean():.1%} right, where the live version gets {before.mean():.1%}."
            )
    for target in targets:
        before, now = old.squared_errors(target), new.squared_errors(target)
        before, now = before[np.isfinite(before)], now[np.isfinite(before)]
        if np.isnan(now).any():
            found.append(f"It gives no {target} score, where the live version does.")
        elif len(now) and _exceeds(now - before, ((1 + MOST_RMSE_GAINED) ** 2 - 1) * before.mean()):
            found.append(
                f"Its RMSE for {target} is {now.mean() ** 0.5:.3f}, "
                f"where the live version's is {before.mean() ** 0.5:.3f}."
            )
    return found


def _side(answers: Answers, right: Array, other: Answers, other_right: Array) -> Side:
    side = Side(answers.name)
    for target in ("clarity", "conciseness"):
        if np.isfinite(errors := answers.squared_errors(target)).any():
            setattr(side, f"{target}_rmse", float(np.nanmean(errors) ** 0.5))
    if len(right):
        accepted = ~answers.categories.needs_review
        side.top_1, side.coverage = float(right.mean()), float(accepted.mean())
        side.precision = float(right[accepted].mean()) if accepted.any() else None
        won = np.flatnonzero(right & ~other_right)
        side.alone_right = len(won)
        surest = won[np.argsort(-other.categories.probabilities[won, 0], kind="stable")]
        for place in surest[:EXAMPLES].tolist():
            row = answers.rows[answers.labelled[place]]
            side.examples.append(Example(row.id, row.title, row.category or (), other.paths[place]))
    return side


def _exceeds(losses: Array, tolerance: float) -> bool:
    """Whether their mean is over the tolerance, and too large to be chance."""
    chance = STANDARD_ERRORS * np.linalg.norm(losses) / len(losses)
    return bool(losses.mean() > max(tolerance, float(chance)))


def _mean_and_error(values: Array, families: Array) -> tuple[float, float]:
    mean = values.mean()
    return float(mean), float(np.linalg.norm(np.bincount(families, values - mean)) / len(values))
