import pytest
from msgspec.structs import replace

from listing_tagger.lifecycle.label_rules import LabelRules, Move
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.store import ModelStore
from tests.retraining.support import CATALOGUE


@pytest.fixture(scope="session")
def without_toys():
    from listing_tagger.lifecycle.training import train

    rules = LabelRules(moves=[Move(("Playthings",), ("Toys",)), Move(("Other",), ())])
    return train(CATALOGUE, replace(load_recipe("fast"), folds=3), rules)


@pytest.fixture
def store(without_toys, tmp_path):
    store = ModelStore(tmp_path / "models")
    store.promote(store.save(without_toys))
    return store
