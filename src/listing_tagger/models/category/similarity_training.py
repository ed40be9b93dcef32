"""Fits the similarity member."""

import re

import numpy as np
from sklearn.preprocessing import normalize

from listing_tagger.events import CategoryPath
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.similarity import Examples, SimilarityMember, texts_to_encode
from listing_tagger.models.category.training_data import TrainingData
from listing_tagger.models.encoder import Encoder
from listing_tagger.models.stacking import cross_fit
from listing_tagger.parts import Array
from listing_tagger.progress import step

_SHRINKAGE = 0.3


def cross_fit_similarity(
    data: TrainingData, shortlist: Shortlist, encoder: Encoder
) -> tuple[SimilarityMember, Shortlist]:
    with step(f"Categories: encoding {len(data.batch):,} listings"):
        vectors = encoder.encode_on_every_core(texts_to_encode(data.batch))
        texts = [name_text(nodes) for path in data.taxonomy.paths for nodes in (path, path[-1:])]
        names = encoder.encode_on_every_core(texts).reshape(len(data.taxonomy), 2, -1)
    paths = data.member_paths
    examples, scores = cross_fit(
        lambda rows: _examples(vectors[rows], paths[rows], names),
        lambda known, rows: known.similarities(vectors[rows], shortlist.paths[rows]),
        data.folds,
    )
    return SimilarityMember(encoder, examples), shortlist.adding(scores)


def name_text(nodes: CategoryPath) -> str:
    """Most specific first, and without the codes that some taxonomies put in their names."""
    words = (re.findall(r"[^\W_]*[^\W\d_][^\W_]*", node) for node in reversed(nodes))
    return ", ".join(map(" ".join, words))


def _examples(vectors: Array, paths: Array, names: Array) -> Examples:
    vectors, paths = vectors[paths >= 0], paths[paths >= 0]
    # A path's name is one more example, so no path is without one.
    vectors, paths = np.vstack([vectors, names[:, 0]]), np.append(paths, np.arange(len(names)))
    order = np.argsort(paths, kind="stable")
    centre = vectors.mean(axis=0)
    vectors, paths = vectors[order] - centre, paths[order]
    starts = np.searchsorted(paths, np.arange(len(names) + 1))
    centroids = np.add.reduceat(vectors, starts[:-1]) / np.diff(starts)[:, None].astype("f4")
    within = vectors - centroids[paths]
    variances, axes = np.linalg.eigh(within.T @ within / len(within))
    whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + np.float32(1e-9))
    return Examples(
        centre,
        np.ascontiguousarray(whitening.T),
        normalize(vectors @ whitening),
        starts,
        normalize(centroids @ whitening),
        names,
    )
