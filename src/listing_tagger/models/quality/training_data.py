"""What the quality members learn from, and the chance that makes them differ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFECV
from sklearn.model_selection import PredefinedSplit

from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.title.features import TitleFeatures
from listing_tagger.models.quality.recipe import Between, Selection
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

_FEWEST_FEATURES = 16


@dataclass(frozen=True)
class GradedTitles:
    features: TitleFeatures
    grades: Array
    """Rows × targets, NaN where a row has no grade."""
    folds: Array
    seed: int
    catalogue: Tokens
    """Titles with or without grades, whose words serving is likely to meet."""

    @property
    def targets(self) -> range:
        return range(self.grades.shape[1])

    def preceded_by(self, columns: Array) -> "GradedTitles":
        return replace(self, features=self.features.preceded_by(columns))

    def graded(self, rows: Array, target: int) -> Array:
        return rows[np.isfinite(self.grades[rows, target])]

    def columns(self, selection: Selection, target: int) -> Array:
        if selection == "all":
            return np.arange(self.features.table.shape[1])
        if selection == "recursive":
            return self._survivors[target]
        return np.sort(self._by_importance[target][:selection])

    @cached_property
    def _by_importance(self) -> list[Array]:
        forests = (self._forest().fit(*self._examples(target)[:2]) for target in self.targets)
        return [np.argsort(-forest.feature_importances_) for forest in forests]

    @cached_property
    def _survivors(self) -> list[Array]:
        """Recursive feature elimination, stopped where the cross-validated error is least."""
        survivors = []
        for target in self.targets:
            table, grades, folds = self._examples(target)
            elimination = RFECV(
                self._forest(),
                step=0.15,
                min_features_to_select=_FEWEST_FEATURES,
                cv=PredefinedSplit(folds),
                scoring="neg_mean_squared_error",
            )
            survivors.append(elimination.fit(table, grades).get_support(indices=True))
        return survivors

    def _examples(self, target: int) -> tuple[Array, Array, Array]:
        rows = self.graded(np.arange(len(self.folds)), target)
        return self.features.table[rows], self.grades[rows, target], self.folds[rows]

    def _forest(self) -> RandomForestRegressor:
        return RandomForestRegressor(
            40, max_depth=8, min_samples_leaf=5, max_features="sqrt", random_state=self.seed
        )


def category_priors(paths: Array, grades: Array, taxonomy: Taxonomy, strength: float) -> Array:
    """The Bayesian encoding of categories: each one's pass rate, shrunk towards its parent's.

    It has a row for each path and a last one for no path, and a column for each target.
    """
    priors = np.tile(np.nanmean(grades, axis=0), (len(taxonomy) + 1, 1))
    paths, grades = paths[paths >= 0], grades[paths >= 0]
    for nodes in taxonomy.path_nodes.T:
        passes, totals = np.zeros((2, len(taxonomy.nodes) + 1, grades.shape[1]))
        np.add.at(passes, nodes[paths], np.nan_to_num(grades))
        np.add.at(totals, nodes[paths], np.isfinite(grades))
        deep = np.flatnonzero(nodes >= 0)
        priors[deep] = (passes[nodes[deep]] + strength * priors[deep]) / (
            totals[nodes[deep]] + strength
        )
    return priors.astype(np.float32)


def draw(parameter: Any, random: np.random.Generator) -> Any:
    """One of a list, a value within a range, or else the parameter itself."""
    if isinstance(parameter, list):
        return parameter[random.integers(len(parameter))]
    return random.uniform(*parameter.between) if isinstance(parameter, Between) else parameter
