"""Trains the LSTM and the CNN in JAX. One network learns both targets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from listing_tagger.errors import needs_extra
from listing_tagger.models.quality.members.algebra import Affine
from listing_tagger.models.quality.members.neural import Cnn, Lstm
from listing_tagger.models.quality.recipe import CnnRecipe, LstmRecipe
from listing_tagger.models.quality.training_data import GradedTitles, draw
from listing_tagger.parts import Array

with needs_extra("accurate", "A recipe with an LSTM or a CNN"):
    import jax
    import jax.numpy as jnp
    import optax

_BATCH_SIZE = 64
_ADAM = optax.scale_by_adam()

Layers = list[tuple[Any, Any]]
"""Weights and bias of the readers, then of the hidden layer, then of the output."""


def network_fitter(
    recipe: LstmRecipe | CnnRecipe, data: GradedTitles, seed: int
) -> Callable[[Array], Lstm | Cnn]:
    length = draw(recipe.length, np.random.default_rng(seed))
    words, sizes = data.features.sequences(length, recipe.marked)
    is_lstm = isinstance(recipe, LstmRecipe)

    def fit(rows: Array) -> Lstm | Cnn:
        random = np.random.default_rng(seed)
        layers = _initial_layers(recipe, words.shape[1], data.grades[rows], random)
        moments = _ADAM.init(layers)
        order = np.concatenate([random.permutation(rows) for _ in range(recipe.epochs)])
        batches = np.resize(order, (-(-len(order) // _BATCH_SIZE), _BATCH_SIZE))
        keys = np.asarray(jax.random.split(jax.random.PRNGKey(seed), len(batches)))
        # The rate falls to nothing, which settles the weights without rows set aside to stop on.
        rates = np.linspace(recipe.learning_rate, 0, len(batches), endpoint=False)
        for batch, key, rate in zip(batches, keys, rates.tolist(), strict=True):
            examples = *padded(words, sizes, batch, length), data.grades[batch]
            layers, moments = _step(layers, moments, examples, key, rate, is_lstm, recipe.dropout)
        *readers, hidden, output = (Affine.of(*layer) for layer in layers)
        return (Lstm if is_lstm else Cnn)(length, recipe.marked, readers, hidden, output)

    return fit


def padded(words: Array, sizes: Array, rows: Array, length: int) -> tuple[Array, Array]:
    """Rows × length × dimensions, and which places hold a word."""
    present = np.arange(length) < sizes[rows, None]
    places = (sizes.cumsum() - sizes)[rows, None] + np.arange(length)
    table = np.zeros((len(rows), length, words.shape[1]), np.float32)
    table[present] = words[places[present]]
    return table, present


def margins(
    layers: Layers, words: Any, present: Any, key: Any, is_lstm: bool, dropout: float
) -> Any:
    keys = iter(jax.random.split(key, 4))

    def kept(*shape: int) -> Any:
        return jax.random.bernoulli(next(keys), 1 - dropout, shape) / (1 - dropout)

    *readers, hidden, output = layers
    words = words * kept(len(words), 1, words.shape[2])
    if is_lstm:
        summaries = _lstm(readers, words, present, kept(len(words), len(readers[0][1]) // 4))
    else:
        summaries = _cnn(readers, words, present)
    activations = jax.nn.relu(_apply(hidden, summaries * kept(*summaries.shape)))
    return _apply(output, activations * kept(*activations.shape))


def _apply(layer: tuple[Any, Any], inputs: Any) -> Any:
    return inputs @ layer[0].T + layer[1]


def _lstm(readers: Layers, words: Any, present: Any, recurrent_mask: Any) -> Any:
    def read(memory: Any, word: Any) -> tuple[Any, None]:
        (state, cell), (inputs, is_word) = memory, word
        gates = inputs + _apply(readers[1], state * recurrent_mask)
        input_gate, forget_gate, cell_gate, output_gate = jnp.split(gates, 4, axis=1)
        written = jax.nn.sigmoid(input_gate) * jnp.tanh(cell_gate)
        cell = jax.nn.sigmoid(forget_gate) * cell + written
        new_state = jax.nn.sigmoid(output_gate) * jnp.tanh(cell)
        return (jnp.where(is_word[:, None], new_state, state), cell), None

    blank = jnp.zeros_like(recurrent_mask)
    steps = _apply(readers[0], words.swapaxes(0, 1)), present.T
    (state, _), _ = jax.lax.scan(read, (blank, blank), steps)
    return state


def _cnn(readers: Layers, words: Any, present: Any) -> Any:
    _, length, dimensions = words.shape
    peaks = []
    for weights, bias in readers:
        width = weights.shape[1] // dimensions
        # Filtering each word and then shifting the results is cheaper than building windows.
        parts = (words @ weights.reshape(-1, dimensions).T).reshape(-1, length, len(bias), width)
        parts = jnp.pad(parts, ((0, 0), (0, width), (0, 0), (0, 0)))
        responses = bias + sum(parts[:, at : at + length, :, at] for at in range(width))
        peaks.append((jax.nn.relu(responses) * present[:, :, None]).max(axis=1))
    return jnp.concatenate(peaks, axis=1)


@partial(jax.jit, static_argnames=("is_lstm", "dropout"))
def _step(
    layers: Layers,
    moments: Any,
    examples: Any,
    key: Any,
    rate: float,
    is_lstm: bool,
    dropout: float,
) -> tuple[Layers, Any]:
    words, present, grades = examples

    def loss(layers: Layers) -> Any:
        predicted = margins(layers, words, present, key, is_lstm, dropout)
        losses = optax.sigmoid_binary_cross_entropy(predicted, jnp.nan_to_num(grades))
        return (losses * jnp.isfinite(grades)).mean()

    updates, moments = _ADAM.update(jax.grad(loss)(layers), moments)
    return jax.tree.map(lambda value, update: value - rate * update, layers, updates), moments


def _initial_layers(
    recipe: LstmRecipe | CnnRecipe, dimensions: int, grades: Array, random: np.random.Generator
) -> Layers:
    if isinstance(recipe, LstmRecipe):
        summary = recipe.units
        shapes = [(4 * summary, dimensions), (4 * summary, summary)]
    else:
        summary = recipe.filters * len(recipe.widths)
        shapes = [(recipe.filters, width * dimensions) for width in recipe.widths]
    shapes += [(recipe.hidden, summary), (grades.shape[1], recipe.hidden)]
    layers = [
        (random.normal(0, np.sqrt(2 / sum(shape)), shape).astype("f4"), np.zeros(shape[0], "f4"))
        for shape in shapes
    ]
    if isinstance(recipe, LstmRecipe):
        layers[0][1][summary : 2 * summary] = 1  # The forget gate starts open.
    pass_rates = np.nanmean(grades, axis=0)
    layers[-1][1][:] = np.log(pass_rates / (1 - pass_rates))
    return layers
