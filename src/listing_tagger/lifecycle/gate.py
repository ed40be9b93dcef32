"""Whether a retrained candidate may replace the live version.

Both are scored on the same rows, each by predictions that never saw the row's label, so every
comparison is paired and its noise can be measured.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
from msgspec import Struct

from listing_tagger.events import CategoryPath, Label
from listing_tagger.lifecycle.scored_version import Losses, ScoredVersion
from listing_tagger.parts import Array, Part

# Each measure, with the smallest loss that counts. On a million rows, even the difference that
# a random seed makes would be many standard errors.
MEASURES = {
    "category_error": 0.002,
    "category_brier": 0.02,
    "clarity_brier": 0.001,
    "conciseness_brier": 0.001,
}
# Coverage is the share of listings that need no review. One threshold moves all of them at once,
# so it has a limit in place of a test. The limit leaves room for held-out rows to be too kind.
MAX_SHARE_OF_COVERAGE_LOST = 0.05
MIN_COVERAGE_LOST = 0.005
STANDARD_ERRORS = 3.0
MAX_SHARE_WON_BY_NEW_PATHS = 0.05
MARGIN_OVER_CHANCE = 0.1
MIN_LABELS_TO_TELL_FROM_CHANCE = 40
MAX_NOISE_AMONG_MISSES = 1 / 3
MIN_LABELS_OF_A_CATCH_ALL = 10
# A real category is at least three times as likely for its own listings as for the others.
MAX_LIKELIHOOD_ELSEWHERE = 1 / 3


class Comparison(Struct):
    on: str
    measure: str
    rows: int
    reference: float
    candidate: float
    tolerance: float

    @property
    def worse(self) -> bool:
        return self.candidate > self.reference + self.tolerance

    @property
    def better(self) -> bool:
        return self.candidate < self.reference - self.tolerance

    def __str__(self) -> str:
        return (
            f"{self.measure} on {self.rows:,} {self.on} rows is {self.candidate:.4f} "
            f"against {self.reference:.4f}, with a tolerance of {self.tolerance:.4f}"
        )


class Verdict(Part):
    comparisons: list[Comparison]
    standard: Losses
    """The losses on the trusted rows that the next candidate must match."""

    @property
    def objections(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.worse]


def judge(
    candidate: ScoredVersion,
    live: ScoredVersion,
    trusted: Sequence[Label],
    standard: Losses,
    new: Sequence[Label],
    control: Callable[[], ScoredVersion],
    withdrawn: Collection[str] = (),
) -> Verdict:
    """`control` trains on the live version's labels, with the new listings present but unlabelled.

    The live model scores new listings with all of its rows behind it, and the candidate with one
    fold missing. That is quick but favours the live model, so a candidate that loses only there
    is compared again with the control, which has the same handicap.
    """
    on_trusted = _losses_on_old_rows(candidate, trusted, withdrawn)
    comparisons = compare("trusted", on_trusted, standard)
    comparisons += _compare_coverage("trusted", on_trusted, standard)
    # It moves only for a real gain. Following every promotion would let small losses add up,
    # and following every lucky draw would raise it out of reach.
    standard = standard | {c.measure: on_trusted[c.measure] for c in comparisons if c.better}
    if live.rows is not trusted:
        on_learned = _losses_on_old_rows(candidate, live.rows, withdrawn), live.losses(live.rows)
        comparisons += compare("learned", *on_learned) + _compare_coverage("learned", *on_learned)
    comparisons += catch_all_categories(candidate, live).values()
    old_paths = set(live.model.category.taxonomy.paths)
    in_old_paths = [row for row in new if row.category in old_paths]
    comparisons += _against_chance(candidate, in_old_paths)
    comparisons += _far_misses(candidate, in_old_paths, trusted)

    on_new = candidate.losses(new)
    new_comparisons = compare("new", on_new, live.losses(new))
    if any(c.worse for c in new_comparisons) and not any(c.worse for c in comparisons):
        new_comparisons = compare("new", on_new, control().losses(new))
    return Verdict(comparisons + new_comparisons, standard)


def compare(on: str, candidate: Losses, reference: Losses) -> list[Comparison]:
    comparisons = []
    for measure, smallest in MEASURES.items():
        differences = candidate[measure].astype(np.float64) - reference[measure]
        paired = np.isfinite(differences)
        if rows := int(paired.sum()):
            # The spread that the mean would have if each difference's sign were chance, which
            # holds for a handful of rows too. For errors, this is McNemar's test.
            standard_error = np.linalg.norm(differences[paired]) / rows
            tolerance = max(STANDARD_ERRORS * standard_error, smallest)
            means = reference[measure][paired].mean(), candidate[measure][paired].mean()
            comparisons.append(Comparison(on, measure, rows, *_rounded(*means, tolerance)))
    return comparisons


def catch_all_categories(
    candidate: ScoredVersion, live: ScoredVersion
) -> dict[CategoryPath, Comparison]:
    """New categories, such as "Other", that suit any listing nearly as well as their own."""
    taxonomy, held_out = candidate.model.category.taxonomy, candidate.held_out.category
    truth = taxonomy.numbers([row.category for row in candidate.rows])
    sizes = np.bincount(truth[truth >= 0], minlength=len(taxonomy))
    is_new = live.model.category.taxonomy.numbers(list(taxonomy.paths)) < 0
    found = {}
    for number in np.flatnonzero(is_new & (sizes >= MIN_LABELS_OF_A_CATCH_ALL)):
        likelihood = (held_out.probabilities * (held_out.candidates == number)).sum(axis=1)
        own, others = likelihood[truth == number], likelihood[(truth != number) & (truth >= 0)]
        # Unless it draws many other listings it does no harm, and the ratio is mere noise.
        if others.sum() > len(own) / 4 and others.mean() > MAX_LIKELIHOOD_ELSEWHERE * own.mean():
            figures = _rounded(MAX_LIKELIHOOD_ELSEWHERE * own.mean(), others.mean(), 0)
            found[taxonomy.paths[number]] = Comparison("new", "catch_all", len(own), *figures)
    return found


def _compare_coverage(on: str, candidate: Losses, reference: Losses) -> list[Comparison]:
    before, after = reference["review_rate"], candidate["review_rate"]
    paired = np.isfinite(before + after)
    if not paired.any():
        return []
    before, after = before[paired].mean(), after[paired].mean()
    tolerance = max(MAX_SHARE_OF_COVERAGE_LOST * (1 - before), MIN_COVERAGE_LOST)
    return [Comparison(on, "review_rate", int(paired.sum()), *_rounded(before, after, tolerance))]


def _losses_on_old_rows(
    candidate: ScoredVersion, rows: Sequence[Label], withdrawn: Collection[str]
) -> Losses:
    """A new category takes a few listings from its neighbours, which a model without it could not
    get wrong that way. They are left out, if they are few and the category earns its place."""
    losses, best = candidate.score(rows)
    is_withdrawn = np.array([row.id in withdrawn for row in rows], np.bool_)
    for loss in losses.values():
        loss[is_withdrawn] = np.nan
    old_paths = {row.category for row in rows} | {None}
    newcomers = [row for row in candidate.rows if row.category not in old_paths]
    if not newcomers:
        return losses
    new_paths = candidate.model.category.taxonomy.numbers([row.category for row in newcomers])
    labelled = np.isfinite(losses["category_error"])
    won = np.isin(best, new_paths) & labelled
    earned = (candidate.losses(newcomers)["category_error"] == 0).sum()
    if won.sum() <= min(earned / 2, MAX_SHARE_WON_BY_NEW_PATHS * labelled.sum()):
        losses["category_error"][won] = losses["category_brier"][won] = np.nan
    return losses


def _against_chance(candidate: ScoredVersion, rows: Sequence[Label]) -> list[Comparison]:
    """Random labels too few to show on the trusted rows would still use up their tolerance.

    A true label, even a correction, is among its listing's candidates far more often than among
    those of any listing. Where there are few paths, that cannot tell them apart.
    """
    if len(rows) < MIN_LABELS_TO_TELL_FROM_CHANCE:
        return []
    taxonomy, offered = candidate.model.category.taxonomy, candidate.held_out.category.candidates
    truth = taxonomy.numbers([row.category for row in rows])
    times_offered = np.bincount(offered[offered >= 0], minlength=len(taxonomy))
    chance = times_offered[truth].mean() / len(offered)
    if chance > 0.5:
        return []
    found = (candidate.out_of_sample(rows).category.candidates == truth[:, None]).any(axis=1).mean()
    figures = _rounded(1 - chance - MARGIN_OVER_CHANCE, 1 - found, 0)
    return [Comparison("new", "top_6_error_against_chance", len(rows), *figures)]


def _far_misses(
    candidate: ScoredVersion, new: Sequence[Label], trusted: Sequence[Label]
) -> list[Comparison]:
    """Finds random labels among good ones, by how often a missed label is no candidate at all.

    Only misses count, so a batch of corrections, which are all misses, looks like any other.
    """

    def are_far(rows: list[Label]) -> Array:
        truth = candidate.model.category.taxonomy.numbers([row.category for row in rows])
        found = candidate.out_of_sample(rows).category.candidates == truth[:, None]
        return ~found[~found[:, 0]].any(axis=1)

    # An audit's surprises are the news that it brings.
    far = are_far([row for row in new if not row.audit])
    # A category's only row is always missed, and a new label never is such a row.
    sizes = Counter(row.category for row in candidate.rows)
    usual = are_far([row for row in trusted if row.category and sizes[row.category] > 1])
    if len(far) < MIN_LABELS_TO_TELL_FROM_CHANCE or not len(usual):
        return []
    share = np.append(far, usual).mean()
    standard_error = np.sqrt(share * (1 - share) * (1 / len(far) + 1 / len(usual)))
    tolerance = max(STANDARD_ERRORS * standard_error, MAX_NOISE_AMONG_MISSES * (1 - usual.mean()))
    figures = _rounded(usual.mean(), far.mean(), tolerance)
    return [Comparison("new", "far_misses", len(far), *figures)]


def _rounded(*figures: float) -> list[float]:
    return [round(float(figure), 5) for figure in figures]
