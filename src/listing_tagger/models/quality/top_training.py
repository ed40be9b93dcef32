"""The third layer: a ridge regression for each target, and its calibration."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression, RidgeCV

from listing_tagger.models.quality.members.algebra import Affine
from listing_tagger.models.quality.model import Calibration
from listing_tagger.models.quality.recipe import TopRecipe
from listing_tagger.models.quality.training_data import GradedTitles
from listing_tagger.models.stacking import cross_fit
from listing_tagger.parts import Array

# No number of grades justifies certainty.
_LEAST = 0.002
_PLATT_SCORES = np.linspace(0, 1, 501)


def fit_ridge(
    scores: Array, first_column: int, data: GradedTitles, recipe: TopRecipe
) -> tuple[Affine, Array]:
    """Each target's ridge reads the members' scores for that target, from `first_column` on.

    It learns what their plain mean gets wrong, so the penalty pulls towards that mean, not zero.
    """
    count = len(data.targets)

    def fit(rows: Array) -> Affine:
        weights, bias = np.zeros((count, scores.shape[1])), np.zeros(count)
        for target in data.targets:
            graded, columns = data.graded(rows, target), slice(first_column + target, None, count)
            table = scores[graded, columns].astype(np.float64)
            errors = data.grades[graded, target] - table.mean(axis=1)
            ridge = RidgeCV(recipe.alphas).fit(table, errors)
            weights[target, columns] = ridge.coef_ + 1 / table.shape[1]
            bias[target] = ridge.intercept_
        return Affine.of(weights, bias)

    return cross_fit(fit, lambda ridge, rows: ridge.apply(scores[rows]), data.folds)


def fit_calibration(
    scores: Array, target: int, data: GradedTitles, recipe: TopRecipe
) -> tuple[Calibration, Array]:
    """The method with the least cross-validated error, and its held-out probabilities."""
    grades = data.grades[:, target]

    def tried(method: str) -> tuple[Calibration, Array]:
        def fit(rows: Array) -> Calibration:
            graded = data.graded(rows, target)
            knots, probabilities = _METHODS[method](
                scores[graded].astype(np.float64), grades[graded]
            )
            return Calibration(method, knots, probabilities.clip(_LEAST, 1 - _LEAST))

        return cross_fit(fit, lambda curve, rows: curve.apply(scores[rows]), data.folds)

    return min(map(tried, recipe.calibrations), key=lambda fit: np.nanmean((fit[1] - grades) ** 2))


def _isotonic(scores: Array, grades: Array) -> tuple[Array, Array]:
    curve = IsotonicRegression().fit(scores, grades)
    return curve.X_thresholds_, curve.y_thresholds_


def _platt(scores: Array, grades: Array) -> tuple[Array, Array]:
    def margins(values: Array) -> Array:
        # The scores are nearly probabilities already, so the curve must be able to leave them be.
        return logit(values.clip(5 * _LEAST, 1 - 5 * _LEAST))[:, None]

    curve = LogisticRegression(C=100).fit(margins(scores), grades)
    return _PLATT_SCORES, curve.predict_proba(margins(_PLATT_SCORES))[:, 1]


_METHODS: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "isotonic": _isotonic,
    "platt": _platt,
}
