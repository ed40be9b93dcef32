"""A vector, a cluster and an inverse document frequency for each word."""

from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array, Part


class WordVectors(Part):
    vocabulary: Vocabulary
    vectors: Array
    """Words × dimensions, each of unit length."""
    idf: Array
    clusters: Array
    cluster_count: int
