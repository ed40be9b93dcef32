"""The quality ensemble as it serves: two layers of members, then ridge and calibration."""

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.title.features import TitleFeatures, TitleFeaturizer
from listing_tagger.featurizers.title.words import Lexicon
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.quality.members.algebra import Affine
from listing_tagger.models.quality.members.neural import Cnn, Lstm
from listing_tagger.models.quality.members.tabular import Kernel, Logistic, Trees
from listing_tagger.parts import Array, Part

TARGETS = ("clarity", "conciseness")

Member = Trees | Logistic | Kernel | Lstm | Cnn


class Calibration(Part):
    """A rising curve, straight between its points."""

    method: str
    scores: Array
    probabilities: Array

    def apply(self, scores: Array) -> Array:
        return np.interp(scores, self.scores, self.probabilities)


class QualityStack(Part):
    targets: list[str]
    """Those that had grades enough to learn from."""
    featurizer: TitleFeaturizer
    priors: Array
    """The Bayesian encoding of each path, and last of no path, for each target."""
    first_layer: dict[str, Member]
    second_layer: dict[str, Member]
    ridge: Affine
    calibrations: list[Calibration]
    concise_implies_clear: bool

    def member_scores(self, features: TitleFeatures, paths: Array) -> Array:
        """Each member's probability for each target, member after member."""
        features = features.preceded_by(self.priors[paths])
        first = _score(self.first_layer, features)
        second = _score(self.second_layer, features.preceded_by(first))
        return np.concatenate([first, second], axis=1)

    def predict(self, batch: Batch, lexicon: Lexicon, paths: Array) -> tuple[Array, Array]:
        features = self.featurizer.features(batch, lexicon, paths)
        ridge = self.ridge.apply(self.member_scores(features, paths))
        curves = enumerate(self.calibrations)
        return self.reconciled([curve.apply(ridge[:, at]) for at, curve in curves], features)

    def reconciled(self, calibrated: list[Array], features: TitleFeatures) -> tuple[Array, Array]:
        """Clarity and conciseness, from the probabilities of the targets that were learned."""
        scores = np.full((len(TARGETS), len(features.table)), np.nan, np.float32)
        # Members learn that short titles pass, and have never met one with no words at all.
        has_words = features.words.rows[1:] > features.words.rows[:-1]
        for target, probabilities in zip(self.targets, calibrated, strict=True):
            scores[TARGETS.index(target)] = probabilities * has_words
        clarity, conciseness = scores
        if self.concise_implies_clear:
            np.minimum(conciseness, clarity, out=conciseness)
        return clarity, conciseness


class QualityModel(Part):
    lexicon: Lexicon
    stack: QualityStack | None
    """None without grades to learn from."""

    def predict(self, batch: Batch, categories: CategoryPredictions) -> tuple[Array, Array]:
        """Clarity and conciseness, NaN for a target that was not learned."""
        if self.stack is None:
            return unscored(len(batch))
        return self.stack.predict(batch, self.lexicon, categories.candidates[:, 0])


def unscored(count: int) -> tuple[Array, Array]:
    return np.full(count, np.nan, np.float32), np.full(count, np.nan, np.float32)


def _score(layer: dict[str, Member], features: TitleFeatures) -> Array:
    return np.concatenate([member.score(features) for member in layer.values()], axis=1)
