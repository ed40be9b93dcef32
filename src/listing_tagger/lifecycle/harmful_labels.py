"""Which labels of a refused batch did the harm.

A label is taken to be either true, and then as likely as the models say, or noise that has
nothing to do with its listing. Expectation-maximisation gives the chance that each one is noise.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.ndimage import uniform_filter1d

from listing_tagger.events import CategoryPath, Label
from listing_tagger.lifecycle.gate import Verdict, catch_all_categories
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.parts import Array

# Bad labels tend to arrive together, so the share of noise is estimated among neighbours.
_NEIGHBOURS = 41
_ROUNDS = 60
# Among this much noise, a label that looks true is mostly so by luck.
_ALL_NOISE = 0.8


def find_harmful(
    new: Sequence[Label], candidate: ScoredVersion, live: ScoredVersion, verdict: Verdict
) -> list[Label]:
    """`new` are the rows that the batch added or changed, in the order of its labels."""
    measures = {objection.measure for objection in verdict.objections}
    grades = [name for name in ("clarity", "conciseness") if f"{name}_brier" in measures]
    harmful = []
    for name in grades:
        rows = [row for row in new if getattr(row, name) is not None]
        given = np.array([getattr(row, name) for row in rows], np.int64)
        scores = np.nan_to_num(getattr(live.out_of_sample(rows), name), nan=0.5)
        harmful += _noise(rows, given, np.where(given, scores, 1 - scores))
    if len(grades) < len(measures):
        harmful += _harmful_categories([row for row in new if row.category], candidate, live)
    return harmful


def _harmful_categories(
    rows: list[Label], candidate: ScoredVersion, live: ScoredVersion
) -> list[Label]:
    old_paths = set(live.model.category.taxonomy.paths)
    greedy = _greedy_categories(rows, candidate, live)
    greedy |= set(catch_all_categories(candidate, live))
    # The live version cannot judge a new category, so its labels stand or fall together.
    harmful = [row for row in rows if row.category in greedy and row.category not in old_paths]

    rows = [row for row in rows if row.category in old_paths]
    # The candidate knows new kinds of listing, but it has also been taught to believe a flood.
    by_candidate = candidate.label_probabilities(rows) * [r.category not in greedy for r in rows]
    given = live.model.category.taxonomy.numbers([row.category for row in rows])
    return harmful + _noise(rows, given, np.maximum(live.label_probabilities(rows), by_candidate))


def _greedy_categories(
    rows: list[Label], candidate: ScoredVersion, live: ScoredVersion
) -> set[CategoryPath]:
    """Those that take over half as many old rows from their right category as they win new ones."""
    taxonomy = candidate.model.category.taxonomy
    losses, best = candidate.score(live.rows)
    taken = best[
        (losses["category_error"] > live.losses(live.rows)["category_error"]) & (best >= 0)
    ]
    losses, best = candidate.score(rows)
    won = best[losses["category_error"] == 0]
    taken, won = (np.bincount(paths, minlength=len(taxonomy)) for paths in (taken, won))
    return {taxonomy.paths[number] for number in np.flatnonzero(taken > won / 2 + 2)}


def _noise(rows: list[Label], given: Array, if_true: Array) -> list[Label]:
    """`given` numbers each row's label, and `if_true` is that label's probability."""
    if not rows:
        return []
    if_noise = np.bincount(given)[given] / len(given)
    chance = np.full(len(rows), 0.5)
    for _ in range(_ROUNDS):
        share = uniform_filter1d(chance, _NEIGHBOURS).clip(0.001, 0.999)
        chance = share * if_noise / (share * if_noise + (1 - share) * if_true)
    # To drop the audits that the model finds surprising would make it look more precise than it
    # is, so they go only where most labels are noise.
    is_noise = (chance > 0.5) & ((share > 0.5) | [not row.audit for row in rows])
    return list(compress(rows, is_noise | (share > _ALL_NOISE)))
