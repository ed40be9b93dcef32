"""Fits the ranker by maximum likelihood over whole shortlists."""

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from listing_tagger.models.category.ranker import Ranker
from listing_tagger.models.category.recipe import RankerSettings
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.training_data import TrainingData
from listing_tagger.models.stacking import cross_fit
from listing_tagger.parts import Array

_ITERATIONS = 100


def cross_fit_ranker(
    shortlist: Shortlist, context: Array, data: TrainingData, settings: RankerSettings
) -> tuple[Ranker, Array]:
    def fit(rows: Array) -> Ranker:
        # Every path has examples when it is served. Rows whose path had none would teach the
        # ranker to prefer the paths that members know least.
        rows = np.random.default_rng(data.seed).permutation(rows[data.has_examples[rows]])
        rows = rows[: settings.most_rows]
        is_true = shortlist.paths[rows] == data.paths[rows, None]
        scores, weights = shortlist.scores[rows], data.weights[rows]
        return fit_ranker(scores, context[rows], is_true, weights, settings, data.seed)

    def predict(ranker: Ranker, rows: Array) -> Array:
        return ranker.probabilities(shortlist.scores[rows], context[rows])

    return cross_fit(fit, predict, data.folds)


def fit_ranker(
    scores: Array,
    context: Array,
    is_true: Array,
    row_weights: Array,
    settings: RankerSettings,
    seed: int,
) -> Ranker:
    """`is_true` marks each listing's true path among its candidates, where it is there."""
    row_count, candidate_count, score_count = scores.shape
    unit_count = 1 + settings.hidden_units
    best = scores.max(axis=1)
    # The optimiser sees standardised inputs, and each score as a distance from the best.
    gaps, gap_mean, gap_scale = standardised((scores - best[:, None]).reshape(-1, score_count))
    shared, shared_mean, shared_scale = standardised(np.hstack([best, context]))
    shared = np.hstack([shared, np.ones((row_count, 1), np.float32)])

    generator = np.random.default_rng(seed)
    start = generator.normal(0, 0.1, (score_count + shared.shape[1] + 1, unit_count))
    # With little to learn from, the ranker falls back on the first member's order.
    prior = np.zeros_like(start)
    prior[0, 0] = 1
    start[:, 0] = prior[:, 0]

    def unpack(flat: Array) -> tuple[Array, Array, Array]:
        weights = flat.reshape(start.shape).astype(np.float32)
        weights[-1, 0] = 1
        return weights[:score_count], weights[score_count:-1], weights[-1]

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        own, common, output = unpack(flat)
        units = (gaps @ own).reshape(row_count, candidate_count, unit_count)
        units += (shared @ common)[:, None]
        active = units > 0
        active[:, :, 0] = True
        units *= active
        logits = (units.reshape(-1, unit_count) @ output).reshape(is_true.shape)
        highest = logits.max(axis=1, keepdims=True, initial=0)
        odds = np.exp(logits - highest)
        total = odds.sum(axis=1, keepdims=True) + np.exp(-highest)
        losses = np.log(total) + highest - (logits * is_true).sum(axis=1, keepdims=True)
        loss = (losses[:, 0] * row_weights).sum(dtype=float)

        error = (odds / total - is_true) * row_weights[:, None]
        by_output = error.ravel() @ units.reshape(-1, unit_count)
        by_output[0] = 0
        np.multiply(active, error[:, :, None], out=units)
        by_own = gaps.T @ units.reshape(-1, unit_count) * output
        by_common = shared.T @ (np.ones(candidate_count, np.float32) @ units) * output
        gradient = np.vstack([by_own, by_common, by_output]).ravel()
        distance = flat - prior.ravel()
        penalty = settings.penalty * distance
        size = row_count + 1
        return (loss + penalty @ distance / 2) / size, (gradient + penalty) / size

    # On matrices this small, BLAS's threads only wait for each other: on a busy machine they
    # make the fit fifty times slower.
    with threadpool_limits(1):
        found = minimize(
            loss_and_gradient,
            start.ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _ITERATIONS},
        )
    own, common, output = unpack(found.x)
    own /= gap_scale[:, None]
    common[:-1] /= shared_scale[:, None]
    common[-1] -= gap_mean @ own + shared_mean @ common[:-1]
    common[:score_count] -= own
    return Ranker(own.copy(), common.copy(), output.copy())


def standardised(values: Array) -> tuple[Array, Array, Array]:
    # A tiny catalogue can leave a fold with no rows.
    seen = values if len(values) else np.zeros((1, values.shape[1]))
    mean, spread = seen.mean(axis=0, dtype=float), seen.std(axis=0, dtype=float)
    # An input that never varied in training must stay without effect in serving.
    scale = np.where(spread > 1e-4, np.maximum(spread, 0.05), np.inf)
    return ((values - mean) / scale).astype(np.float32), mean, scale
