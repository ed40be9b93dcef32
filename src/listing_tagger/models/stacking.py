"""The stacker that both ensembles stand on: shared folds and out-of-fold predictions."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import DIGIT, HASH_SEED, Tokens, character_tables, mix
from listing_tagger.parts import Array

Member = TypeVar("Member")
Output = TypeVar("Output", bound=Array | tuple[Array, ...])
"""An array with one row per listing, or a named tuple of them."""


def assign_folds(titles: Tokens, count: int, seed: int = 0) -> Array:
    """A fold for each title, the same for its near-duplicates.

    Titles are near-duplicates when they differ only in case, punctuation, word order,
    repetition, or words with digits (sizes and model numbers). The fold depends on the title
    alone, so two versions hold a row out against nearly the same rows and compare with little
    noise.
    """
    kinds, _ = character_tables()
    return (_family_hashes(*titles, kinds, np.uint64(seed)) % np.uint64(count)).astype(np.int32)


def cross_fit(
    fit: Callable[[Array], Member], predict: Callable[[Member, Array], Output], folds: Array
) -> tuple[Member, Output]:
    """A member fitted on every row, and a prediction for each row by a copy that never saw it.

    Both callables take row numbers. The next layer learns from these predictions because they
    err as the member will on new listings; its predictions for its own training rows do not.
    """
    held_out = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    parts = [predict(fit(np.flatnonzero(folds != folds[rows[0]])), rows) for rows in held_out]
    predictions = _in_row_order(parts, held_out)
    del parts
    return fit(np.arange(len(folds))), predictions


def _in_row_order(parts: Sequence[Any], held_out: list[Array]) -> Any:
    if isinstance(parts[0], tuple):
        columns = zip(*parts, strict=True)
        return type(parts[0])(*(_in_row_order(column, held_out) for column in columns))
    whole = np.empty((sum(map(len, held_out)), *parts[0].shape[1:]), parts[0].dtype)
    for rows, part in zip(held_out, parts, strict=True):
        whole[rows] = part
    return whole


@compiled
def _family_hashes(
    letters: Array, starts: Array, hashes: Array, rows: Array, kinds: Array, seed: np.uint64
) -> Array:
    families = np.empty(len(rows) - 1, np.uint64)
    for title in range(len(families)):
        words = hashes[rows[title] : rows[title + 1]]
        plain = np.ones(len(words), np.bool_)
        for index in range(len(words)):
            word = rows[title] + index
            for letter in letters[starts[word] : starts[word + 1]]:
                plain[index] &= letter >= len(kinds) or kinds[letter] != DIGIT
        state = mix(HASH_SEED, seed)
        for word_hash in np.unique(words[plain] if plain.any() else words):
            state = mix(state, word_hash)
        families[title] = state
    return families
