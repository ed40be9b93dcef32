"""Graded weighted bag of word vectors (Algorithm 1), and the baselines that the paper gives.

Each is a sum over a listing's words, so each is given as one sparse row per word. A listing's
vector is its word counts times those rows, and a linear head over it folds into one row per word.
"""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.parts import Array

TITLE_WEIGHT = 3
_ICF_SCALE = 0.3


def gwbowv(words: WordVectors) -> sparse.csr_array:
    """A word's vector in its cluster's block, and its idf in that cluster's icf slot."""
    dimensions = words.vectors.shape[1]
    clusters = words.clusters[:, None]
    block = clusters * dimensions + np.arange(dimensions)
    icf_slot = words.cluster_count * dimensions + clusters
    return _rows(
        np.hstack([words.vectors, words.idf[:, None]]),
        np.hstack([block, icf_slot]),
        words.cluster_count * (dimensions + 1),
    )


def average_vectors(words: WordVectors) -> sparse.csr_array:
    return sparse.csr_array(words.vectors)


def bag_of_clusters(words: WordVectors) -> sparse.csr_array:
    return _rows(np.ones((len(words.idf), 1)), words.clusters[:, None], words.cluster_count)


def tfidf(words: WordVectors) -> sparse.csr_array:
    return sparse.diags_array(words.idf, format="csr")


REPRESENTATIONS: dict[str, Callable[[WordVectors], sparse.csr_array]] = {
    "gwbowv": gwbowv,
    "average_vectors": average_vectors,
    "bag_of_clusters": bag_of_clusters,
    "tfidf": tfidf,
}


def without_idf(words: WordVectors) -> WordVectors:
    """For counts that are weighted by idf already, so that the icf slots only need a scale.

    It is a small one, or for a linear model those slots would drown the word vectors.
    """
    return replace(words, idf=np.full_like(words.idf, _ICF_SCALE))


def word_counts(batch: Batch, words: WordVectors) -> sparse.csr_array:
    """Listings × words, with the title weighted three times the description."""
    return TITLE_WEIGHT * count_words(batch.titles, words) + count_words(batch.descriptions, words)


def count_words(texts: Tokens, words: WordVectors) -> sparse.csr_array:
    numbers = words.vocabulary.numbers(texts.hashes)
    known = numbers >= 0
    rows = np.concatenate([[0], np.cumsum(known)])[texts.rows]
    ones = np.ones(rows[-1], np.float32)
    return sparse.csr_array((ones, numbers[known], rows), (len(rows) - 1, len(words.idf)))


def _rows(values: Array, columns: Array, width: int) -> sparse.csr_array:
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    parts = values.ravel().astype(np.float32), columns.ravel().astype(np.int32), starts
    return sparse.csr_array(parts, (len(values), width))
