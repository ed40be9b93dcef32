"""The promise of `needs_review`, from training to tagging."""

import random
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace

import listing_tagger
from listing_tagger import Label, Tagger
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import describe_scores, train
from listing_tagger.models.category import ranker_training
from listing_tagger.models.category.recipe import RankerSettings

RECIPE = replace(load_recipe(), folds=3)


def shop(count, category, colours=("Black", "Red"), seed=0):
    """Products with invented names, each in a few colours and sizes."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        name, noun = "".join(chance.choices("abdeiklmnorstu", k=7)), ("Hoodie", "Cap")[number % 2]
        for colour, size in product(colours, ("Small", "Medium", "Large")):
            title = f"{name} {noun}-{size}-{colour}"
            rows.append(Label(title, title, category=category(number, noun)))
    return rows


def by_gender(number, noun):
    """No title tells Men from Women."""
    return ("Men", "Women")[number // 2 % 2], noun


def by_noun(_, noun):
    return (noun,)


def outcomes(trained, rows):
    """Which rows need no review, and which are right."""
    events = [result.category for result in Tagger(trained.model, "test").tag(rows)]
    right = [event.path == row.category for event, row in zip(events, rows, strict=True)]
    return np.array([not event.needs_review for event in events]), np.array(right)


@pytest.fixture(scope="module")
def clothes():
    return train(shop(120, by_gender), RECIPE)


def test_variants_do_not_inflate_the_held_out_score(clothes):
    assert clothes.scores["top_1"] == pytest.approx(0.5, abs=0.15)
    assert clothes.scores["families"] == 120
    assert clothes.scores["top_1_high"] - clothes.scores["top_1_low"] > 0.15


def test_new_products_that_nothing_tells_apart_need_review(clothes):
    accepted, _ = outcomes(clothes, shop(100, by_gender, seed=1))
    assert not accepted.any()


def test_new_variants_of_known_products_need_no_review(clothes):
    accepted, right = outcomes(clothes, shop(120, by_gender, colours=["Teal"]))
    assert right.all()
    assert accepted.mean() > 0.8


@pytest.mark.parametrize("families", [1, 2])
def test_categories_of_one_or_two_families_are_learned(families):
    def shelf(number, _):
        return (f"Shelf {number // families}",)

    trained = train(shop(12, shelf), RECIPE)
    assert outcomes(trained, shop(12, shelf, colours=["Teal"]))[1].all()
    assert not outcomes(trained, shop(12, shelf, seed=1))[0].any()
    assert "too few for a held-out score to mean anything" in describe_scores(trained.scores)[0]


def test_a_fold_is_not_judged_by_thresholds_that_it_helped_to_set():
    # Eighty right products prove the target, and two thirds of them do not.
    trained = train(shop(80, by_noun, colours=["Red"]), RECIPE)
    assert outcomes(trained, shop(20, by_noun, seed=1))[0].all()
    assert trained.held_out.category.needs_review.mean() > 0.6


def test_audits_that_fall_short_set_the_next_thresholds():
    # A third of live caps belong elsewhere, which is too few to show among all the rows.
    def live(number, noun):
        return ("Hoodie",) if number % 6 == 1 else (noun,)

    def single(rows):
        return rows[::3]

    rows, fresh = (single(shop(n, live, ["Red"], seed)) for n, seed in ((200, 1), (300, 2)))
    catalogue = single(shop(1_000, by_noun, ["Red"]))
    for audit, is_kept in (False, False), (True, True):
        trained = train([*catalogue, *(replace(row, audit=audit) for row in rows)], RECIPE)
        accepted, right = outcomes(trained, fresh)
        assert accepted.mean() > 0.3
        assert (right[accepted].mean() >= 0.95) == is_kept


def test_listings_of_unseen_categories_lose_their_confidence():
    rows = [replace(row, clarity=None, conciseness=None) for row in sample_labels(2_500)]
    nodes = sorted({row.category[:2] for row in rows})[::4]
    known = [row for row in rows if row.category[:2] not in nodes]
    unseen = [row for row in rows if row.category[:2] in nodes]
    model = train(known[:1_000], load_recipe()).model.category

    def passed(model):
        """At the threshold that accepts four in five listings of known categories."""
        usual, odd = (model.predict(Batch(r)).probabilities[:, 0] for r in (known[1_000:], unseen))
        return np.mean(odd >= np.quantile(usual, 0.2))

    ranker_alone = replace(model, stack=replace(model.stack, novelty=None))
    assert passed(model) < 2 / 3 * passed(ranker_alone)
    best_paths = [m.predict(Batch(unseen)).candidates[:, 0].tolist() for m in (model, ranker_alone)]
    assert best_paths[0] == best_paths[1]


def test_evaluate_gives_intervals_and_sets_new_products_apart(tmp_path):
    rows = shop(100, by_noun, ["Red"])
    listing_tagger.train(rows, models=tmp_path)
    scores = listing_tagger.evaluate(rows, models=tmp_path).category
    assert scores.families == 100
    assert scores.precision == 1
    assert scores.precision_interval == pytest.approx((0.025 ** (1 / 100), 1), abs=0.01)

    mixed = [*shop(10, by_noun, ["Teal"]), *shop(5, by_noun, ["Red"], seed=1)]
    result = listing_tagger.evaluate(mixed, models=tmp_path)
    assert (result.variants_in_training, result.new_products.rows) == (30, 15)


def test_the_rankers_gradient_is_that_of_its_loss(monkeypatch):
    generator, minimize, checked = np.random.default_rng(0), ranker_training.minimize, []

    def checking(loss_and_gradient, start, **options):
        point = start + generator.normal(0, 0.3, len(start))
        slopes = [
            (loss_and_gradient(point + step)[0] - loss_and_gradient(point - step)[0]) / 2e-3
            for step in 1e-3 * np.eye(len(start))
        ]
        checked.append((loss_and_gradient(point)[1], slopes))
        return minimize(loss_and_gradient, start, **options)

    monkeypatch.setattr(ranker_training, "minimize", checking)
    scores, context = generator.normal(size=(60, 4, 3)), generator.normal(size=(60, 2))
    # A fifth of the rows have no true candidate.
    is_true = generator.integers(5, size=(60, 1)) == np.arange(4)
    weights, settings = generator.uniform(0.2, 4, 60), RankerSettings(hidden_units=3)
    ranker_training.fit_ranker(scores, context, is_true, weights, settings, seed=0)
    [(gradient, slopes)] = checked
    assert np.abs(gradient).max() > 0.1
    assert gradient == pytest.approx(slopes, abs=0.003)
