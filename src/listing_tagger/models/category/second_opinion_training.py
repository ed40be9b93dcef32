"""Fits the second opinion on a sample of encoded rows."""

import re

import numpy as np
from sklearn.preprocessing import normalize

from listing_tagger.events import CategoryPath
from listing_tagger.models.category.ranker_training import cross_fit_ranker
from listing_tagger.models.category.recipe import CategoryRecipe
from listing_tagger.models.category.rows import TrainingRows
from listing_tagger.models.category.second_opinion import (
    Examples,
    SecondOpinion,
    is_unsure,
    texts_to_encode,
)
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.encoder import Encoder
from listing_tagger.models.stacking import cross_fit
from listing_tagger.parts import Array
from listing_tagger.progress import step

_SHRINKAGE = 0.3


def fit_second_opinion(
    encoder: Encoder,
    rows: TrainingRows,
    shortlist: Shortlist,
    context: Array,
    probabilities: Array,
    recipe: CategoryRecipe,
) -> SecondOpinion:
    """Also revises the held-out `probabilities`, as serving will."""
    settings = recipe.second_opinion
    assert settings is not None
    threshold = float(np.quantile(probabilities[rows.is_given].max(axis=1), settings.share))
    unsure = is_unsure(shortlist, probabilities, threshold)
    sample = np.random.default_rng(rows.seed).permutation(np.flatnonzero(rows.taught >= 0))
    is_example = np.isin(np.arange(len(unsure)), sample[: settings.most_examples])
    encoded = np.flatnonzero(unsure | is_example)

    with step(f"Categories: encoding {len(encoded):,} listings"):
        vectors = encoder.encode_on_every_core(texts_to_encode(rows.batch, encoded))
        texts = [_name(nodes) for path in rows.taxonomy.paths for nodes in (path, path[-1:])]
        names = encoder.encode_on_every_core(texts).reshape(len(rows.taxonomy), 2, -1)
    shortlist, paths, folds = shortlist.take(encoded), rows.paths[encoded], rows.folds[encoded]

    def fit(some: Array) -> Examples:
        some = some[is_example[encoded[some]]]
        return _examples(vectors[some], paths[some], names)

    with step("Categories: fitting the second opinion"):
        examples, likenesses = cross_fit(
            fit, lambda known, some: known.opinions(vectors[some], shortlist.paths[some]), folds
        )
        shortlist = shortlist._replace(opinions=np.dstack([shortlist.opinions, likenesses]))
        ranker, revised = cross_fit_ranker(
            shortlist, context[encoded], paths, folds, recipe.ranker, rows.seed
        )
    probabilities[unsure] = revised[unsure[encoded]]
    return SecondOpinion(encoder, examples, ranker, threshold)


def _name(nodes: CategoryPath) -> str:
    """Most specific first, and without the codes that some taxonomies put in their names."""
    words = (re.findall(r"[^\W_]*[^\W\d_][^\W_]*", node) for node in reversed(nodes))
    return ", ".join(map(" ".join, words))


def _examples(vectors: Array, paths: Array, names: Array) -> Examples:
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
