"""The paper's three kinds of classifier, as ways to turn paths into classes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from listing_tagger.models.category.recipe import Target
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

DUMMY_SHARE = 0.1


class Classes(NamedTuple):
    of_path: Array
    """Paths × slots: the classes that each path belongs to, padded with -1."""
    size: int
    dummy: int | None = None
    """The class of paths that end above a depth-wise classifier's depth."""

    def sample(self, paths: Array, generator: np.random.Generator) -> Array:
        """The rows to learn from: all but nine in ten of the dummy class, which would swamp."""
        is_dummy = self.of_path[paths, 0] == self.dummy
        dummies = generator.permutation(np.flatnonzero(is_dummy))
        is_dummy[dummies[: math.ceil(DUMMY_SHARE * len(dummies))]] = False
        return np.flatnonzero(~is_dummy)


def path_wise(taxonomy: Taxonomy) -> Classes:
    return Classes(np.arange(len(taxonomy), dtype=np.int32)[:, None], len(taxonomy))


def node_wise(taxonomy: Taxonomy) -> Classes:
    return Classes(taxonomy.path_nodes, len(taxonomy.nodes))


def depth_wise(taxonomy: Taxonomy, depth: int) -> Classes:
    nodes, numbers = np.unique(taxonomy.path_nodes[:, depth - 1], return_inverse=True)
    return Classes(numbers.astype(np.int32)[:, None], len(nodes), 0 if nodes[0] < 0 else None)


def classes_of(target: Target, taxonomy: Taxonomy, depths: Iterable[int]) -> list[Classes]:
    """One classifier's classes, or for the depth-wise target one classifier's at each depth."""
    if target == "depth":
        return [depth_wise(taxonomy, depth) for depth in depths if depth <= taxonomy.depth]
    return [path_wise(taxonomy) if target == "path" else node_wise(taxonomy)]
