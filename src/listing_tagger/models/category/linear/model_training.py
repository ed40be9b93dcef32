"""The models that a linear member can be. Each learns features × classes weights."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from listing_tagger.models.category.linear.svm import fit_svms
from listing_tagger.models.category.recipe import LinearMember
from listing_tagger.models.category.training_data import Classes
from listing_tagger.parts import Array

_BAYES_SMOOTHING = 30
# With many rows, each path meets enough hard negatives even when each row names only a few.
_MOST_PAIRS, _FEWEST_NEGATIVES = 10_000_000, 4


class Examples(NamedTuple):
    features: sparse.csr_array
    paths: Array
    hard_negatives: Array
    """Rows × the paths that each could be mistaken for."""
    rows: Array
    """The rows to learn from."""
    classes: Classes

    def membership(self, paths: Array) -> sparse.csr_array:
        """Classes × rows: 1 where any of a row's `paths` belongs to the class."""
        numbers = self.classes.of_path[paths[self.rows]].reshape(len(self.rows), -1)
        present = numbers >= 0
        sizes = np.zeros(len(paths) + 1, np.int64)
        sizes[self.rows + 1] = present.sum(axis=1)
        parts = np.ones(sizes.sum(), np.bool_), numbers[present], np.cumsum(sizes).astype(np.int32)
        matrix = sparse.csc_array(parts, (self.classes.size, len(paths))).tocsr()
        matrix.sum_duplicates()
        return matrix.astype(np.int8)

    def class_totals(self) -> sparse.csr_array:
        return self.membership(self.paths).astype(np.float32) @ self.features


def _svm(examples: Examples, member: LinearMember) -> sparse.csr_array:
    count = min(member.hard_negatives, max(_MOST_PAIRS // len(examples.paths), _FEWEST_NEGATIVES))
    # Each row's hard negatives come from two models, in alternate columns.
    negatives = examples.membership(examples.hard_negatives[:, : 2 * count])
    labels = (2 * examples.membership(examples.paths) - negatives).sign()
    return fit_svms(examples.features, labels, member.cost, member.positive_weight)


def _bayes(examples: Examples, _: LinearMember) -> sparse.csr_array:
    """How much likelier a feature is in a class than overall, shrunk for thin evidence."""
    totals = examples.class_totals()
    totals.data = np.maximum(totals.data, 0)
    overall = totals.sum(axis=0) + 0.01
    sizes = np.repeat(totals.sum(axis=1) + _BAYES_SMOOTHING, np.diff(totals.indptr))
    expected = sizes * (overall / overall.sum())[totals.indices]
    totals.data = np.log1p(totals.data / expected).astype(np.float32)
    return totals.T.tocsr()


def _centroid(examples: Examples, _: LinearMember) -> sparse.csr_array:
    totals = examples.class_totals()
    return (normalize(totals) if totals.shape[1] else totals).T.tocsr()


MODELS = {"svm": _svm, "bayes": _bayes, "centroid": _centroid}
