"""One version, measured on one set of labelled rows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from listing_tagger.advice.advisor import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.lifecycle.evaluation.category import (
    CategoryScores,
    score_categories,
    with_unknown_paths,
)
from listing_tagger.lifecycle.evaluation.mistakes import ConfusedGroup, Mistakes, PathScore
from listing_tagger.lifecycle.evaluation.quality import (
    GradeScores,
    IssueCount,
    IssueTally,
    score_grades,
)
from listing_tagger.lifecycle.evaluation.suspects import Suspect, suspect_categories, suspect_grades
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.models.category.model import CategoryModel
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions


class Evaluation(Struct):
    model_version: str
    rows: int
    rows_in_training: int
    """These are measured by the predictions of members that never saw them."""
    titles_in_training: int
    """Other rows whose title was in the training data under another id."""
    precision_target: float | None = None
    category: CategoryScores | None = None
    clarity: GradeScores | None = None
    conciseness: GradeScores | None = None
    issues: list[IssueCount] = []
    paths: list[PathScore] = []
    confused_groups: list[ConfusedGroup] = []
    likely_wrong_labels: list[Suspect] = []


def evaluate(
    scored: ScoredVersion, version: str, rows: Sequence[Label], title_rules: TitleRules
) -> Evaluation:
    model, training_rows = scored.model, scored.rows
    predicted, seen = scored.out_of_sample(rows), scored.places(rows) >= 0
    titles = {row.title for row in training_rows}
    repeated = sum(rows[index].title in titles for index in np.flatnonzero(~seen).tolist())

    issues = _issues(model, rows, title_rules)
    result = Evaluation(version, len(rows), int(seen.sum()), repeated, issues=issues)
    _add_categories(result, model.category, rows, predicted, training_rows)
    for field in ("clarity", "conciseness"):
        grades = np.array([getattr(row, field) for row in rows], np.float32)
        scores = getattr(predicted, field)
        setattr(result, field, score_grades(grades, scores))
        result.likely_wrong_labels += suspect_grades(rows, field, grades, scores)
    result.likely_wrong_labels.sort(key=lambda suspect: -suspect.confidence)
    return result


def _issues(model: Model, rows: Sequence[Label], rules: TitleRules) -> list[IssueCount]:
    tally = IssueTally()
    for chunk in chunks_of(rows):
        advice = advise(chunk, model.predict(Batch(chunk)), model, rules)
        for row, issues, suggested_title in zip(chunk, *advice[:2], strict=True):
            tally.add(row.title, issues, suggested_title)
    return tally.commonest_first()


def _add_categories(
    result: Evaluation,
    model: CategoryModel,
    rows: Sequence[Label],
    predicted: Predictions,
    training_rows: Sequence[Label],
) -> None:
    labelled = [index for index, row in enumerate(rows) if row.category]
    if not labelled or model.stack is None:
        return
    rows = [rows[index] for index in labelled]
    true_paths = [row.category or () for row in rows]
    answers = predicted.category[np.array(labelled)]
    result.precision_target = model.stack.acceptance.precision_target
    result.category = score_categories(true_paths, answers, model.taxonomy)

    whole = with_unknown_paths(model.taxonomy, true_paths)
    mistakes = Mistakes(whole.numbers(list(true_paths)), answers.candidates[:, 0], whole)
    result.paths = mistakes.paths_worst_first()
    result.confused_groups = mistakes.confused_groups([row.title for row in rows])
    examples = Counter(row.category for row in training_rows)
    result.likely_wrong_labels += suspect_categories(rows, answers, model.taxonomy, examples)
