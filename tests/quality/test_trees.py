import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from listing_tagger.models.tree_conversion import from_lightgbm, from_scikit_learn, from_xgboost

random = np.random.default_rng(0)
# Whole numbers put many rows exactly on a threshold.
TABLE = np.hstack([random.normal(size=(400, 3)), random.integers(0, 4, (400, 3))]).astype("f4")
GRADES = (TABLE[:, 0] + TABLE[:, 3] * TABLE[:, 1] + random.normal(size=400) > 0).astype(int)


@pytest.mark.parametrize("rows_in_leaf", [5, 400])
def test_a_forest_predicts_what_lightgbm_does(rows_in_leaf):
    parameters = {"objective": "binary", "min_data_in_leaf": rows_in_leaf, "verbose": -1}
    booster = lightgbm.train(parameters | {"num_threads": 1}, lightgbm.Dataset(TABLE, GRADES), 20)
    expected = booster.predict(TABLE, raw_score=True)
    assert from_lightgbm(booster).predict(TABLE) == pytest.approx(expected, abs=1e-5)


def test_a_forest_predicts_what_xgboost_does():
    data = xgboost.DMatrix(TABLE, GRADES)
    parameters = {"objective": "binary:logistic", "nthread": 1}
    booster = xgboost.train(parameters, data, 20)
    expected = booster.predict(data, output_margin=True)
    assert from_xgboost(booster).predict(TABLE) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_a_forest_predicts_what_scikit_learn_does(kind):
    forest = kind(10, max_depth=6, random_state=0).fit(TABLE, GRADES)
    expected = forest.predict_proba(TABLE)[:, 1]
    assert from_scikit_learn(forest).predict(TABLE) == pytest.approx(expected, abs=1e-5)


def test_leaves_index_the_class_distributions_of_scikit_learn():
    forest = RandomForestClassifier(10, random_state=0).fit(TABLE, GRADES + TABLE[:, 4])
    distributions = np.concatenate([tree.tree_.value[:, 0] for tree in forest.estimators_])
    leaves = from_scikit_learn(forest).leaves(TABLE)
    assert distributions[leaves].mean(axis=1) == pytest.approx(forest.predict_proba(TABLE))


def test_a_row_scores_the_same_alone_as_in_any_block():
    parameters = {"objective": "binary", "num_leaves": 8, "verbose": -1, "num_threads": 1}
    forest = from_lightgbm(lightgbm.train(parameters, lightgbm.Dataset(TABLE, GRADES), 30))
    alone = [forest.predict(row[None])[0] for row in TABLE]
    assert forest.predict(np.tile(TABLE, (4, 1))).tolist() == alone * 4
