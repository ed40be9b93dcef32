"""Thresholds and intervals, on invented answers whose true precision is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

from listing_tagger.models.category.acceptance_training import Answers, fit_acceptance
from listing_tagger.models.category.precision import falls_short, precision_interval


def answers(*groups):
    """Each group is a confidence, how many families are right and wrong, and what marks them."""
    kinds = "variant", "audit", "chosen", "accepted", "selected"
    rows = [
        (confidence, is_right, *(mark in marks for mark in kinds))
        for confidence, right, wrong, *marks in groups
        for is_right in [True] * right + [False] * wrong
    ]
    confidence, right, is_variant, *marks = map(np.array, zip(*rows, strict=True))
    wrong = confidence * ~right
    return Answers(confidence, wrong, confidence, wrong, is_variant, np.arange(len(rows)), *marks)


def threshold(found):
    return fit_acceptance(found, 0.95).whole_path


def test_a_short_run_of_right_answers_proves_nothing():
    assert threshold(answers((0.9, 30, 0))) is None
    assert threshold(answers((0.9, 100, 0))) == 0.5


def test_selected_labels_neither_prove_the_target_nor_spoil_a_proof():
    assert threshold(answers((0.9, 1_000, 0, "selected"))) is None
    assert threshold(answers((0.9, 100, 0), (0.9, 0, 100, "selected"))) == 0.5


def test_more_variants_of_the_same_products_prove_no_more():
    assert threshold(answers((0.9, 30, 0)).take(np.arange(30).repeat(20))) is None


def test_one_large_wrong_family_is_not_outvoted_by_small_right_ones():
    rows = np.append(np.arange(300), [300] * 60)
    assert threshold(answers((0.9, 300, 0), (0.6, 0, 1)).take(rows)) > 0.6


@pytest.mark.parametrize("count", [200, 1_000, 5_000])
def test_the_true_precision_is_near_the_target_in_nine_draws_of_ten(count):
    generator, precisions = np.random.default_rng(count), []
    for _ in range(50):
        # Calibrated confidences, denser towards 1.
        confidence = generator.random(count) ** 0.2
        right = generator.random(count) < confidence
        cut = threshold(answers(*zip(confidence, right * 1, 1 - right, strict=True)))
        precisions += [5 / 6 * (1 - cut**6) / (1 - cut**5)] if cut else []
    assert len(precisions) >= 5
    assert np.sum(np.less(precisions, 0.945)) <= 5
    assert np.median(precisions) < (0.96 if count == 5_000 else 0.985)


def test_easy_variants_do_not_hide_hard_new_products():
    assert threshold(answers((0.9, 100, 30), (0.999, 2_000, 0, "variant"))) > 0.9


def test_variants_are_accepted_where_new_products_are_too_few_to_prove_anything():
    products = (0.6, 40, 40), (0.999, 5, 0)
    assert threshold(answers(*products)) is None
    assert threshold(answers(*products, (0.999, 85, 0, "variant"))) < 0.999


def test_variants_that_miss_the_target_raise_the_threshold():
    products = (0.7, 500, 0), (0.9, 500, 0)
    assert threshold(answers(*products, (0.7, 3, 1, "variant"))) == 0.5
    assert 0.7 < threshold(answers(*products, (0.7, 150, 50, "variant"))) <= 0.9


def test_corrections_do_not_raise_the_threshold():
    assert threshold(answers((0.7, 500, 5), (0.7, 0, 100, "chosen"))) == 0.5


def test_audits_that_fall_short_set_the_thresholds():
    rows = (0.7, 5_000, 50), (0.9, 150, 0, "audit")
    acceptance = fit_acceptance(answers(*rows, (0.7, 100, 40, "audit")), 0.95)
    assert 0.7 < acceptance.whole_path <= 0.9
    assert acceptance.before_audits == 0.5
    assert acceptance.node is None
    assert threshold(answers(*rows, (0.7, 100, 14, "audit"))) == 0.5


def test_a_shortfall_needs_evidence():
    assert not falls_short(np.arange(20) >= 2, 0.95)
    assert falls_short(np.arange(200) >= 20, 0.95)
    assert not falls_short(np.arange(200) >= 20, 0.95, families=np.arange(200) // 20)
    assert not falls_short(np.zeros(0, bool), 0.95)


@pytest.mark.parametrize("wrong", [0, 3, 40])
def test_an_interval_is_the_exact_one_for_its_families(wrong):
    right, copies = np.arange(40) >= wrong, np.arange(40).repeat(9)
    exact = pytest.approx(tuple(binomtest(40 - wrong, 40).proportion_ci()))
    assert precision_interval(right) == exact
    assert precision_interval(right[copies], copies) == exact
