"""Lowers the confidence of listings that look as if their category was never seen in training.

The ranker compares candidates with each other, so it can be sure of the best of a bad lot. What
gives such a listing away is that no member scores any candidate highly.
"""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array, Part

# Keeps the logarithms of a probability finite.
MARGIN = 1e-3


class Novelty(Part):
    weights: Array
    """Of (the best of each score, the listing's context, 1), for the log-odds of a known path."""
    calibration: Array
    """Of (log p, -log(1 - p), 1), for the log-odds that the best path is right, where p is the
    ranker's probability for it times the probability of a known path."""

    def adjust(self, scores: Array, context: Array, probabilities: Array) -> None:
        """Changes the probabilities in place, and leaves the best candidate the best."""
        _adjust(scores, context, probabilities, self.weights, self.calibration)


@compiled
def _adjust(
    scores: Array, context: Array, probabilities: Array, weights: Array, calibration: Array
) -> None:
    row_count, candidate_count, score_count = scores.shape
    one, margin = np.float32(1), np.float32(MARGIN)
    for row in range(row_count):
        log_odds = weights[-1]
        for index in range(score_count):
            highest = scores[row, 0, index]
            for candidate in range(1, candidate_count):
                highest = max(highest, scores[row, candidate, index])
            log_odds += highest * weights[index]
        for index in range(context.shape[1]):
            log_odds += context[row, index] * weights[score_count + index]
        best, before = 0, probabilities[row, 0]
        for candidate in range(1, candidate_count):
            if probabilities[row, candidate] > before:
                best, before = candidate, probabilities[row, candidate]
        joint = before / (one + np.exp(-log_odds))
        log_odds = calibration[0] * np.log(joint + margin) + calibration[2]
        log_odds -= calibration[1] * np.log(one - joint + margin)
        after = one / (one + np.exp(-log_odds))
        # What the best path gains comes from all else. What it loses goes to no candidate.
        scale = (one - after) / (one - before) if after > before else one
        for candidate in range(candidate_count):
            others = min(probabilities[row, candidate] * scale, after * (one - margin))
            probabilities[row, candidate] = others
        probabilities[row, best] = after
