"""Grows the tree members, as bags whose parameters are drawn at random."""

import math
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from listing_tagger.errors import UserError, needs_extra
from listing_tagger.featurizers.compiled import in_threads
from listing_tagger.models import tree_conversion
from listing_tagger.models.quality.members.tabular import Trees
from listing_tagger.models.quality.recipe import (
    ExtraTreesRecipe,
    LightGbmRecipe,
    RandomForestRecipe,
    TreesRecipe,
    XgBoostRecipe,
)
from listing_tagger.models.quality.training_data import GradedTitles, draw
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array

_FASTEST_RATE = 0.3
_CHECKED_ROWS = 50

Parameters = dict[str, Any]
Grown = tuple[Forest, Array]
"""A forest, and what its library predicts for the first rows."""


def trees_fitter(
    recipe: TreesRecipe, data: GradedTitles, seed: int, scale: float
) -> Callable[[Array], Trees]:
    random = np.random.default_rng(seed)
    selection = draw(recipe.features, random)
    columns = [data.columns(selection, target) for target in data.targets]
    tree_count = math.ceil(recipe.trees * scale)
    bags = [_parameters(recipe, random, scale) for _ in range(math.ceil(recipe.bags * scale))]
    grow = _GROWERS[type(recipe)]

    def fit(rows: Array) -> Trees:
        def fit_target(target: int) -> Forest:
            graded = data.graded(rows, target)
            table = data.features.table[np.ix_(graded, columns[target])]
            grades = data.grades[graded, target]
            forests = [_checked(grow, table, grades, tree_count, bag) for bag in bags]
            forest = tree_conversion.average(forests)
            forest.features = columns[target][forest.features].astype(np.uint32)
            return forest

        return Trees(in_threads(fit_target, data.targets), grow in (_lightgbm, _xgboost))

    return fit


def _parameters(recipe: TreesRecipe, random: np.random.Generator, scale: float) -> Parameters:
    parameters = {name: draw(value, random) for name, value in recipe.parameters.items()}
    if isinstance(rate := parameters.get("learning_rate"), float):
        # Fewer trees take longer steps, and so end near the same place.
        parameters["learning_rate"] = min(rate / scale, max(rate, _FASTEST_RATE))
    return {"random_state": int(random.integers(2**31))} | parameters


def _checked(
    grow: Callable[..., Grown], table: Array, grades: Array, trees: int, parameters: Parameters
) -> Forest:
    """A recipe may pass a library anything, including what makes trees that we cannot walk."""
    try:
        forest, expected = grow(table, grades, trees, parameters)
        if not np.allclose(forest.predict(table[:_CHECKED_ROWS]), expected, atol=1e-3):
            raise ValueError("only plain trees with numerical splits can be served")
    except (TypeError, ValueError, lightgbm.basic.LightGBMError) as error:
        raise UserError(f"Change the recipe's tree parameters {parameters}: {error}") from error
    return forest


def _lightgbm(table: Array, grades: Array, trees: int, parameters: Parameters) -> Grown:
    fixed = {"objective": "binary", "verbose": -1, "num_threads": 1, "force_col_wise": True}
    booster = lightgbm.train(parameters | fixed, lightgbm.Dataset(table, grades), trees)
    expected = booster.predict(table[:_CHECKED_ROWS], raw_score=True, num_threads=1)
    return tree_conversion.from_lightgbm(booster), np.asarray(expected)


def _xgboost(table: Array, grades: Array, trees: int, parameters: Parameters) -> Grown:
    with needs_extra("paper", "A recipe with XGBoost"):
        import xgboost
    fixed = {"objective": "binary:logistic", "nthread": 1}
    booster = xgboost.train(parameters | fixed, xgboost.DMatrix(table, grades, nthread=1), trees)
    expected = booster.inplace_predict(table[:_CHECKED_ROWS], predict_type="margin")
    return tree_conversion.from_xgboost(booster), expected


def _scikit_learn(kind: type) -> Callable[..., Grown]:
    def grow(table: Array, grades: Array, trees: int, parameters: Parameters) -> Grown:
        forest = kind(trees, **parameters).fit(table, grades)
        expected = forest.predict_proba(table[:_CHECKED_ROWS])[:, 1]
        return tree_conversion.from_scikit_learn(forest), expected

    return grow


_GROWERS: dict[type, Callable[..., Grown]] = {
    LightGbmRecipe: _lightgbm,
    XgBoostRecipe: _xgboost,
    RandomForestRecipe: _scikit_learn(RandomForestClassifier),
    ExtraTreesRecipe: _scikit_learn(ExtraTreesClassifier),
}
