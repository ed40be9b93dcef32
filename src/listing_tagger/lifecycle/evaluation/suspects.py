"""Likely wrong labels: those that a model which never saw them confidently contradicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from listing_tagger.events import CategoryPath, Label
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

LEAST_CONFIDENCE = 0.9
# A model that has hardly seen a path contradicts its rows out of ignorance.
FEWEST_EXAMPLES = 5


class Suspect(Struct):
    row: Label
    field: Literal["category", "clarity", "conciseness"]
    given: CategoryPath | int
    suggested: CategoryPath | int
    confidence: float
    """In the suggestion."""


def suspect_categories(
    rows: Sequence[Label],
    predicted: CategoryPredictions,
    taxonomy: Taxonomy,
    examples: Counter[CategoryPath | None],
) -> Iterator[Suspect]:
    for index in np.flatnonzero(predicted.probabilities[:, 0] >= LEAST_CONFIDENCE).tolist():
        row, best = rows[index], taxonomy.paths[predicted.candidates[index, 0]]
        # A label that only goes deeper than the answer is not contradicted by it.
        if not row.category or row.category[: len(best)] == best:
            continue
        if examples[row.category] >= FEWEST_EXAMPLES:
            confidence = float(predicted.probabilities[index, 0])
            yield Suspect(row, "category", row.category, best, confidence)


def suspect_grades(
    rows: Sequence[Label], field: Literal["clarity", "conciseness"], grades: Array, scores: Array
) -> Iterator[Suspect]:
    for suggested, confidence in ((1, scores), (0, 1 - scores)):
        # Where 95% of titles are clear, 0.9 is no praise: a title must look as good as the typical
        # one that has the suggested grade.
        typical = confidence[grades == suggested]
        least = max(LEAST_CONFIDENCE, np.median(typical) if len(typical) else 0)
        for index in np.flatnonzero((grades == 1 - suggested) & (confidence >= least)).tolist():
            yield Suspect(rows[index], field, 1 - suggested, suggested, float(confidence[index]))
