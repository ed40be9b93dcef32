import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

from listing_tagger import Listing
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.gwbowv import TITLE_WEIGHT
from listing_tagger.models.category.forests.members import Documents
from listing_tagger.sklearn import GwBoWVVectorizer

TITLES = ["red cotton shirt", "blue cotton shirt", "steel kettle", "red steel kettle", "手机壳"]


def small(**parameters):
    return GwBoWVVectorizer(**{"dimensions": 4, "n_clusters": 3} | parameters)


def same(left, right):
    return np.array_equal(left.toarray(), right.toarray())


# `check_estimator` skips any estimator that reads text, since most checks feed it numbers. These
# are the checks that feed it nothing. The tests below hold it to the others' rules, with text.
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_transformers_unfitted",
        "check_get_feature_names_out_error",
    ],
)
def test_scikit_learns_own_check(check):
    getattr(estimator_checks, check)("GwBoWVVectorizer", GwBoWVVectorizer())


def test_fitting_changes_no_parameter_and_gives_the_same_again():
    vectorizer = small()
    before = vectorizer.get_params()
    with pytest.raises(NotFittedError):
        vectorizer.transform(TITLES)
    assert vectorizer.fit(TITLES) is vectorizer
    rows = vectorizer.transform(TITLES)
    assert vectorizer.get_params() == before
    assert same(rows, clone(vectorizer).fit(["other words"]).fit_transform(iter(TITLES)))
    assert same(rows, pickle.loads(pickle.dumps(vectorizer)).transform(TITLES))
    assert not same(rows, small(random_state=1).fit_transform(TITLES))


def test_a_row_depends_on_no_other_and_has_unit_length():
    vectorizer = small().fit(TITLES)
    rows = vectorizer.transform(TITLES)
    assert same(rows[[3, 0]], vectorizer.transform([TITLES[3], TITLES[0]]))
    assert np.linalg.norm(rows.toarray(), axis=1) == pytest.approx(np.ones(5))
    assert rows.shape == (5, 3 * (4 + 1)) == (5, len(set(vectorizer.get_feature_names_out())))


def test_it_gives_the_vectors_that_the_papers_forests_read():
    vectorizer = small(use_idf=False, norm=None).fit(TITLES)
    documents = Documents(vectorizer.words_, "gwbowv", 0)
    expected = documents.vectors(documents.counts(Batch([Listing("1", t) for t in TITLES])))
    assert TITLE_WEIGHT * vectorizer.transform(TITLES).toarray() == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("form", [tuple, np.array, pd.Series, pd.DataFrame])
def test_any_one_column_of_texts_is_read(form):
    assert same(small().fit_transform(form(TITLES)), small().fit_transform(TITLES))


def test_missing_and_unknown_texts_give_zeros():
    rows = small().fit(TITLES).transform([None, np.nan, pd.NA, "", "sofa"])
    assert (rows.shape[0], rows.nnz) == (5, 0)


def test_pretrained_vectors_replace_skip_gram(tmp_path):
    (tmp_path / "vectors.txt").write_text("4 2\ncat 1 0\ndog 1 0.1\nred 0 1\nblue 0.1 1\n")
    vectorizer = small(n_clusters=2, vectors=tmp_path / "vectors.txt").fit(["red cat", "blue dog"])
    cat, dog, red = vectorizer.transform(["cat", "dog", "red"]).toarray()
    assert (cat @ dog, cat @ red) == pytest.approx((1, 0), abs=0.05)


@pytest.mark.parametrize(
    ("parameters", "texts", "cause"),
    [
        ({}, "one title", "a single string"),
        ({}, pd.DataFrame({"title": TITLES, "brand": TITLES}), r"shape \(5, 2\)"),
        ({}, ["mug", 7], "Row 1 holds int"),
        ({}, [], "add texts"),
        ({"min_count": 3}, TITLES, "min_count=3"),
        ({"n_clusters": 0}, TITLES, "n_clusters"),
        ({"norm": "l3"}, TITLES, "l3"),
    ],
)
def test_a_mistake_is_named(parameters, texts, cause):
    with pytest.raises(ValueError, match=cause):
        small(**parameters).fit(texts)


def test_it_is_tuned_in_a_pipeline_and_the_pipeline_learns():
    def table(labels):
        return pd.DataFrame({"title": [r.title for r in labels]}), [str(r.category) for r in labels]

    columns = make_column_transformer((GwBoWVVectorizer(dimensions=16), "title"))
    grid = {"columntransformer__gwbowvvectorizer__n_clusters": [1, 20]}
    search = GridSearchCV(make_pipeline(columns, LinearSVC()), grid, cv=KFold(2))
    search.fit(*table(sample_labels(600)))
    assert list(search.best_params_.values()) == [20]
    assert search.score(*table(sample_labels(200, seed=7))) > 0.7
