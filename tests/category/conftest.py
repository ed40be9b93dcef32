import pytest
from msgspec.structs import replace

from listing_tagger import Tagger
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train


@pytest.fixture
def fit(tmp_path):
    """Trains on categories alone, with a recipe given as the text of a file."""

    def trained_tagger(labels, recipe="folds = 3"):
        (tmp_path / "recipe.toml").write_text(recipe)
        rows = [replace(label, clarity=None, conciseness=None) for label in labels]
        return Tagger(train(rows, load_recipe(tmp_path / "recipe.toml")).model, "test")

    return trained_tagger


@pytest.fixture
def accuracy():
    def share_right(tagger, labels):
        results = zip(tagger.tag(labels), labels, strict=True)
        return sum(result.category.path == label.category for result, label in results) / len(
            labels
        )

    return share_right
