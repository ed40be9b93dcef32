"""Turns a batch's predictions and advice into events."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, repeat

import numpy as np

from listing_tagger.advice.advisor import Advice
from listing_tagger.events import Candidate, CategoryEvent, QualityEvent, Source
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.lifecycle.label_rules import listed_path
from listing_tagger.models.predictions import CategoryPredictions, Predictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

# Four decimal places keep events short.
_SCORE_STEPS = 10_000


class EventMaker:
    """Every path and score that an event can hold is made once, and passed through `prepare`.

    That lets a caller who wants only JSON encode each of them once.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        version: str,
        prepare: Callable[[object], object] | None = None,
        *,
        with_candidates: bool = True,
    ) -> None:
        def table(values: Iterable[object]) -> Array:
            return np.fromiter(map(prepare, values) if prepare else values, object)

        self.prepare = prepare or (lambda value: value)
        self._version, self._with_candidates = version, with_candidates
        # The last row of each is for -1: no score, or no path.
        self._scores = table([*(np.arange(_SCORE_STEPS + 1) / _SCORE_STEPS).tolist(), None])
        self._ids = np.array([*taxonomy.ids, None], object)
        listed = dict(
            zip(taxonomy.paths, map(listed_path, taxonomy.paths, taxonomy.ids), strict=True)
        )
        self._paths = table([*listed.values(), ()])
        self._mapped = [
            np.fromiter([*(prepare(v) if prepare and v else v for v in values), None], object)
            for values in (taxonomy.mapped_paths, taxonomy.mapped_ids)
            if values
        ]
        # Paths × how many of their nodes are accepted.
        last_nodes = np.pad(taxonomy.path_nodes, ((0, 1), (1, 0)), constant_values=-1)
        self._path_starts = table([*(listed.get(node, node) for node in taxonomy.nodes), ()])[
            last_nodes
        ]

    def category_events(
        self, ids: list[str], predicted: CategoryPredictions, sources: Sequence[Source] | None
    ) -> Iterator[CategoryEvent]:
        best, scores = predicted.candidates[:, 0], _score_rows(predicted.probabilities)
        return map(
            CategoryEvent,
            ids,
            self._paths[best].tolist(),
            self._scores[scores[:, 0]].tolist(),
            self._path_starts[best, predicted.accepted_depth].tolist(),
            predicted.needs_review.tolist(),
            self._candidates(predicted.candidates, scores) if self._with_candidates else repeat([]),
            repeat(self._version),
            sources or repeat(None),
            self._ids[best].tolist(),
            *(values[best].tolist() for values in self._mapped),
        )

    def _candidates(self, candidates: Array, scores: Array) -> Iterator[list[Candidate]]:
        present = candidates >= 0
        paths = self._paths[candidates[present]].tolist()
        each = map(Candidate, paths, self._scores[scores[present]].tolist())
        return map(list, map(islice, repeat(each), present.sum(axis=1).tolist()))

    def quality_events(
        self,
        ids: list[str],
        predicted: Predictions,
        advice: Advice,
        sources: Sequence[Source] | None,
    ) -> Iterator[QualityEvent]:
        return map(
            QualityEvent,
            ids,
            self._scores[_score_rows(predicted.clarity)].tolist(),
            self._scores[_score_rows(predicted.conciseness)].tolist(),
            advice.issues,
            advice.suggestions,
            repeat(self._version),
            sources or repeat(None),
            advice.clarity,
            advice.conciseness,
        )


@compiled
def _score_rows(probabilities: Array) -> Array:
    """A model that cannot give a score gives NaN."""
    steps = np.rint(probabilities.astype(np.float64) * _SCORE_STEPS)
    return np.where(np.isnan(steps), -1, steps.clip(0, _SCORE_STEPS)).astype(np.int64)
