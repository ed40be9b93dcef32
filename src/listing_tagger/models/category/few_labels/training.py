"""Fits the category model from a taxonomy, unlabelled listings and whatever labels there are.

Self-training reads no label, so one set of prototypes serves every fold, and no held-out row's
label can reach the model that is scored on that row.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.optimize import minimize
from sklearn.preprocessing import normalize

from listing_tagger.events import MAX_TITLE_LENGTH, CategoryPath, Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.category.acceptance_training import (
    Answers,
    Sampling,
    cross_fit_acceptance,
)
from listing_tagger.models.category.few_labels.features import Features, SparseRows
from listing_tagger.models.category.few_labels.member import (
    FewLabelMember,
    Index,
    Ridge,
    Vectors,
    centred,
    highest,
    kernel,
    prior,
    softmax,
)
from listing_tagger.models.category.linear.folding import pruned
from listing_tagger.models.category.model import CategoryModel, CategoryStack, Stage
from listing_tagger.models.category.ranker import Ranker, listing_context
from listing_tagger.models.category.recipe import CategoryRecipe
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.similarity import texts_to_encode
from listing_tagger.models.category.similarity_training import name_text
from listing_tagger.models.encoder import Encoder
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.stacking import cross_fit
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array
from listing_tagger.progress import step

# With more labels than these, the recipe's own members take over.
MOST_LABELS, MOST_LABELS_WITH_ENCODER = 500, 2_000

_ROUNDS, _PATHS_PER_LISTING, _TEMPERATURE = 3, 3, 0.05
# In its prototype, a name weighs as much as this many listings.
_NAME_WEIGHT = 3
_ANCESTOR_WEIGHT, _OWN_SIZE_WEIGHT, _BRANCH_SIZE_WEIGHT = 0.25, 0.005, 0.025
_FEATURES_PER_PROTOTYPE = 1_000
_RIDGE_PENALTY = 0.1
# A candidate's log-odds against "none of them" are these times (its score less the best one, the
# best score, 1). They hold until labels say otherwise, and then stay within about their spread.
_CALIBRATION, _CALIBRATION_SPREAD = np.array([12.0, 16.0, -3.3]), 5.0


class _Weights(NamedTuple):
    words: float
    encoded: float


class _Settings(NamedTuple):
    prototypes: _Weights
    kernel: _Weights
    sharpness: float


_WORDS_ALONE = _Settings(_Weights(1.8, 0), _Weights(1, 0), sharpness=0.2)
_WITH_ENCODER = _Settings(_Weights(0.6, 1), _Weights(0.6, 0.4), sharpness=0.6)


class _Points(NamedTuple):
    """`Vectors` in the form that training can do arithmetic on."""

    words: sparse.csr_array
    encoded: Array

    def take(self, rows: Array) -> "_Points":
        return _Points(self.words[rows], self.encoded[rows])

    def vectors(self) -> Vectors:
        return Vectors(_compressed(self.words), self.encoded)

    def to_index(self, weights: _Weights, bias: Array | float = 0) -> Index:
        by_feature = (self.words * weights.words).T.tocsr()
        biases = np.full(len(self.encoded), bias, np.float32)
        return Index(*_compressed(by_feature), self.encoded * weights.encoded, biases)


def fit_few_labels(
    batch: Batch,
    paths: Array,
    taxonomy: Taxonomy,
    folds: Array,
    sampling: Sampling,
    recipe: CategoryRecipe,
    held_back: Array,
) -> tuple[CategoryModel, CategoryPredictions]:
    """`paths` is -1 for a row with no category. Nothing is learned from rows that are `held_back`.

    Every row gets a prediction that did not see its label.
    """
    reranker = recipe.reranker
    encoder = Encoder.fetch(reranker.encoder, reranker.most_tokens) if reranker else None
    settings = _WITH_ENCODER if encoder else _WORDS_ALONE
    with step(f"Categories: reading {len(batch):,} listings and {len(taxonomy):,} names"):
        named, described = _names_as_listings(taxonomy)
        read = batch.take(np.flatnonzero(~held_back)).listings
        features = Features.learn(Batch([*read, *named, *described]))
        words, unknown_word_rate, recognised = features.read(batch)
        encoded = _encode(encoder, texts_to_encode(batch) if encoder else [""] * len(batch))
        centre = encoded[~held_back].mean(axis=0)
        points = _Points(_matrix(words, features), centred(encoded, centre))
        names = _name_points(taxonomy, features, encoder)
    with step("Categories: moving each name towards the listings that are like it"):
        unlabelled = points.take(np.flatnonzero((paths < 0) & ~held_back & recognised))
        prototypes = _self_train(names, unlabelled, taxonomy, settings.prototypes)

    size = min(recipe.ranker.candidates, len(taxonomy))

    def fit(rows: Array) -> FewLabelMember:
        rows = rows[paths[rows] >= 0]
        ridge = _fit_ridge(points.take(rows), paths[rows], prototypes, settings)
        return FewLabelMember(features, encoder, centre, prototypes, ridge)

    def predict(member: FewLabelMember, rows: Array) -> Shortlist:
        best = member.best_paths(points.take(rows).vectors(), size)
        return Shortlist(*best, unknown_word_rate[rows], recognised[rows])

    with step("Categories: learning from the labels"):
        member, shortlist = cross_fit(fit, predict, folds)
    context, is_labelled = listing_context(batch, unknown_word_rate), paths >= 0

    def calibrate(rows: Array) -> Ranker:
        rows = rows[is_labelled[rows]]
        is_true = shortlist.paths[rows] == paths[rows, None]
        return _calibrate(shortlist.scores[rows, :, 0], is_true, context.shape[1])

    ranker, probabilities = cross_fit(
        calibrate, lambda one, rows: one.probabilities(shortlist.scores[rows], context[rows]), folds
    )
    no_variants = np.zeros(len(batch), np.bool_)
    answers = Answers.of(shortlist, probabilities, paths, taxonomy, no_variants, sampling)
    acceptance, held_out = cross_fit_acceptance(
        answers, is_labelled, folds, shortlist, probabilities, taxonomy, recipe.precision_target
    )
    return CategoryModel(
        taxonomy, CategoryStack([Stage(member, ranker)], size, acceptance)
    ), held_out


def _names_as_listings(taxonomy: Taxonomy) -> tuple[list[Listing], list[Listing]]:
    """Each path's name, and its description, which may be empty."""
    return (
        [
            Listing("name", name_text(path[-1:])[:MAX_TITLE_LENGTH], name_text(path[:-1]))
            for path in taxonomy.paths
        ],
        [Listing("description", text[:MAX_TITLE_LENGTH]) for _, text in taxonomy.described()],
    )


def _name_points(taxonomy: Taxonomy, features: Features, encoder: Encoder | None) -> _Points:
    named, described = _names_as_listings(taxonomy)
    words = sum(_matrix(features.read(Batch(rows))[0], features) for rows in (named, described))
    encoded = _encode(encoder, list(map(name_text, taxonomy.paths)))
    encoded = (2 * encoded + _encode(encoder, [row.title for row in named])) / 3
    centre = encoded.mean(axis=0)
    encoded = centred(encoded, centre)
    if rows := [number for number, row in enumerate(described) if row.title]:
        encoded[rows] += centred(_encode(encoder, [described[n].title for n in rows]), centre)
    return _Points(_unit_rows(words), centred(encoded, 0))


def _self_train(names: _Points, listings: _Points, taxonomy: Taxonomy, weights: _Weights) -> Index:
    """Each round gives every listing to the paths that it is most like, and moves them to it."""
    index, chunks = names.to_index(weights), listings.vectors().chunks()
    count = len(taxonomy)
    departments, branches = (_ancestors(taxonomy, depth) for depth in (1, 2))
    for _ in range(_ROUNDS if len(listings.encoded) else 0):
        best = (highest(index.similarities(chunk), _PATHS_PER_LISTING) for chunk in chunks)
        paths, similarities = map(np.concatenate, zip(*best, strict=True))
        owners = np.arange(len(paths), dtype=np.int32).repeat(paths.shape[1])
        shares = softmax(similarities / _TEMPERATURE).ravel()
        by_path = sparse.csr_array((shares, (paths.ravel(), owners)), (count, len(paths)))
        words = _unit_rows(by_path @ listings.words + _NAME_WEIGHT * names.words)
        words = pruned(words, np.full(count, _FEATURES_PER_PROTOTYPE), np.zeros(count))
        totals = by_path @ listings.encoded
        encoded = centred(totals + _NAME_WEIGHT * names.encoded, 0)
        for nodes in departments, branches:
            encoded += _ANCESTOR_WEIGHT * (nodes.T @ centred(nodes @ (totals + names.encoded), 0))
        # A shop sells from a few parts of a taxonomy, so those that draw listings are likelier.
        sizes = by_path.sum(axis=1)
        around = branches.T @ (branches @ sizes / branches.sum(axis=1))
        bias = _OWN_SIZE_WEIGHT * np.log1p(sizes) + _BRANCH_SIZE_WEIGHT * np.log1p(around)
        # The name keeps half the say, so that a prototype cannot wander off to other goods.
        moved = _Points((words + names.words) / 2, (encoded + names.encoded) / 2)
        index = moved.to_index(weights, bias - bias.max())
    return index


def _ancestors(taxonomy: Taxonomy, depth: int) -> sparse.csr_array:
    """Nodes × paths: 1 for each path's node at that depth, or for its last if it is shorter."""
    numbers: dict[CategoryPath, int] = {}
    nodes = [numbers.setdefault(path[:depth], len(numbers)) for path in taxonomy.paths]
    return sparse.csr_array((np.ones(len(nodes), np.float32), (nodes, np.arange(len(nodes)))))


def _fit_ridge(points: _Points, paths: Array, prototypes: Index, settings: _Settings) -> Ridge:
    """It learns what the prototypes get wrong, so it is silent far from every label."""
    vectors, labelled = points.vectors(), points.to_index(settings.kernel)
    expected = prior(prototypes.similarities(vectors))
    # Leaving out the paths that hardly matter keeps the coefficients few in a large taxonomy.
    corrected = np.union1d(paths, highest(expected, _PATHS_PER_LISTING)[0]).astype(np.int32)
    errors = (paths[:, None] == corrected) - expected[:, corrected]
    similarities = kernel(labelled.similarities(vectors), settings.sharpness)
    np.fill_diagonal(similarities, 1 + _RIDGE_PENALTY)
    return Ridge(
        labelled, settings.sharpness, corrected, solve(similarities, errors, assume_a="pos")
    )


def _calibrate(scores: Array, is_true: Array, context_size: int) -> Ranker:
    """A ranker that keeps the member's order, since a few labels can teach no more than that."""
    best = np.broadcast_to(scores.max(axis=1, keepdims=True), scores.shape)
    inputs = np.stack([scores - best, best, np.ones_like(scores)], axis=2).astype(np.float64)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        logits, distance = inputs @ weights, (weights - _CALIBRATION) / _CALIBRATION_SPREAD
        totals = np.logaddexp(0, np.logaddexp.reduce(logits, axis=1))
        errors = np.exp(logits - totals[:, None]) - is_true
        loss = totals.sum() - logits[is_true].sum() + distance @ distance / 2
        return loss, np.tensordot(errors, inputs, 2) + distance / _CALIBRATION_SPREAD

    bounds = (1, None), (0, None), (None, None)
    gap, level, constant = minimize(loss_and_gradient, _CALIBRATION, jac=True, bounds=bounds).x
    shared = np.array([level - gap, *[0] * context_size, constant], np.float32)
    return Ranker(np.array([[gap]], np.float32), shared[:, None].copy(), np.ones(1, np.float32))


def _encode(encoder: Encoder | None, texts: list[str]) -> Array:
    return encoder.encode_on_every_core(texts) if encoder else np.zeros((len(texts), 0), np.float32)


def _matrix(words: SparseRows, features: Features) -> sparse.csr_array:
    shape = len(words.rows) - 1, len(features.vocabulary)
    return sparse.csr_array((words.weights, words.columns, words.rows.astype(np.int32)), shape)


def _compressed(matrix: sparse.csr_array) -> SparseRows:
    columns, rows = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64)
    return SparseRows(matrix.data.astype(np.float32), columns, rows)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return normalize(matrix) if matrix.shape[1] else matrix
