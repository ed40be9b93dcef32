"""The gate's statistics, on made-up models whose accuracy is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from listing_tagger.events import Label
from listing_tagger.lifecycle.gate import judge
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.models.category.acceptance_training import Answers, fit_acceptance
from listing_tagger.models.predictions import CategoryPredictions, Predictions
from listing_tagger.models.taxonomy import Taxonomy

TAXONOMY = Taxonomy([("New",), ("Old",), ("Wrong",)], [None] * 3)
NEW, OLD, WRONG = range(3)


def labels(prefix, count, category="Old"):
    return [
        Label(f"{prefix}{n}", "title", category=category, clarity=1, conciseness=1)
        for n in range(count)
    ]


TRUSTED, FRESH = labels("t", 2_000), labels("f", 200)


def predictions(best, confidence=0.8, clarity=0.9, conciseness=0.9):
    def each(value):
        return np.full(len(best), value, np.float32)

    category = CategoryPredictions(best[:, None], each(confidence)[:, None], *[each(0)] * 3)
    return Predictions(category, each(clarity), each(conciseness), each(0))


def guesses(count, accuracy, chance=None):
    """Without `chance`, exactly so accurate, and right wherever a weaker model is."""
    draws = chance.random(count) if chance else np.arange(count) / count
    return np.where(draws < accuracy, OLD, WRONG)


def version(rows, best, on_unseen=0.8, threshold=0.5, before_audits=None, **scores):
    acceptance = SimpleNamespace(whole_path=threshold, before_audits=before_audits)
    model = SimpleNamespace(
        category=SimpleNamespace(taxonomy=TAXONOMY, stack=SimpleNamespace(acceptance=acceptance)),
        predict=lambda batch: predictions(guesses(len(batch), on_unseen)),
    )
    return ScoredVersion(model, rows, predictions(best, **scores))


def candidate(on_trusted=0.8, on_fresh=0.8, **scores):
    best = np.append(guesses(len(TRUSTED), on_trusted), guesses(len(FRESH), on_fresh))
    return version(TRUSTED + FRESH, best, **scores)


LIVE = version(TRUSTED, guesses(len(TRUSTED), 0.8))


def verdict(challenger, live=LIVE, standard=None, new=FRESH, control=None):
    standard = standard or live.losses(TRUSTED)
    return judge(challenger, live, TRUSTED, standard, new, lambda: control or live)


def objections(*arguments, **options):
    return {(c.on, c.measure) for c in verdict(*arguments, **options).objections}


def test_an_equally_good_candidate_usually_passes():
    chance = np.random.default_rng(0)
    refusals = 0
    for _ in range(60):
        live = version(TRUSTED, guesses(len(TRUSTED), 0.8, chance))
        twin = version(TRUSTED + FRESH, guesses(len(TRUSTED + FRESH), 0.8, chance))
        refusals += bool(objections(twin, live))
    assert refusals <= 6


@pytest.mark.parametrize(
    ("flaw", "objection"),
    [
        ({"on_trusted": 0.79}, ("trusted", "category_error")),
        ({"on_fresh": 0.7}, ("new", "category_error")),
        ({"confidence": 0.4}, ("trusted", "category_brier")),
        ({"clarity": 0.8}, ("trusted", "clarity_brier")),
        ({"conciseness": np.nan}, ("trusted", "conciseness_brier")),
    ],
)
def test_a_loss_on_any_one_measure_is_refused(flaw, objection):
    assert objections(candidate()) == set()
    assert objection in objections(candidate(**flaw))


def confident(threshold, **options):
    """Confidences are spread evenly, so the threshold alone sets the coverage."""
    confidence = np.resize(np.linspace(0.6, 1, 100), len(TRUSTED + FRESH))
    return candidate(confidence=confidence, threshold=threshold, **options)


@pytest.mark.parametrize(
    ("challenger", "passes"),
    [
        (confident(0.805), True),
        (confident(0.82), False),
        (confident(0.95, before_audits=0.8), True),
    ],
)
def test_a_tenth_of_the_coverage_may_be_lost_only_to_audits(challenger, passes):
    found = objections(challenger, confident(0.8), new=[])
    assert found == (set() if passes else {("trusted", "review_rate"), ("learned", "review_rate")})


def test_relabelling_the_trusted_rows_does_not_change_what_counts_as_right():
    relabelled = labels("t", len(TRUSTED), "Wrong")
    convert = version(relabelled, guesses(len(TRUSTED), 0))
    assert ("trusted", "category_error") in objections(convert, new=relabelled)


def promotions(accuracies):
    """The accuracy of the live version after each candidate."""
    live, standard, history = LIVE, None, [0.8]
    for accuracy in accuracies:
        challenger = candidate(accuracy)
        outcome = verdict(challenger, live, standard)
        if not outcome.objections:
            live, standard = challenger, outcome.standard
        history.append(history[-1] if outcome.objections else accuracy)
    return history[1:]


def test_small_losses_do_not_add_up():
    history = promotions(0.8 - 0.001 * np.arange(1, 15))
    assert history[0] == pytest.approx(0.799)
    assert min(history) > 0.795


def test_a_real_gain_is_not_given_back_bit_by_bit():
    assert min(promotions(0.9 - 0.001 * np.arange(15))) > 0.895


def test_what_was_learned_from_earlier_labels_is_guarded_too():
    assert ("learned", "category_error") in objections(candidate(on_fresh=0.2), candidate(), new=[])


def test_a_loss_that_only_the_missing_fold_explains_is_not_held_against_the_candidate():
    live = version(TRUSTED, guesses(len(TRUSTED), 0.8), on_unseen=0.95)
    assert objections(candidate(), live, control=candidate()) == set()
    assert objections(candidate(on_fresh=0.7), live, control=candidate())


@pytest.mark.parametrize(
    ("taken", "learned", "passes"), [(40, 350, True), (40, 20, False), (150, 400, False)]
)
def test_a_new_category_may_take_a_few_old_rows_if_it_is_learned_well(taken, learned, passes):
    newcomers = labels("n", 400, "New")
    best = np.append(guesses(len(TRUSTED), 0.8), np.where(np.arange(400) < learned, NEW, WRONG))
    best[:taken] = NEW
    assert (not objections(version(TRUSTED + newcomers, best), new=newcomers)) == passes


@pytest.mark.parametrize(("every", "least", "most"), [(21, 450, 490), (15, 0, 100)])
def test_a_candidate_keeps_the_live_coverage_unproved_but_not_under_the_target(every, least, most):
    confidence = np.linspace(0.99, 0.5, 1_000)
    rank, no = np.arange(1_000), np.zeros(1_000, bool)
    wrong = confidence * ((rank % every == every - 1) | (rank >= 500))

    def accepted(was_accepted):
        answers = Answers(confidence, wrong, confidence, wrong, no, rank, no, no, was_accepted, no)
        return (confidence >= (fit_acceptance(answers, 0.95).whole_path or 1)).sum()

    assert accepted(no) < 100
    assert least <= accepted(rank < 500) <= most
