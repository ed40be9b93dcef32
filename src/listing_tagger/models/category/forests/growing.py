"""Grows random forests without holding the whole catalogue as a dense matrix."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from listing_tagger.models.category.forests.members import ForestClassifier, GateAndExperts
from listing_tagger.models.category.training_data import Classes
from listing_tagger.models.tree_conversion import average, from_scikit_learn
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array

# scikit-learn keeps nodes × classes densely, so only a few trees exist in that form at a time.
_TREES_AT_ONCE = 2


@dataclass(frozen=True)
class Grower:
    features: Callable[[Array], Array]
    """The dense features of some rows."""
    paths: Array
    trees: int
    most_rows: int
    generator: np.random.Generator

    def forest(self, rows: Array, classes: Classes) -> ForestClassifier:
        """A row that belongs to several classes, as in the node-wise member, teaches each."""
        rows = rows[classes.sample(self.paths[rows], self.generator)]
        memberships = classes.of_path[self.paths[rows]]
        rows, labels = rows[np.nonzero(memberships >= 0)[0]], memberships[memberships >= 0]
        groves = [
            self._grove(rows, labels, classes.size) for _ in range(0, self.trees, _TREES_AT_ONCE)
        ]
        shares = sparse.vstack([shares for _, shares in groves], format="csr")
        forest = average([forest for forest, _ in groves])
        return ForestClassifier(forest, shares.indptr, shares.indices, shares.data, classes.size)

    def gate_and_experts(
        self, rows: Array, groups: list[list[int]], path_count: int
    ) -> GateAndExperts:
        group_of_path = np.full(path_count, -1, np.int32)
        experts: list[ForestClassifier] = []
        each_path = Classes(np.arange(path_count)[:, None], path_count)
        for group in groups:
            # A path that joins two bi-connected groups stays with the larger.
            free = [path for path in group if group_of_path[path] < 0]
            own_rows = rows[np.isin(self.paths[rows], free)]
            if len(free) > 1 and len(own_rows):
                group_of_path[free] = len(experts)
                experts.append(self.forest(own_rows, each_path))
        alone = group_of_path < 0
        group_of_path[alone] = len(experts) + np.arange(alone.sum())
        gate = self.forest(rows, Classes(group_of_path[:, None], int(group_of_path.max()) + 1))
        return GateAndExperts(gate, experts, group_of_path)

    def _grove(self, rows: Array, labels: Array, width: int) -> tuple[Forest, sparse.csr_array]:
        sample = self.generator.permutation(len(rows))[: self.most_rows]
        seed = self.generator.integers(2**31)
        grove = RandomForestClassifier(_TREES_AT_ONCE, n_jobs=-1, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            grove.fit(self.features(rows[sample]), labels[sample])
        trees = [estimator.tree_ for estimator in grove.estimators_]
        shares = sparse.vstack(
            [sparse.csr_array(t.value[:, 0] * (t.children_left < 0)[:, None]) for t in trees],
            format="csr",
        )
        parts = shares.data.astype(np.float32), grove.classes_[shares.indices], shares.indptr
        return from_scikit_learn(grove), sparse.csr_array(parts, (shares.shape[0], width))
