import re

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from listing_tagger import Listing, parts
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.errors import UserError
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.models.quality.members.neural_training import margins, padded
from listing_tagger.models.quality.members.tabular import SpelledWords
from listing_tagger.models.quality.model import QualityModel
from listing_tagger.models.quality.recipe import TopRecipe
from listing_tagger.models.quality.top_training import fit_calibration
from listing_tagger.models.quality.training_data import GradedTitles, category_priors
from listing_tagger.models.taxonomy import Taxonomy

ROWS, UNSEEN = sample_labels(500), sample_labels(200, seed=1)
NETWORK = {"length": 20, "hidden": 8, "dropout": 0.1, "epochs": 10, "learning_rate": 0.02}
MEMBERS = {
    "lightgbm": {"trees": 20, "bags": 2, "parameters": {"learning_rate": {"between": [0.1, 0.2]}}},
    "xgboost": {"trees": 20, "features": 20, "parameters": {"max_depth": [2, 3]}},
    "random_forest": {"trees": 10, "features": 40},
    "extra_trees": {"trees": 10},
    "logistic": {"table": 0.1, "words": 0.2, "characters": 0.1},
    "kernel": {"landmarks": 50, "sharpness": 1, "vector_weight": 5, "alpha": 1},
    "lstm": NETWORK | {"units": 8, "marked": True},
    "cnn": NETWORK | {"filters": 8, "widths": [1, 3], "marked": True},
}


def features_of(model, rows):
    return model.stack.featurizer.features(Batch(rows), model.lexicon, np.full(len(rows), -1))


def cleaned(row):
    return replace(row, title=re.sub(r"[^\w ]", "", row.title.lower()))


@pytest.fixture(scope="module")
def every_member(fit):
    return fit(ROWS, first_layer={name: {"model": name} | rest for name, rest in MEMBERS.items()})[
        0
    ]


@pytest.mark.parametrize("name", MEMBERS)
def test_each_kind_of_member_learns(every_member, name):
    scores = every_member.stack.member_scores(features_of(every_member, UNSEEN), np.full(200, -1))
    conciseness = scores[:, 2 * list(MEMBERS).index(name) + 1]
    assert roc_auc_score([row.conciseness for row in UNSEEN], conciseness) > 0.85


def test_words_spelled_in_training_score_as_their_n_grams_do(every_member):
    rows = [*UNSEEN, Listing("1", "Zyxwv mouse qqq")]
    folded, features = every_member.stack.first_layer["logistic"], features_of(every_member, rows)
    features = features.preceded_by(every_member.stack.priors[np.full(len(rows), -1)])
    plain = replace(folded, spelled=SpelledWords(Vocabulary.of([]), np.zeros((1, 2), np.float32)))

    assert 0.5 < (folded.spelled.vocabulary.numbers(features.words.written) >= 0).mean() < 1
    assert folded.score(features) == pytest.approx(plain.score(features), abs=1e-5)


@pytest.mark.parametrize("name", ["lstm", "cnn"])
def test_a_network_serves_as_it_was_trained(every_member, name):
    import jax

    network = every_member.stack.first_layer[name]
    features = features_of(every_member, [Listing("1", ""), *UNSEEN[:8], Listing("2", "mug " * 40)])
    layers = [
        (part.weights, part.bias) for part in (*network.readers, network.hidden, network.output)
    ]
    words = padded(*features.sequences(network.length, True), np.arange(10), network.length)
    trained = jax.jit(margins, static_argnums=(4, 5))(
        layers, *words, jax.random.PRNGKey(0), name == "lstm", 0.0
    )
    assert network.score(features) == pytest.approx(1 / (1 + np.exp(-trained)), abs=1e-5)


def test_scores_survive_saving_and_do_not_depend_on_the_batch(every_member, score, tmp_path):
    parts.save(every_member, tmp_path / "model")
    loaded = parts.load(QualityModel, tmp_path / "model")
    rows = [*UNSEEN[:40], Listing("1", ""), Listing("2", "ab " * 1_600), *UNSEEN[40:80]]
    one_by_one = np.vstack([score(loaded, [row]) for row in rows])
    assert np.array_equal(one_by_one, score(every_member, rows))
    assert score(loaded, []).shape == (0, 2)


def test_no_title_is_more_concise_than_clear(every_member, score):
    words = " ".join(row.title for row in UNSEEN).split()
    random = np.random.default_rng(0)
    titles = [" ".join(random.choice(words, random.integers(1, 12))) for _ in range(500)]
    clarity, conciseness = score(every_member, [Listing("1", title) for title in titles]).T
    assert ((conciseness >= 0) & (conciseness <= clarity) & (clarity <= 1)).all()


def test_graders_who_pass_unclear_titles_as_concise_are_believed(fit):
    _, clarity, conciseness = fit([replace(row, clarity=1 - row.conciseness) for row in ROWS])
    assert (conciseness > clarity + 0.5).mean() > 0.3


def test_a_title_with_no_words_fails(every_member, score):
    assert not score(every_member, [Listing("1", " "), Listing("2", "★ - ★")]).any()


def test_held_out_scores_know_nothing_of_random_grades(fit):
    grades = np.random.default_rng(0).integers(0, 2, len(ROWS))
    rows = [replace(row, conciseness=int(grade)) for row, grade in zip(ROWS, grades, strict=True)]
    *_, conciseness = fit(rows, first_layer={"forest": {"model": "extra_trees", "trees": 10}})
    assert roc_auc_score(grades, conciseness) < 0.58


def test_one_target_is_learned_without_the_other_and_ungraded_rows_are_scored(fit, score):
    ungraded = [replace(row, clarity=None, conciseness=None) for row in UNSEEN]
    model, clarity, conciseness = fit([replace(row, clarity=None) for row in ROWS] + ungraded)
    assert np.isnan(clarity).all()
    assert np.array_equal(conciseness[len(ROWS) :], score(model, UNSEEN)[:, 1])
    assert roc_auc_score([row.conciseness for row in UNSEEN], conciseness[len(ROWS) :]) > 0.9


@pytest.mark.parametrize(
    "rows", [ROWS[:30], [replace(row, clarity=1, conciseness=1) for row in ROWS]]
)
def test_too_few_grades_give_a_warning_but_no_scores(fit, score, caplog, rows):
    model, *held_out = fit(rows)
    assert np.isnan(held_out).all()
    assert np.isnan(score(model, UNSEEN)).all()
    assert "The clarity score will be null" in caplog.text


def test_a_model_of_cleaned_titles_is_blind_to_case_and_punctuation(fit, score):
    model, *_ = fit(list(map(cleaned, ROWS)))
    raw = [*UNSEEN, Listing("1", "LIP Balm (7g/0.24oz), Anti-Dry!")]
    assert np.array_equal(score(model, raw), score(model, list(map(cleaned, raw))))


@pytest.mark.parametrize("spoil", [str.upper, lambda title: title + " !!!"])
def test_a_model_of_raw_titles_learns_from_case_and_punctuation(fit, score, spoil):
    rows = [
        replace(row, title=spoil(row.title) if n % 2 else row.title, clarity=1 - n % 2)
        for n, row in enumerate(ROWS)
    ]
    model, *_ = fit(rows)
    spoilt = [replace(row, title=spoil(row.title)) for row in UNSEEN]
    assert score(model, UNSEEN)[:, 0].mean() - score(model, spoilt)[:, 0].mean() > 0.7


def test_recursive_elimination_keeps_the_feature_that_matters(every_member):
    features = features_of(every_member, ROWS[:200])
    telling = np.random.default_rng(0).random((200, 1), np.float32)
    data = GradedTitles(features.preceded_by(telling), telling.round(), np.arange(200) % 2, 0, None)
    survivors = data.columns("recursive", 0)
    assert 0 in survivors
    assert len(survivors) < features.table.shape[1] / 2
    assert data.columns(1, 0).tolist() == [0]


@pytest.mark.parametrize(
    ("truth", "method"),
    [(lambda scores: scores, "platt"), (lambda scores: 0.2 + 0.6 * (scores > 0.3), "isotonic")],
)
def test_the_calibration_that_suits_the_scores_is_chosen(truth, method):
    random = np.random.default_rng(0)
    scores = random.random(3_000)
    grades = (random.random(3_000) < truth(scores)).astype(float)[:, None]
    data = GradedTitles(None, grades, np.arange(3_000) % 5, 0, None)
    curve, _ = fit_calibration(scores, 0, data, TopRecipe([1], ["isotonic", "platt"], True))
    assert curve.method == method
    assert np.abs(curve.apply(scores) - truth(scores)).mean() < 0.03


def test_a_category_with_few_grades_leans_on_its_parent():
    taxonomy = Taxonomy([("A", "many"), ("A", "none"), ("B",)], [None] * 3)
    paths, grades = np.repeat([0, 2], 10), np.repeat([1.0, 0.0], 10)[:, None]
    priors = category_priors(paths, grades, taxonomy, strength=10)
    assert priors[:, 0] == pytest.approx([0.875, 0.75, 0.25, 0.5])


@pytest.mark.parametrize(
    "member",
    [
        {"model": "lightgbm", "parameters": {"linear_tree": True}},
        {"model": "random_forest", "parameters": {"depth": 3}},
    ],
)
def test_parameters_that_cannot_be_served_are_refused(fit, member):
    with pytest.raises(UserError, match="tree parameters"):
        fit(ROWS, first_layer={"odd": member | {"trees": 5}})


def test_a_recipe_cannot_empty_a_layer(tmp_path):
    (tmp_path / "mine.toml").write_text("[quality.second_layer.lightgbm]\ncopies = 0")
    with pytest.raises(UserError, match="second_layer needs a member"):
        load_recipe(tmp_path / "mine.toml")
