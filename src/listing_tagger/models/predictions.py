"""Predictions for many listings as arrays: what events, metrics, drift and the gate all read."""

from typing import Self

from msgspec.structs import astuple

from listing_tagger.parts import Array, Part

CANDIDATE_COUNT = 6


class _ByRow(Part):
    """Each field has a row for each listing."""

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in astuple(self)))

    def __setitem__(self, rows: Array, other: Self) -> None:
        for column, values in zip(astuple(self), astuple(other), strict=True):
            column[rows] = values


class CategoryPredictions(_ByRow):
    candidates: Array
    """Rows × CANDIDATE_COUNT indices into the taxonomy's paths, best first, padded with -1."""
    probabilities: Array
    """The calibrated probability of each candidate."""
    accepted_depth: Array
    """How many nodes of the best path meet the precision target."""
    needs_review: Array
    unknown_word_rate: Array
    """The share of the title's words that the model has never seen."""


class Predictions(_ByRow):
    category: CategoryPredictions
    clarity: Array
    """NaN for a model trained without grades, as is `conciseness`."""
    conciseness: Array
    title_length: Array
