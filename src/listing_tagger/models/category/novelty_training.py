"""Shows the second layer two kinds of listing that folds by product family never produce.

They are listings of a category that was never seen, and new variants of a known product. Both
come from extra rounds of the first layer, with some categories or some variants hidden.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits
from xxhash import xxh3_64_intdigest

from listing_tagger.models.category.linear.training import PRIOR_NAMES
from listing_tagger.models.category.model import Member
from listing_tagger.models.category.novelty import MARGIN, Novelty
from listing_tagger.models.category.ranker import listing_context
from listing_tagger.models.category.ranker_training import standardised
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.training_data import TrainingData
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array
from listing_tagger.progress import step

Fit = Callable[[TrainingData, Array], Member]
"""Fits the first layer on some rows."""

# One variant in this many is hidden. In calibration it stands for them all.
_VARIANT_STEP = 4
_MOST_ROWS = 30_000
# Listings of hidden categories weigh this much beside all others. With more, fewer of them pass,
# but more ordinary listings need review.
_UNSEEN_WEIGHT = 0.25
# A few dozen categories are hidden at most, and a freer model learns their quirks.
_PENALTY = 0.02
_PRIOR_ROWS = 5


class Scored(NamedTuple):
    """Some rows of the training data, as members that never saw them score them."""

    rows: Array
    shortlist: Shortlist
    context: Array

    @classmethod
    def joined(cls, parts: list["Scored"]) -> "Scored":
        rows, shortlists, contexts = zip(*parts, strict=True)
        shortlist = Shortlist(*map(np.concatenate, zip(*shortlists, strict=True)))
        return cls(np.concatenate(rows), shortlist, np.concatenate(contexts))

    def novelty_inputs(self) -> Array:
        highest = self.shortlist.scores.max(axis=1)
        # A path's priors say which categories were hidden, and nothing about the listing.
        highest[:, -len(PRIOR_NAMES) :] = 0
        return np.hstack([highest, self.context])


def score_variants(data: TrainingData, size: int, fit: Fit) -> list[Scored]:
    """Hides the second row of each family, and every few after it, from members that see the
    rest. The list is empty if no family has two rows."""
    labelled = np.flatnonzero(data.member_paths >= 0)
    rows = labelled[np.argsort(data.families[labelled], kind="stable")]
    places = np.arange(len(rows)) - np.searchsorted(data.families[rows], data.families[rows])
    hidden = rows[places % _VARIANT_STEP == 1]
    if not len(hidden):
        return []
    with step("Categories: fitting the first layer with some variants hidden"):
        return [_score(fit(data, np.setdiff1d(labelled, hidden)), data, hidden, size)]


def score_unseen(data: TrainingData, size: int, fit: Fit) -> list[Scored]:
    """Hides a quarter of the second-level nodes in each round, and scores their listings."""
    labelled, found = np.flatnonzero(data.member_paths >= 0), []
    nodes = {data.taxonomy.paths[path][:2] for path in np.unique(data.paths[labelled])}
    if len(nodes) < 3:
        return []
    count = max(1, len(nodes) // 4)
    # Members give a score for each depth, so one of the deepest paths must stay.
    nodes.discard(max(data.taxonomy.paths, key=len)[:2])
    # In the order of their hashes, so that the next version hides nearly the same ones.
    order = sorted(nodes, key=lambda node: xxh3_64_intdigest(ascii(node).encode(), data.seed))
    # Few folds are for catalogues that are slow to train, and those need only one round.
    for number in range(2 if len(np.unique(data.folds)) > 3 else 1):
        hidden = set(order[number * count : (number + 1) * count])
        is_shown = np.array([path[:2] not in hidden for path in data.taxonomy.paths])
        shown = list(compress(data.taxonomy.paths, is_shown))
        paths = (is_shown.cumsum(dtype=np.int32) - 1)[data.paths]
        smaller = replace(data, paths=paths, taxonomy=Taxonomy(shown, [None] * len(shown)))
        is_taught = is_shown[data.paths[labelled]]
        # A fold is left out too. Otherwise having more examples would give these rounds away.
        in_folds = data.folds[labelled] != np.unique(data.folds)[number]
        with step(f"Categories: fitting the first layer with {count:,} of its branches hidden"):
            member = fit(smaller, labelled[is_taught & in_folds])
            found.append(_score(member, data, labelled[~is_taught], min(size, len(shown))))
    return found


def _score(member: Member, data: TrainingData, given_rows: Array, size: int) -> Scored:
    """Scores those rows and their copies, or a sample if they are many."""
    rows = np.flatnonzero(np.isin(data.origins, given_rows))
    rows = np.random.default_rng(data.seed).permutation(rows)[:_MOST_ROWS]
    batch = data.batch.take(rows)
    shortlist = member.score(batch, Shortlist.blank(len(rows), size))
    return Scored(rows, shortlist, listing_context(batch, shortlist.unknown_word_rate))


def fit_novelty(
    data: TrainingData, known: Scored, is_variant: Array, unseen: Scored, probabilities: Array
) -> Novelty | None:
    """`probabilities` are the held-out ones for the `known` rows, which `data` describes."""
    if not (known_count := np.count_nonzero(data.has_examples)):
        return None
    unseen_weights = np.full(len(unseen.rows), _UNSEEN_WEIGHT * known_count / len(unseen.rows))
    inputs, mean, scale = standardised(np.vstack([known.novelty_inputs(), unseen.novelty_inputs()]))
    is_known = np.arange(len(inputs)) < len(known.rows)
    penalty = _PENALTY * (1 + _UNSEEN_WEIGHT) * known_count + _PRIOR_ROWS
    weights = _logistic_regression(
        inputs, is_known, np.append(data.has_examples, unseen_weights), penalty
    )
    joint = probabilities.max(axis=1) * expit(inputs[is_known] @ weights[:-1] + weights[-1])
    weights[:-1] /= scale
    weights[-1] -= mean @ weights[:-1]

    # The product is too low for ordinary listings. Beta calibration restores its meaning and
    # keeps its order. A few imagined rows, for which it is right as it is, steady a small fit.
    rows = np.flatnonzero((data.paths >= 0) & known.shortlist.recognised)
    right = known.shortlist.paths[rows, probabilities[rows].argmax(axis=1)] == data.paths[rows]
    imagined = np.linspace(0.02, 0.98, 2 * _PRIOR_ROWS)
    joint = np.append(joint[rows], imagined)
    calibration = _logistic_regression(
        np.column_stack([np.log(joint + MARGIN), -np.log(1 - joint + MARGIN)]),
        np.append(right, imagined),
        np.append(np.where(is_variant[rows], _VARIANT_STEP, 1), np.ones_like(imagined)),
        penalty=0,
        lowest=0.1,
    )
    return Novelty(weights.astype(np.float32), calibration.astype(np.float32))


def _logistic_regression(
    inputs: Array, outcomes: Array, row_weights: Array, penalty: float, lowest: float | None = None
) -> Array:
    """A weight for each input, then the intercept. scikit-learn's cannot bound a weight."""
    inputs, total = inputs.astype(np.float64), row_weights.sum()

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        slopes, log_odds = weights[:-1], inputs @ weights[:-1] + weights[-1]
        loss = row_weights @ (np.logaddexp(0, log_odds) - outcomes * log_odds)
        errors = row_weights * (expit(log_odds) - outcomes)
        gradient = np.append(errors @ inputs + penalty * slopes, errors.sum())
        return (loss + penalty * slopes @ slopes / 2) / total, gradient / total

    bounds = [(lowest, None)] * inputs.shape[1] + [(None, None)]
    with threadpool_limits(1):  # As for the ranker.
        return minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x
