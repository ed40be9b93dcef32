"""Finds, on held-out answers, the thresholds that can be shown to meet the precision target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from listing_tagger.events import Label
from listing_tagger.models.category.acceptance import Acceptance, decide
from listing_tagger.models.category.model import abstentions
from listing_tagger.models.category.precision import AUDIT_WINDOW, falls_short, lower_bound
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.families import find_families
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

# However well the rest do, an answer that is probably wrong is never accepted.
_THRESHOLDS = np.linspace(0.5, 1, 501)[:-1]
# The bound allows this much more error than the target does: 5.5% where the target allows 5%.
_TOLERANCE = 0.1
# Imagined right answers, which keep one odd variant among a few from setting the threshold.
_BENEFIT_OF_DOUBT = 50
# A retrained version inherits the proof for between these shares of the live version's coverage.
# The upper one is under 1 so that a lucky draw wears off.
_INHERITED = 0.9, 0.98


class Sampling(NamedTuple):
    """How each row came to be there, which decides what it is evidence of."""

    families: Array
    is_audit: Array
    """Among the latest listings that were drawn at random from live traffic."""
    is_chosen: Array
    """Perhaps no fair sample, as a correction of a wrong answer is not."""
    was_accepted: Array
    """Whether it needed no review under the version that this one is retrained from."""
    is_selected: Array
    """Picked for what it would teach. It is known to be untypical, so it is evidence of nothing."""

    @classmethod
    def of(
        cls,
        rows: Sequence[Label],
        is_chosen: Array | None = None,
        was_accepted: Array | None = None,
    ) -> "Sampling":
        is_audit = np.array([row.audit and bool(row.category) for row in rows], np.bool_)
        is_audit[np.flatnonzero(is_audit)[:-AUDIT_WINDOW]] = False
        chosen, accepted = (
            np.zeros_like(is_audit) if mask is None else mask for mask in (is_chosen, was_accepted)
        )
        is_selected = np.array([row.chosen and not row.audit for row in rows], np.bool_)
        return cls(find_families(rows), is_audit, chosen, accepted, is_selected)


class Answers(NamedTuple):
    """Held-out answers. At a threshold, a value that reaches it makes its statement true."""

    confidence: Array
    """The whole path is accepted."""
    wrong: Array
    """It is accepted and wrong."""
    first_node: Array
    """At least one node is accepted."""
    wrong_node: Array
    """A wrong node is accepted."""
    is_variant: Array
    """Whether the members saw other rows of its family. If not, it stands for a new product."""
    families: Array
    is_audit: Array
    is_chosen: Array
    was_accepted: Array
    is_selected: Array

    @classmethod
    def of(
        cls,
        shortlist: Shortlist,
        probabilities: Array,
        true_paths: Array,
        taxonomy: Taxonomy,
        is_variant: Array,
        sampling: Sampling,
    ) -> "Answers":
        path_nodes = taxonomy.path_nodes
        candidates, best, _, _, nodes = decide(
            shortlist.paths, probabilities, shortlist.recognised, path_nodes, np.inf, np.inf
        )
        paths, confidence = candidates[:, 0], best[:, 0]
        wrong = confidence * (paths != true_paths)
        wrong_node = (nodes * (path_nodes[paths] != path_nodes[true_paths])).max(axis=1)
        return cls(confidence, wrong, nodes[:, 0], wrong_node, is_variant, *sampling)

    def take(self, rows: Array) -> "Answers":
        return Answers(*(column[rows] for column in self))

    def shortened(self, whole_path: float) -> "Answers":
        """Those that need review, with their nodes in place of their whole paths."""
        rest = self.take(self.confidence < whole_path)
        return rest._replace(confidence=rest.first_node, wrong=rest.wrong_node)


def cross_fit_acceptance(
    answers: Answers,
    is_answer: Array,
    folds: Array,
    shortlist: Shortlist,
    probabilities: Array,
    taxonomy: Taxonomy,
    target: float,
) -> tuple[Acceptance, CategoryPredictions]:
    """Thresholds meet the target on the rows that set them by construction, so each fold is judged
    by thresholds that the other folds set. `is_answer` marks the rows that may set them."""

    def fit(rows: Array) -> Acceptance:
        return fit_acceptance(answers.take(rows[is_answer[rows]]), target)

    held_out = abstentions(len(folds))
    for fold in np.unique(folds):
        rows, others = np.flatnonzero(folds == fold), fit(np.flatnonzero(folds != fold))
        held_out[rows] = others.predictions(shortlist.take(rows), probabilities[rows], taxonomy)
    return fit(np.arange(len(folds))), held_out


def fit_acceptance(answers: Answers, target: float) -> Acceptance:
    """The lowest thresholds at which whole paths, and shortened ones, each meet the target."""
    answers = answers.take(~answers.is_selected)
    samples = [answers, answers.take(~answers.is_chosen)] if answers.is_chosen.any() else [answers]
    whole_path = unaudited = min(_lowest_threshold(s, target, _inherited(s)) for s in samples)
    audits = answers.take(answers.is_audit & ~answers.is_variant)
    whole_path = _raised_by_audits(whole_path, audits, target)

    node = min(_lowest_threshold(sample.shortened(whole_path), target) for sample in samples)
    node = _raised_by_audits(node, audits.shortened(whole_path), target)
    return Acceptance(
        target,
        whole_path if whole_path < np.inf else None,
        node if node < np.inf else None,
        before_audits=unaudited if unaudited < whole_path else None,
    )


def _raised_by_audits(threshold: float, audits: Answers, target: float) -> float:
    """Once audits show that live listings miss the target, they alone must show that it is met."""
    accepted = audits.take(audits.confidence >= threshold)
    if falls_short(accepted.wrong < threshold, target, accepted.families):
        return max(threshold, _lowest_threshold(audits, target))
    return threshold


def _inherited(answers: Answers) -> Array:
    """The thresholds that accept nearly as many answers as the live version was proved right on.

    They must still meet the target. Were they proved afresh, chance alone would move coverage by a
    tenth from one retraining to the next.
    """
    products = answers.take(~answers.is_variant)
    accepted = len(products.confidence) - np.searchsorted(np.sort(products.confidence), _THRESHOLDS)
    fewest, most = np.multiply(_INHERITED, products.was_accepted.sum())
    return (fewest < accepted) & (accepted <= most)


def _lowest_threshold(answers: Answers, target: float, proved: Array | bool = False) -> float:
    """Infinity if there is none. New products and new variants must each meet the target."""
    products_meet, products_prove = _evidence(answers.take(~answers.is_variant), target, 0)
    variants_meet, variants_prove = _evidence(
        answers.take(answers.is_variant), target, _BENEFIT_OF_DOUBT
    )
    # A shop may have too few products to prove anything of new ones, and still be sure of new
    # variants. They can carry the proof where every accepted answer claims the target by itself.
    is_proved = proved | products_prove | (variants_prove & (target <= _THRESHOLDS))
    return float(_THRESHOLDS[products_meet & variants_meet & is_proved].min(initial=np.inf))


def _evidence(answers: Answers, target: float, imagined: int) -> tuple[Array, Array]:
    """At each threshold: whether accepted answers meet the target, and whether they prove it."""

    def reaching(values: Array, weights: Array | None = None) -> Array:
        places = np.searchsorted(_THRESHOLDS, values, side="right")
        return np.bincount(places, weights, len(_THRESHOLDS) + 1)[:0:-1].cumsum()[::-1]

    meets = reaching(answers.wrong) <= (1 - target) * (reaching(answers.confidence) + imagined)
    # The proof counts each family once, however many rows it has.
    shares = 1 / np.bincount(answers.families)[answers.families]
    accepted, wrong = reaching(answers.confidence, shares), reaching(answers.wrong, shares)
    return meets, lower_bound(accepted - wrong, wrong) >= target - _TOLERANCE * (1 - target)
