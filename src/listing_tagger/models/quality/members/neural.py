"""The LSTM and the CNN as they serve, with no deep-learning framework."""

import numpy as np

from listing_tagger.featurizers.title.features import TitleFeatures
from listing_tagger.models.quality.members.algebra import Affine, sigmoid
from listing_tagger.parts import Array, Part


class Network(Part):
    length: int
    marked: bool
    readers: list[Affine]
    hidden: Affine
    output: Affine

    def score(self, features: TitleFeatures) -> Array:
        summaries = self.summarise(*features.sequences(self.length, self.marked))
        return sigmoid(self.output.apply(self.hidden.apply(summaries).clip(min=0)))

    def summarise(self, words: Array, sizes: Array) -> Array:
        """One vector for each title, from the vectors of its words."""
        raise NotImplementedError


class Lstm(Network, tag="lstm"):
    """Its two readers give the four gates from a word and from the state."""

    def summarise(self, words: Array, sizes: Array) -> Array:
        from_word, from_state = self.readers
        inputs, starts = from_word.apply(words), sizes.cumsum() - sizes
        states, cells = np.zeros((2, len(sizes), len(from_state.bias) // 4), np.float32)
        for step in range(sizes.max(initial=0)):
            rows = np.flatnonzero(sizes > step)
            gates = inputs[starts[rows] + step] + from_state.apply(states[rows])
            input_gate, forget_gate, cell_gate, output_gate = np.split(gates, 4, axis=1)
            written = sigmoid(input_gate) * np.tanh(cell_gate)
            cells[rows] = sigmoid(forget_gate) * cells[rows] + written
            states[rows] = sigmoid(output_gate) * np.tanh(cells[rows])
        return states


class Cnn(Network, tag="cnn"):
    """Each reader holds the filters of one width. A window starts at every word."""

    def summarise(self, words: Array, sizes: Array) -> Array:
        ends = sizes.cumsum()
        padded = np.vstack([words, np.zeros((1, words.shape[1]), np.float32)])
        peaks = []
        for reader in self.readers:
            width = reader.weights.shape[1] // words.shape[1]
            places = np.arange(len(words))[:, None] + np.arange(width)
            places[places >= ends.repeat(sizes)[:, None]] = -1
            responses = reader.apply(padded[places].reshape(len(words), reader.weights.shape[1]))
            peak = np.zeros((len(sizes), len(reader.bias)), np.float32)
            peak[sizes > 0] = np.maximum.reduceat(responses, (ends - sizes)[sizes > 0])
            peaks.append(peak.clip(min=0))
        return np.hstack(peaks)
