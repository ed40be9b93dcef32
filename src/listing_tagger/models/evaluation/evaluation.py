"""One version, measured on one set of labelled rows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.models.evaluation.category import (
    CategoryScores,
    score_categories,
    with_unknown_paths,
)
from listing_tagger.models.evaluation.mistakes import ConfusedGroup, Mistakes, PathScore
from listing_tagger.models.evaluation.quality import (
    GradeScores,
    IssueCount,
    IssueTally,
    score_grades,
)
from listing_tagger.models.evaluation.suspects import Suspect, suspect_categories, suspect_grades
from listing_tagger.models.held_out import TaughtModel
from listing_tagger.models.predictions import Predictions
from listing_tagger.models.tagger import Tagger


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
    tagger: Tagger, rows: Sequence[Label], training_rows: Sequence[Label], held_out: Predictions
) -> Evaluation:
    """`held_out` is the version's out-of-fold prediction for each of its `training_rows`."""
    taught = TaughtModel(tagger.model, training_rows, held_out)
    predicted, seen = taught.out_of_sample(rows), taught.places(rows) >= 0
    titles = {row.title for row in training_rows}
    repeated = sum(rows[index].title in titles for index in np.flatnonzero(~seen).tolist())

    issues = _issues(tagger, rows)
    result = Evaluation(tagger.version, len(rows), int(seen.sum()), repeated, issues=issues)
    _add_categories(result, tagger, rows, predicted, training_rows)
    for field in ("clarity", "conciseness"):
        grades = np.array([getattr(row, field) for row in rows], np.float32)
        scores = getattr(predicted, field)
        setattr(result, field, score_grades(grades, scores))
        result.likely_wrong_labels += suspect_grades(rows, field, grades, scores)
    result.likely_wrong_labels.sort(key=lambda suspect: -suspect.confidence)
    return result


def _issues(tagger: Tagger, rows: Sequence[Label]) -> list[IssueCount]:
    tally = IssueTally()
    for chunk in chunks_of(rows):
        advice = tagger.model.quality.advise(Batch(chunk), tagger.title_rules)
        for row, issues, suggested_title in zip(chunk, *advice, strict=True):
            tally.add(row.title, issues, suggested_title)
    return tally.commonest_first()


def _add_categories(
    result: Evaluation,
    tagger: Tagger,
    rows: Sequence[Label],
    predicted: Predictions,
    training_rows: Sequence[Label],
) -> None:
    model = tagger.model.category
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
