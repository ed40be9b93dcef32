"""One version, measured on one set of labelled rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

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
from listing_tagger.models.families import find_families
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.parts import Array


class Evaluation(Struct):
    model_version: str
    rows: int
    rows_in_training: int
    """These are measured by the predictions of members that never saw them."""
    titles_in_training: int
    """Other rows whose title was in the training data under another id."""
    variants_in_training: int = 0
    """Other rows that are variants of a product in the training data."""
    precision_target: float | None = None
    category: CategoryScores | None = None
    new_products: CategoryScores | None = None
    """The category scores without those variants, if some rows are variants and some are not."""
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
    _add_categories(result, scored, rows, predicted)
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
    result: Evaluation, scored: ScoredVersion, rows: Sequence[Label], predicted: Predictions
) -> None:
    model, training_rows = scored.model.category, scored.rows
    labelled = [index for index, row in enumerate(rows) if row.category]
    if not labelled or model.stack is None:
        return
    rows = [rows[index] for index in labelled]
    true_paths = [row.category or () for row in rows]
    answers = predicted.category[np.array(labelled)]
    families, is_variant = _families(scored, rows)
    result.precision_target = model.stack.acceptance.precision_target
    result.category = score_categories(true_paths, answers, model.taxonomy, families)
    result.variants_in_training = int(is_variant.sum())
    if 0 < result.variants_in_training < len(rows):
        new_paths, is_new = list(compress(true_paths, ~is_variant)), ~is_variant
        result.new_products = score_categories(
            new_paths, answers[is_new], model.taxonomy, families[is_new]
        )

    whole = with_unknown_paths(model.taxonomy, true_paths)
    mistakes = Mistakes(whole.numbers(list(true_paths)), answers.candidates[:, 0], whole)
    result.paths = mistakes.paths_worst_first()
    result.confused_groups = mistakes.confused_groups([row.title for row in rows])
    examples = Counter(row.category for row in training_rows)
    result.likely_wrong_labels += suspect_categories(rows, answers, model.taxonomy, examples)


def _families(scored: ScoredVersion, rows: Sequence[Label]) -> tuple[Array, Array]:
    """Each row's family, and whether the members that score it have seen others of that family."""
    places = scored.places(rows)
    is_unseen = places < 0
    families = find_families([*scored.rows, *compress(rows, is_unseen)])
    places[is_unseen] = np.arange(len(scored.rows), len(families))
    return families[places], is_unseen & (families[places] < len(scored.rows))
