"""The measures of a category model. docs/evaluation.md defines each."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from sklearn.metrics import f1_score

from listing_tagger.events import CategoryPath
from listing_tagger.lifecycle.evaluation.calibration import Bin, calibration_bins, calibration_error
from listing_tagger.models.category.precision import precision_interval
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

TOP_K = (1, 3, 6)
_CURVE_POINTS = 100

Interval = tuple[float, float]
"""With 95% confidence, counting product families."""


class CurvePoint(Struct):
    threshold: float
    coverage: float
    precision: float


class CategoryScores(Struct):
    rows: int
    families: int
    top_1: float
    top_1_interval: Interval
    top_3: float
    top_6: float
    label_recall: dict[int, float]
    """By the number of candidates, as are the next two."""
    probability_precision: dict[int, float]
    label_correlation: dict[int, float]
    accuracy_by_depth: dict[int, float]
    weighted_f1: float
    macro_f1: float
    weighted_f1_over_levels: float
    hierarchical_f1: float
    calibration_error: float
    coverage: float
    """The share of rows that need no review."""
    precision: float | None
    """Among those."""
    precision_interval: Interval | None
    accepted_coverage: float
    """The share of rows whose accepted path has at least one node."""
    accepted_precision: float | None
    accepted_precision_interval: Interval | None
    abstained: float
    unknown_to_model: float
    calibration: list[Bin]
    precision_by_coverage: list[CurvePoint]


def with_unknown_paths(taxonomy: Taxonomy, true_paths: Sequence[CategoryPath]) -> Taxonomy:
    """Paths that the model never saw come last, so its own keep their numbers."""
    unknown = sorted(set(true_paths).difference(taxonomy.paths))
    return Taxonomy([*taxonomy.paths, *unknown], [*taxonomy.ids, *[None] * len(unknown)])


def score_categories(
    true_paths: Sequence[CategoryPath],
    predicted: CategoryPredictions,
    taxonomy: Taxonomy,
    families: Array,
) -> CategoryScores:
    """An abstention is wrong, and so is any answer for a path that the model does not know."""
    whole = with_unknown_paths(taxonomy, true_paths)
    true = whole.numbers(list(true_paths))
    best, confidence = predicted.candidates[:, 0], predicted.probabilities[:, 0]
    hits = predicted.candidates == true[:, None]
    right = hits[:, 0]

    # The last row stands for candidate -1, which has no nodes.
    nodes = np.vstack([whole.path_nodes, np.full(whole.depth, -1, np.int32)])
    true_nodes, candidate_nodes = nodes[true], nodes[predicted.candidates]
    best_nodes, reaches = candidate_nodes[:, 0], true_nodes >= 0
    shared = (candidate_nodes == true_nodes[:, None]) & reaches[:, None]
    levels = [(depth, rows) for depth, rows in enumerate(reaches.T) if rows.any()]

    accepted = predicted.accepted_depth > 0
    accepted_right = shared[:, 0].sum(axis=1) >= predicted.accepted_depth

    def interval(outcomes: Array, rows: Array) -> Interval | None:
        return precision_interval(outcomes[rows], families[rows]) if rows.any() else None

    bins = calibration_bins(confidence, right)
    top_1, top_3, top_6 = (_mean(hits[:, :k].any(axis=1)) for k in TOP_K)
    return CategoryScores(
        rows=len(true),
        families=len(np.unique(families)),
        top_1=top_1,
        top_1_interval=precision_interval(right, families),
        top_3=top_3,
        top_6=top_6,
        label_recall={k: _mean_share(shared[:, :k].any(axis=1), reaches) for k in TOP_K},
        probability_precision={
            k: _mean_share((predicted.probabilities * hits)[:, :k], predicted.probabilities[:, :k])
            for k in TOP_K
        },
        label_correlation={k: _label_correlation(candidate_nodes[:, :k]) for k in TOP_K},
        accuracy_by_depth={depth + 1: _mean(shared[rows, 0, depth]) for depth, rows in levels},
        weighted_f1=_f1(true, best, "weighted"),
        macro_f1=_f1(true, best, "macro"),
        weighted_f1_over_levels=_mean(
            [_f1(true_nodes[rows, d], best_nodes[rows, d], "weighted") for d, rows in levels]
        ),
        hierarchical_f1=float(2 * shared[:, 0].sum() / (reaches.sum() + (best_nodes >= 0).sum())),
        calibration_error=calibration_error(bins),
        coverage=_mean(~predicted.needs_review),
        precision=_mean_if_any(right[~predicted.needs_review]),
        precision_interval=interval(right, ~predicted.needs_review),
        accepted_coverage=_mean(accepted),
        accepted_precision=_mean_if_any(accepted_right[accepted]),
        accepted_precision_interval=interval(accepted_right, accepted),
        abstained=_mean(best < 0),
        unknown_to_model=_mean(true >= len(taxonomy)),
        calibration=bins,
        precision_by_coverage=_precision_by_coverage(confidence, right),
    )


def _label_correlation(candidate_nodes: Array) -> float:
    """Of rows × candidates × depth: the nodes common to a row's candidates, over all of theirs."""
    absent = candidate_nodes[:, :, :1] < 0
    ordered = np.sort(np.where(absent, candidate_nodes[:, :1], candidate_nodes), axis=1)
    common = (ordered[:, 0] == ordered[:, -1]) & (ordered[:, 0] >= 0)
    distinct = (np.diff(ordered, axis=1, prepend=-1) > 0).sum(axis=1)
    return _mean_share(common, distinct)


def _precision_by_coverage(confidence: Array, right: Array) -> list[CurvePoint]:
    """Rows of equal confidence enter together, so a threshold can reach each point."""
    order = np.argsort(-confidence)
    falling, right_so_far = confidence[order], right[order].cumsum()
    wanted = np.ceil(np.arange(1, _CURVE_POINTS + 1) * len(order) / _CURVE_POINTS).astype(int)
    counts = np.unique(np.searchsorted(-falling, -falling[wanted - 1], side="right")).tolist()
    return [
        CurvePoint(float(falling[n - 1]), n / len(order), int(right_so_far[n - 1]) / n)
        for n in counts
    ]


def _f1(true: Array, predicted: Array, average: str) -> float:
    classes = np.union1d(true, predicted[predicted >= 0])
    return float(f1_score(true, predicted, labels=classes, average=average, zero_division=0))


def _mean_share(parts: Array, wholes: Array) -> float:
    """Each row's parts over its wholes, or 0 where it has none."""
    totals = wholes.sum(axis=1)
    return _mean(parts.sum(axis=1) / np.where(totals > 0, totals, 1))


def _mean(values: Array | list[float]) -> float:
    return float(np.mean(values, dtype=np.float64))


def _mean_if_any(values: Array) -> float | None:
    return _mean(values) if len(values) else None
