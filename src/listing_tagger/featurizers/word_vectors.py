"""A vector, a cluster and an inverse document frequency for each word."""

from typing import Literal

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array, Part

Representation = Literal["gwbowv", "average_vectors", "bag_of_clusters", "tfidf"]
"""The ways to sum a listing's words into one vector, which `gwbowv.py` defines."""


class WordVectors(Part):
    vocabulary: Vocabulary
    vectors: Array
    """Words × dimensions, each of unit length."""
    idf: Array
    clusters: Array
    cluster_count: int


@compiled
def dot(left: Array, left_row: int, right: Array, right_row: int) -> np.float32:
    """Of two rows, in place: a view of each would cost more than the sum."""
    total = np.float32(0)
    for axis in range(left.shape[1]):
        total += left[left_row, axis] * right[right_row, axis]
    return total
