"""The archives hold models of the synthetic sample catalogue, as earlier releases saved them."""

import shutil
from pathlib import Path

import msgspec
import pytest

from listing_tagger import Listing, Result, Tagger
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.migration import FORMAT
from listing_tagger.lifecycle.training import train
from listing_tagger.models.recipe import Recipe


@pytest.fixture(params=range(1, FORMAT))
def saved(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path)
    return tmp_path


def test_a_stored_version_gives_the_events_that_it_gave(saved):
    pairs = msgspec.json.decode(
        (saved / "events.json").read_bytes(), type=list[tuple[Listing, Result]]
    )
    results = Tagger.load(saved / "models").tag([listing for listing, _ in pairs])
    for result, (_, expected) in zip(results, pairs, strict=True):
        assert result.category.path == expected.category.path
        # Another processor may add the same numbers in another order.
        assert scores(result) == pytest.approx(scores(expected), abs=0.005)


def test_a_stored_version_holds_all_that_retraining_needs(saved):
    store = ModelStore(saved / "models")
    version = store.require_live()
    rows, recipe = store.load_rows(version), msgspec.convert(store.manifest(version).recipe, Recipe)
    assert len(store.load_held_out(version).clarity) == len(rows) == 200
    store.load_drift_reference(version)
    store.promote(store.save(train(rows, recipe, store.load_label_rules(version))))
    assert store.rollback() == version


def scores(result):
    return result.category.confidence, result.quality.clarity, result.quality.conciseness
