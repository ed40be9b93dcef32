"""Skip-gram with negative sampling (Mikolov et al., 2013), with word2vec's usual settings.

It is written out here because gensim, the usual library, has no wheels after Python 3.13.
"""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array

# Vectors stop improving long before a large catalogue ends, so skip-gram reads a sample.
_MOST_TOKENS = 1_500_000
# A small one is read more often, for about the same time.
_FEWEST_EPOCHS, _MOST_EPOCHS = 5, 20

_WINDOW = 5
_NEGATIVES = 5
_FIRST_RATE, _LAST_RATE = 0.025, 0.0001
# A word that makes up more of the text than about this share is sometimes skipped.
_FREQUENT = 1e-3
_NOISE_DRAWS = 1 << 20


def skip_gram(words: Array, documents: Array, counts: Array, dimensions: int, seed: int) -> Array:
    """A vector for each word that `counts` counts. `documents` says where each of `words` is."""
    dice = np.random.default_rng(seed)
    epochs = int(np.clip(_FEWEST_EPOCHS * _MOST_TOKENS // len(words), _FEWEST_EPOCHS, _MOST_EPOCHS))
    shuffled = dice.permutation(documents.max() + 1)[documents]
    sample = np.argsort(shuffled, kind="stable")[:_MOST_TOKENS]
    words, documents = words[sample], documents[sample]

    rareness = _FREQUENT * counts.sum() / counts
    chance_to_keep = (np.sqrt(rareness) + rareness)[words]
    noise_weights = counts**0.75 / np.sum(counts**0.75)
    vectors = (dice.random((len(counts), dimensions), np.float32) * 2 - 1) / dimensions
    outputs = np.zeros_like(vectors)
    rates = np.linspace(_FIRST_RATE, _LAST_RATE, epochs + 1)
    for epoch in range(epochs):
        kept = np.flatnonzero(dice.random(len(words)) < chance_to_keep)
        windows = dice.integers(1, _WINDOW + 1, len(kept))
        draws = min(_NOISE_DRAWS, len(kept) * 2 * _WINDOW * _NEGATIVES + 1)
        noise = dice.permutation(
            np.arange(len(counts)).repeat(dice.multinomial(draws, noise_weights))
        )
        falling = np.linspace(rates[epoch], rates[epoch + 1], len(kept), dtype=np.float32)
        _train_epoch(words[kept], documents[kept], windows, falling, noise, vectors, outputs)
    return vectors


@compiled
def _train_epoch(
    words: Array,
    documents: Array,
    windows: Array,
    rates: Array,
    noise: Array,
    vectors: Array,
    outputs: Array,
) -> None:
    """Each neighbour of a word learns to tell that word from a few noise words."""
    dimensions, drawn = vectors.shape[1], 0
    change = np.empty(dimensions, np.float32)
    for centre in range(len(words)):
        first, last = (
            max(centre - windows[centre], 0),
            min(centre + windows[centre], len(words) - 1),
        )
        for near in range(first, last + 1):
            if near == centre or documents[near] != documents[centre]:
                continue
            vector = vectors[words[near]]
            change[:] = 0
            for trial in range(_NEGATIVES + 1):
                target = words[centre]
                if trial:
                    target, drawn = noise[drawn], drawn + 1 if drawn + 1 < len(noise) else 0
                    if target == words[centre]:
                        continue
                output, score = outputs[target], np.float32(0)
                for axis in range(dimensions):
                    score += vector[axis] * output[axis]
                step = np.float32(((trial == 0) - 1 / (1 + np.exp(-score))) * rates[centre])
                for axis in range(dimensions):
                    change[axis] += step * output[axis]
                    output[axis] += step * vector[axis]
            for axis in range(dimensions):
                vector[axis] += change[axis]
