import numpy as np
import pytest

from listing_tagger import UserError
from listing_tagger.featurizers.text import tokenize
from listing_tagger.lifecycle.recipe import BUILT_IN, load_recipe
from listing_tagger.models.stacking import assign_folds, cross_fit


@pytest.mark.parametrize("seed", range(5))
def test_near_duplicates_share_a_fold(seed):
    titles = ["Acme Steel Kettle 1.5L", "ACME steel kettle, 2L", "Kettle - Acme steel kettle K200"]
    assert len(set(assign_folds(tokenize(titles), 20, seed).tolist())) == 1


def test_folds_are_even_and_do_not_depend_on_other_rows(sample_labels):
    titles = [label.title for label in sample_labels]
    folds = assign_folds(tokenize(titles), 5)
    assert np.bincount(folds).min() > 0.15 * len(titles)
    assert assign_folds(tokenize(titles[100:200]), 5).tolist() == folds[100:200].tolist()


def test_no_row_is_predicted_by_a_member_that_saw_it():
    folds = np.array([2, 0, 1, 0, 2, 1, 1])
    member, answers = cross_fit(
        set, lambda seen, rows: np.array([(row, row in seen, len(seen)) for row in rows]), folds
    )
    assert member == set(range(7))
    assert answers.tolist() == [[row, 0, 7 - (folds == folds[row]).sum()] for row in range(7)]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_file_changes_only_what_it_names(tmp_path, name):
    (tmp_path / "mine.toml").write_text(f'extends = "{name}"\n[category]\nprecision_target = 0.9')
    mine, base = load_recipe(tmp_path / "mine.toml"), load_recipe(name)
    assert (mine.name, mine.category.precision_target) == ("mine", 0.9)
    assert (mine.category.first_layer, mine.quality) == (base.category.first_layer, base.quality)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("fold = 3", "fold"), ('extends = "slow"', "slow"), ("folds = 1", "folds"), ("[[", "line 1")],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text + "\n")
    with pytest.raises(UserError, match=cause):
        load_recipe(tmp_path / "mine.toml")
