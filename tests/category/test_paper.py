import numpy as np
import pytest

from listing_tagger import Tagger, parts
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.models.category.confusion import confusion_groups
from listing_tagger.models.category.training_data import depth_wise
from listing_tagger.models.model import Model
from listing_tagger.models.taxonomy import Taxonomy

SMALL_PAPER = """
extends = "paper"
folds = 2
[category.word_vectors]
dimensions = 12
clusters = {clusters}
[category.first_layer]
trees = 8
"""
ONE_FOREST = 'members = ["path"]\nfinal_classifier = false\n'


# Each floor is about 0.1 under what the form scores, which is three times the noise of 200 rows.
@pytest.mark.parametrize(
    ("settings", "clusters", "floor"),
    [
        ("selected_features = 150", 8, 0.6),
        ('members = ["path"]\nselection = "mutual_information"\nselected_features = 60', 8, 0.6),
        ('members = ["experts"]\nfinal_classifier = false', 8, 0.6),
        (ONE_FOREST + 'representation = "tfidf"', 8, 0.72),
        (ONE_FOREST + 'representation = "average_vectors"', 8, 0.5),
        (ONE_FOREST + 'representation = "bag_of_clusters"', 150, 0.68),
    ],
)
def test_each_form_of_the_ensemble_learns_and_survives_saving(
    fit, accuracy, tmp_path, settings, clusters, floor
):
    tagger = fit(sample_labels(800), SMALL_PAPER.format(clusters=clusters) + settings)
    unseen = sample_labels(200, seed=7)
    assert accuracy(tagger, unseen) > floor
    parts.save(tagger.model, tmp_path / "model")
    assert Tagger(parts.load(Model, tmp_path / "model"), "test").tag(unseen) == tagger.tag(unseen)


def test_paths_that_end_early_form_a_dummy_class_of_which_a_tenth_is_kept():
    taxonomy = Taxonomy([("a",), ("a", "x"), ("b",), ("b", "x")], [None] * 4)
    classes = depth_wise(taxonomy, 2)
    assert classes.of_path[:, 0].tolist() == [classes.dummy, 1, classes.dummy, 2]
    paths = np.repeat([0, 1, 2, 3], 100)
    kept = np.bincount(paths[classes.sample(paths, np.random.default_rng(0))])
    assert (kept[0] + kept[2], kept[1], kept[3]) == (20, 100, 100)


@pytest.mark.parametrize(
    ("connectivity", "groups"),
    [
        ("weak", [[0, 1, 2, 3], [4, 5]]),
        ("strong", [[0, 1, 2]]),
        ("biconnected", [[0, 1, 2], [2, 3], [4, 5]]),
    ],
)
def test_confused_paths_are_grouped_by_each_kind_of_component(connectivity, groups):
    mistakes = [(0, 1), (1, 2), (2, 0), (3, 2), (4, 5)] * 3 + [(5, 6), (6, -1)]
    true, predicted = np.array(mistakes + [(path, path) for path in range(7)] * 7).T
    assert confusion_groups(true, predicted, 7, 0.2, connectivity) == groups
