"""One version, measured on one set of labelled rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct, structs

from listing_tagger.events import Label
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
from listing_tagger.models.predictions import Predictions
from listing_tagger.models.tagger import CHUNK_SIZE, Tagger
from listing_tagger.parts import Array, Part

P = TypeVar("P", bound=Part)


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
    predicted, issues = _tag(tagger, rows)

    # A model repeats the labels that it was taught, wrong ones too.
    place = {(row.id, row.title): index for index, row in enumerate(training_rows)}
    places = np.array([place.get((row.id, row.title), -1) for row in rows])
    seen = places >= 0
    replacements = np.where(seen, len(rows) + np.cumsum(seen) - 1, np.arange(len(rows)))
    predicted = _each_array(
        lambda fresh, old: np.concatenate([fresh, old[places[seen]]])[replacements],
        predicted,
        held_out,
    )
    titles = {title for _, title in place}
    repeated = sum(rows[index].title in titles for index in np.flatnonzero(~seen).tolist())

    result = Evaluation(tagger.version, len(rows), int(seen.sum()), repeated, issues=issues)
    _add_categories(result, tagger, rows, predicted, training_rows)
    for field in ("clarity", "conciseness"):
        grades = np.array([getattr(row, field) for row in rows], np.float32)
        scores = getattr(predicted, field)
        setattr(result, field, score_grades(grades, scores))
        result.likely_wrong_labels += suspect_grades(rows, field, grades, scores)
    result.likely_wrong_labels.sort(key=lambda suspect: -suspect.confidence)
    return result


def _tag(tagger: Tagger, rows: Sequence[Label]) -> tuple[Predictions, list[IssueCount]]:
    chunks, tally = [], IssueTally()
    for start in range(0, len(rows), CHUNK_SIZE):
        chunk = rows[start : start + CHUNK_SIZE]
        tagged = tagger.tag_batch(chunk)
        chunks.append(tagged.predictions)
        for row, event in zip(chunk, tagged.quality, strict=True):
            tally.add(row.title, event.issues, event.suggested_title)
    return _each_array(lambda *arrays: np.concatenate(arrays), *chunks), tally.commonest_first()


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
    answers = _each_array(lambda array: array[labelled], predicted.category)
    result.precision_target = model.stack.acceptance.precision_target
    result.category = score_categories(true_paths, answers, model.taxonomy)

    whole = with_unknown_paths(model.taxonomy, true_paths)
    mistakes = Mistakes(whole.numbers(list(true_paths)), answers.candidates[:, 0], whole)
    result.paths = mistakes.paths_worst_first()
    result.confused_groups = mistakes.confused_groups([row.title for row in rows])
    examples = Counter(row.category for row in training_rows)
    result.likely_wrong_labels += suspect_categories(rows, answers, model.taxonomy, examples)


def _each_array(combine: Callable[..., Array], *parts: P) -> P:
    """A part like the given ones, each of whose arrays is made from theirs."""
    fields: list[Any] = [
        _each_array(combine, *values) if isinstance(values[0], Part) else combine(*values)
        for values in zip(*map(structs.astuple, parts), strict=True)
    ]
    return type(parts[0])(*fields)
