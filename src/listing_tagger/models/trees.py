"""Trees from any library as flat arrays, so that serving imports none of those libraries."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array, Part


class Forest(Part):
    """A row goes right where its feature exceeds the threshold. Features are never NaN."""

    features: Array
    thresholds: Array
    children: Array
    """Nodes × (left, right). A leaf is its own child, so a walk needs no test for its end."""
    values: Array
    roots: Array
    """Deepest tree first."""
    widths: Array
    """How many trees reach below each level."""

    def leaves(self, table: Array) -> Array:
        """Rows × trees: the node at which each row ends."""
        return _leaves(np.ascontiguousarray(table, np.float32), *self._structure())

    def predict(self, table: Array) -> Array:
        """The sum of each row's leaf values."""
        return _sums(np.ascontiguousarray(table, np.float32), self.values, *self._structure())

    def _structure(self) -> tuple[Array, ...]:
        return self.features, self.thresholds, self.children, self.roots, self.widths


@compiled
def _descend(
    row: Array, nodes: Array, features: Array, thresholds: Array, children: Array, widths: Array
) -> None:
    # All trees take a step together: no branch to mispredict, and no load waits for another.
    for width in widths:
        for tree in range(width):
            node = nodes[tree]
            nodes[tree] = children[node, np.uint32(row[features[node]] > thresholds[node])]


@compiled
def _leaves(
    table: Array, features: Array, thresholds: Array, children: Array, roots: Array, widths: Array
) -> Array:
    leaves = np.empty((len(table), len(roots)), np.uint32)
    for row in range(len(table)):
        for tree in range(len(roots)):
            leaves[row, tree] = roots[tree]
        _descend(table[row], leaves[row], features, thresholds, children, widths)
    return leaves


@compiled
def _sums(
    table: Array,
    values: Array,
    features: Array,
    thresholds: Array,
    children: Array,
    roots: Array,
    widths: Array,
) -> Array:
    sums = np.empty(len(table), np.float32)
    nodes = np.empty(len(roots), np.uint32)
    for row in range(len(table)):
        for tree in range(len(roots)):
            nodes[tree] = roots[tree]
        _descend(table[row], nodes, features, thresholds, children, widths)
        total = 0.0
        for node in nodes:
            total += values[node]
        sums[row] = total
    return sums
