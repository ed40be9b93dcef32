"""Trees from any library as flat arrays, so that serving imports none of those libraries."""

from functools import cached_property

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array, Part

# Sweeping beats walking for many rows and small trees.
_FEWEST_ROWS_SWEPT, _MOST_NODES_SWEPT = 32, 128
# Not a power of two, so that the columns of a block do not compete for the same cache sets.
_BLOCK_ROWS = 704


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
        table = np.ascontiguousarray(table, np.float32)
        return _walk(table, self.features, self.thresholds, self.children, self.roots, self.widths)

    def predict(self, table: Array) -> Array:
        """The sum of each row's leaf values."""
        has_large_trees = len(self.values) > _MOST_NODES_SWEPT * len(self.roots)
        if len(table) < _FEWEST_ROWS_SWEPT or has_large_trees:
            return _sum_leaves(self.leaves(table), self.values)
        table = np.ascontiguousarray(table, np.float32)
        return _sweep(table, self.features, self.thresholds, self.children, self.values, self._ends)

    @cached_property
    def _ends(self) -> Array:
        """Each tree's nodes lie together, and a parent comes before its children."""
        return np.append(np.sort(self.roots), len(self.values)).astype(np.int64)


@compiled
def _walk(
    table: Array, features: Array, thresholds: Array, children: Array, roots: Array, widths: Array
) -> Array:
    leaves = np.empty((len(table), len(roots)), np.uint32)
    for index in range(len(table)):
        row, nodes = table[index], leaves[index]
        for tree in range(len(roots)):
            nodes[tree] = roots[tree]
        # All trees take a step together: no branch to mispredict, and no load waits for another.
        for width in widths:
            for tree in range(width):
                node = nodes[tree]
                nodes[tree] = children[node, np.uint32(row[features[node]] > thresholds[node])]
    return leaves


@compiled
def _sum_leaves(leaves: Array, values: Array) -> Array:
    sums = np.empty(len(leaves), np.float32)
    for row in range(len(leaves)):
        total = 0.0
        for tree in range(leaves.shape[1]):
            total += values[leaves[row, tree]]
        sums[row] = total
    return sums


@compiled
def _sweep(
    table: Array, features: Array, thresholds: Array, children: Array, values: Array, ends: Array
) -> Array:
    """Values every split for a block of rows, from the leaves up.

    That is more work than a walk, but the CPU does it for many rows with each instruction.
    """
    sums = np.zeros(len(table), np.float64)
    columns = np.empty((table.shape[1], _BLOCK_ROWS), np.float32)
    below = np.empty(((ends[1:] - ends[:-1]).max(), _BLOCK_ROWS), np.float32)
    for start in range(0, len(table), _BLOCK_ROWS):
        block, totals = table[start : start + _BLOCK_ROWS], sums[start : start + _BLOCK_ROWS]
        for row in range(len(block)):
            for column in range(len(columns)):
                columns[column, row] = block[row, column]
        for tree in range(len(ends) - 1):
            root = ends[tree]
            for node in range(ends[tree + 1] - 1, root - 1, -1):
                left, right = children[node, 0], children[node, 1]
                if left == node and node != root:
                    continue
                left_ends, right_ends = children[left, 0] == left, children[right, 0] == right
                left_value, right_value = values[left], values[right]
                feature, threshold = features[node], thresholds[node]
                for row in range(len(block)):
                    if_left, if_right = below[left - root, row], below[right - root, row]
                    if_left = left_value if left_ends else if_left
                    if_right = right_value if right_ends else if_right
                    goes_right = columns[feature, row] > threshold
                    below[node - root, row] = if_right if goes_right else if_left
            for row in range(len(block)):
                totals[row] += below[0, row]
    return sums.astype(np.float32)
