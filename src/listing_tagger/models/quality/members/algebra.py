"""Arithmetic for serving. BLAS would round a row differently for each size of batch."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array, Part

_MOST_DEVIATIONS = np.float32(4)


class Scaler(Part):
    """Standardises the square root of each feature, since most are counts with long tails."""

    means: Array
    scales: Array

    @classmethod
    def fit(cls, table: Array) -> "Scaler":
        roots = np.sign(table) * np.sqrt(np.abs(table), dtype=np.float64)
        deviations = roots.std(axis=0)
        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-6)
        return cls(roots.mean(axis=0).astype(np.float32), scales.astype(np.float32))

    def scale(self, table: Array) -> Array:
        return _scale(table, self.means, self.scales)


class Affine(Part):
    weights: Array
    """Outputs × inputs."""
    bias: Array

    @classmethod
    def of(cls, weights: Array, bias: Array) -> "Affine":
        return cls(np.array(weights, np.float32, order="C"), np.array(bias, np.float32))

    def apply(self, inputs: Array) -> Array:
        return _apply(inputs, self.weights, self.bias)


def sigmoid(margins: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * margins)


@compiled
def _scale(table: Array, means: Array, scales: Array) -> Array:
    scaled = np.empty_like(table)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            value = table[row, column]
            standard = (np.copysign(np.sqrt(abs(value)), value) - means[column]) * scales[column]
            scaled[row, column] = min(max(standard, -_MOST_DEVIATIONS), _MOST_DEVIATIONS)
    return scaled


@compiled
def _apply(inputs: Array, weights: Array, bias: Array) -> Array:
    outputs = np.empty((len(inputs), len(weights)), np.float32)
    for row in range(len(inputs)):
        for output in range(len(weights)):
            total = np.float32(0)
            for column in range(inputs.shape[1]):
                total += inputs[row, column] * weights[output, column]
            outputs[row, output] = total + bias[output]
    return outputs
