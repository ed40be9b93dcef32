"""The few-label member as it serves.

Each path has a prototype, which needs no labels: its name, moved towards the unlabelled listings
that are most like it. Kernel ridge regression on the labelled listings then corrects the
prototypes' answers, most strongly near a labelled listing.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.models.category.few_labels.features import Features, SparseRows
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.similarity import texts_to_encode
from listing_tagger.models.encoder import Encoder
from listing_tagger.parts import Array, Part

# Bounds the listings × paths arrays.
_CHUNK = 256
# The prototypes' answer counts both as probabilities, which the labels correct, and as plain
# similarities, which order the paths that neither has an opinion on.
_TEMPERATURE, _PROBABILITY_WEIGHT, _SIMILARITY_WEIGHT = 0.09, 0.3, 0.15


class Vectors(NamedTuple):
    """Some listings, by their words and by the encoder. With none, `encoded` has no columns."""

    words: SparseRows
    encoded: Array

    def chunks(self) -> list["Vectors"]:
        return [
            Vectors(
                self.words._replace(rows=self.words.rows[start : start + _CHUNK + 1]),
                self.encoded[start : start + _CHUNK],
            )
            for start in range(0, len(self.encoded) or 1, _CHUNK)
        ]


class Index(Part):
    """The vectors that listings are compared with."""

    weights: Array
    columns: Array
    rows: Array
    """With the two above, a sparse features × vectors matrix."""
    encoded: Array
    bias: Array
    """What each vector adds to its similarity with any listing."""

    def similarities(self, vectors: Vectors) -> Array:
        found = _product(vectors.encoded, self._encoded) + self.bias
        _add_product(found, *vectors.words, self.weights, self.columns, self.rows)
        return found

    @cached_property
    def _encoded(self) -> Array:
        return self.encoded.T.astype(np.float64)


class Ridge(Part):
    labelled: Index
    sharpness: float
    paths: Array
    """The paths that it corrects."""
    coefficients: Array
    """Labelled listings × those paths."""

    def add_corrections(self, scores: Array, vectors: Vectors) -> None:
        similarities = self.labelled.similarities(vectors)
        scores[:, self.paths] += _product(kernel(similarities, self.sharpness), self._coefficients)

    @cached_property
    def _coefficients(self) -> Array:
        return self.coefficients.astype(np.float64)


class FewLabelMember(Part, tag="few_labels"):
    """It chooses the candidates, and gives each one score."""

    features: Features
    encoder: Encoder | None
    centre: Array
    """The mean of the catalogue's encoded listings."""
    prototypes: Index
    ridge: Ridge

    def score(self, batch: Batch, shortlist: Shortlist) -> Shortlist:
        words, unknown_word_rate, recognised = self.features.read(batch)
        encoded = np.zeros((len(batch), 0), np.float32)
        if self.encoder:
            encoded = self.encoder.encode(texts_to_encode(batch))
        vectors = Vectors(words, centred(encoded, self.centre))
        paths, scores = self.best_paths(vectors, shortlist.paths.shape[1])
        return Shortlist(paths, scores, unknown_word_rate, recognised)

    def best_paths(self, vectors: Vectors, count: int) -> tuple[Array, Array]:
        found = []
        for chunk in vectors.chunks():
            similarities = self.prototypes.similarities(chunk)
            scores = prior(similarities) + _SIMILARITY_WEIGHT * similarities
            self.ridge.add_corrections(scores, chunk)
            found.append(highest(scores, count))
        paths, scores = map(np.concatenate, zip(*found, strict=True))
        return paths, scores[:, :, None].copy()


def prior(similarities: Array) -> Array:
    """What the prototypes alone say of each path."""
    return _PROBABILITY_WEIGHT * softmax(similarities / _TEMPERATURE)


def kernel(similarities: Array, sharpness: float) -> Array:
    """From 0 for unrelated listings to 1 for equal ones. It is linear where `sharpness` is low."""
    return np.expm1(sharpness * similarities) / float(np.expm1(sharpness))


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def highest(scores: Array, count: int) -> tuple[Array, Array]:
    """The columns of each row's highest scores, in no order, and those scores."""
    columns = np.argpartition(-scores, min(count, scores.shape[1]) - 1, axis=1)[:, :count]
    return columns.astype(np.int32), np.take_along_axis(scores, columns, axis=1)


def centred(encoded: Array, centre: Array | float) -> Array:
    """An encoder's vectors all lean one way, which hides their differences."""
    moved = encoded - centre
    return moved / np.linalg.norm(moved, axis=1, keepdims=True).clip(1e-6)


def _product(rows: Array, matrix: Array) -> Array:
    # BLAS rounds differently for batches of different sizes. In double precision that stays too
    # small to show, so a listing's neighbours do not change its event.
    return (rows.astype(np.float64) @ matrix).astype(np.float32)


@compiled
def _add_product(
    sums: Array,
    weights: Array,
    features: Array,
    rows: Array,
    values: Array,
    columns: Array,
    starts: Array,
) -> None:
    for row in range(len(sums)):
        own = sums[row]
        for at in range(rows[row], rows[row + 1]):
            weight, feature = weights[at], features[at]
            for entry in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                own[np.uint32(columns[entry])] += weight * values[entry]
