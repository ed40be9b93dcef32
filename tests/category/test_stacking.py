import numpy as np
import pytest

from listing_tagger.featurizers.text import tokenize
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
