"""Forests that give a probability for each class."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array, Part


class ForestClassifier(Part, tag="forest"):
    forest: Forest
    starts: Array
    """Node `n` holds the classes and shares from `starts[n]` to `starts[n + 1]`."""
    classes: Array
    shares: Array
    class_count: int

    def probabilities(self, features: Array) -> Array:
        leaves = self.forest.leaves(features)
        return _vote(leaves, self.starts, self.classes, self.shares, self.class_count)


class GateAndExperts(Part, tag="experts"):
    """A gate chooses among groups of confused paths, and each group's expert within it."""

    gate: ForestClassifier
    experts: list[ForestClassifier]
    """For the first groups. Each later group is a single path."""
    group_of_path: Array

    def probabilities(self, features: Array) -> Array:
        within = np.tile(self.group_of_path >= len(self.experts), (len(features), 1)).astype("f4")
        for expert in self.experts:
            within += expert.probabilities(features)
        return self.gate.probabilities(features)[:, self.group_of_path] * within


@compiled
def _vote(leaves: Array, starts: Array, classes: Array, shares: Array, class_count: int) -> Array:
    probabilities = np.zeros((len(leaves), class_count), np.float32)
    for row in range(len(leaves)):
        for leaf in leaves[row]:
            for at in range(starts[leaf], starts[leaf + 1]):
                probabilities[row, classes[at]] += shares[at] / leaves.shape[1]
    return probabilities
