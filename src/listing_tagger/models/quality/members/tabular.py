"""The members that read a title as one row of features."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.title.features import TitleFeatures
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.models.quality.members.algebra import Affine, Scaler, sigmoid
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array, Part


class Trees(Part, tag="trees"):
    forests: list[Forest]
    """One for each target, holding all of its bags."""
    boosted: bool

    def score(self, features: TitleFeatures) -> Array:
        sums = np.empty((len(features.table), len(self.forests)), np.float32)
        for target, forest in enumerate(self.forests):
            sums[:, target] = forest.predict(features.table)
        return sigmoid(sums) if self.boosted else sums


class SpelledWords(Part):
    """The catalogue's words, each with the summed weights of its character n-grams."""

    vocabulary: Vocabulary
    weights: Array
    """Words × targets, and a last row of zeros for any other word."""


class Logistic(Part, tag="logistic"):
    scaler: Scaler
    table: Affine
    words: Array | None
    """Terms × targets, as is `characters`."""
    characters: Array | None
    spelled: SpelledWords

    def score(self, features: TitleFeatures) -> Array:
        margins = self.table.apply(self.scaler.scale(features.table))
        if self.words is not None:
            _add_terms(margins, *features.word_terms, self.words)
        if self.characters is not None:
            numbers = self.spelled.vocabulary.numbers(features.words.written)
            _add_terms(margins, numbers, features.words.rows, self.spelled.weights)
            _add_terms(margins, *features.character_terms(numbers < 0), self.characters)
        return sigmoid(margins)


class Kernel(Part, tag="kernel"):
    """Ridge regression on a title's Gaussian similarity to some of the graded ones."""

    scaler: Scaler
    vector_weight: float
    landmarks: Affine
    """Gives the exponent of each similarity, but for the title's own squared length."""
    gamma: float
    output: Affine

    def score(self, features: TitleFeatures) -> Array:
        points = kernel_points(features, self.scaler, self.vector_weight)
        lengths = np.square(points).sum(axis=1, keepdims=True)
        similarities = np.exp(self.landmarks.apply(points) - self.gamma * lengths)
        return self.output.apply(similarities).clip(0, 1)


def kernel_points(features: TitleFeatures, scaler: Scaler, vector_weight: float) -> Array:
    return np.hstack([scaler.scale(features.table), vector_weight * features.title_vectors])


@compiled
def _add_terms(margins: Array, terms: Array, rows: Array, weights: Array) -> None:
    """There are one or two targets, and a single pass sums both."""
    for row in range(len(margins)):
        first, last = np.float64(margins[row, 0]), np.float64(margins[row, -1])
        for at in range(np.uint64(rows[row]), np.uint64(rows[row + 1])):
            first += weights[terms[at], 0]
            last += weights[terms[at], -1]
        margins[row, 0], margins[row, -1] = first, last
