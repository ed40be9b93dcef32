"""The measures of title quality."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from sklearn.metrics import roc_auc_score

from listing_tagger.events import Issue
from listing_tagger.lifecycle.evaluation.calibration import Bin, calibration_bins, calibration_error
from listing_tagger.parts import Array

_EXAMPLES = 3


class GradeScores(Struct):
    rows: int
    pass_rate: float
    rmse: float
    rmse_of_the_mean: float
    """What always answering the pass rate would score."""
    auc: float | None
    """None when every grade is the same."""
    calibration_error: float
    calibration: list[Bin]


class IssueExample(Struct):
    title: str
    message: str
    suggested_title: str | None


class IssueCount(Struct):
    code: str
    titles: int = 0
    examples: list[IssueExample] = []


def score_grades(grades: Array, scores: Array) -> GradeScores | None:
    """Either array has NaN where it has nothing to say."""
    both = ~np.isnan(grades + scores)
    if not both.any():
        return None
    grades, scores = grades[both].astype(np.float64), scores[both].astype(np.float64)
    bins = calibration_bins(scores, grades)
    return GradeScores(
        rows=len(grades),
        pass_rate=float(grades.mean()),
        rmse=float(np.sqrt(np.mean((scores - grades) ** 2))),
        rmse_of_the_mean=float(grades.std()),
        auc=float(roc_auc_score(grades, scores)) if grades.std() else None,
        calibration_error=calibration_error(bins),
        calibration=bins,
    )


class IssueTally:
    """Counts the titles that have each kind of issue, and keeps the first few."""

    def __init__(self) -> None:
        self._by_code: dict[str, IssueCount] = {}

    def add(self, title: str, issues: Sequence[Issue], suggested_title: str | None) -> None:
        for code, issue in {issue.code: issue for issue in reversed(issues)}.items():
            count = self._by_code.setdefault(code, IssueCount(code))
            count.titles += 1
            if len(count.examples) < _EXAMPLES and all(title != e.title for e in count.examples):
                count.examples.append(IssueExample(title, issue.message, suggested_title))

    def commonest_first(self) -> list[IssueCount]:
        return sorted(self._by_code.values(), key=lambda count: (-count.titles, count.code))
