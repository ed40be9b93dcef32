"""The second layer: a small network that turns members' scores into path probabilities.

It rates each candidate from the members' scores for it, their highest scores for any candidate,
and what the listing holds. No input names a path, so what it learns from common paths serves rare
ones too. The softmax has one more outcome, that no candidate is right, so it is calibrated.
"""

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array, Part


class Ranker(Part):
    own: Array
    """Scores × units. Unit 0 is linear, and the others are rectified."""
    shared: Array
    """(The best of each score, the listing's context, 1) × units."""
    output: Array

    def probabilities(self, scores: Array, context: Array) -> Array:
        return _probabilities(scores, context, self.own, self.shared, self.output)


def listing_context(batch: Batch, unknown_word_rate: Array) -> Array:
    """How much each field has to say, so that the ranker can allow for one that is missing."""
    fields = batch.titles, batch.descriptions, batch.brands, batch.seller_categories
    return _context(tuple(field.rows for field in fields), batch.prices, unknown_word_rate)


@compiled
def _context(fields: tuple, prices: Array, unknown_word_rate: Array) -> Array:
    context = np.empty((len(prices), len(fields) + 2), np.float32)
    for row in range(len(prices)):
        for index in range(len(fields)):
            words = fields[index][row + 1] - fields[index][row]
            context[row, index] = words / (words + 5)
        context[row, -2], context[row, -1] = prices[row] > 0, unknown_word_rate[row]
    return context


@compiled
def _probabilities(
    scores: Array, context: Array, own: Array, shared: Array, output: Array
) -> Array:
    row_count, candidate_count, score_count = scores.shape
    probabilities = np.empty((row_count, candidate_count), np.float32)
    base, units = np.empty_like(output), np.empty_like(output)
    for row in range(row_count):
        for unit in range(len(base)):
            base[unit] = shared[-1, unit]
        for index in range(len(shared) - 1):
            if index < score_count:
                value = scores[row, 0, index]
                for candidate in range(1, candidate_count):
                    value = max(value, scores[row, candidate, index])
            else:
                value = context[row, index - score_count]
            for unit in range(len(base)):
                base[unit] += value * shared[index, unit]
        highest = np.float32(0)
        for candidate in range(candidate_count):
            for unit in range(len(base)):
                units[unit] = base[unit]
            for index in range(score_count):
                value = scores[row, candidate, index]
                for unit in range(len(base)):
                    units[unit] += value * own[index, unit]
            logit = min(units[0], np.float32(0)) * output[0]
            for unit in range(len(base)):
                logit += max(units[unit], np.float32(0)) * output[unit]
            probabilities[row, candidate] = logit
            highest = max(highest, logit)
        total = np.exp(-highest)
        for candidate in range(candidate_count):
            probabilities[row, candidate] = np.exp(probabilities[row, candidate] - highest)
            total += probabilities[row, candidate]
        for candidate in range(candidate_count):
            probabilities[row, candidate] /= total
    return probabilities
