"""The archives hold models of the synthetic sample catalogue, as earlier releases saved them."""

import shutil
from pathlib import Path

import msgspec
import pytest

from listing_tagger import Listing, Result, Tagger
from listing_tagger.lifecycle.recipe import Recipe, load_recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.training import train

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(path.stem for path in HERE.glob("format-*.zip")))
def saved(request, tmp_path, monkeypatch):
    if request.param.endswith("accurate"):
        pytest.importorskip("onnxruntime")
    shutil.unpack_archive(HERE / f"{request.param}.zip", tmp_path)
    # The `accurate` recipe names its encoder's folder, which is in the archive.
    monkeypatch.chdir(tmp_path)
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


@pytest.mark.parametrize("saved", ["format-1-accurate", "format-1-paper"], indirect=True)
def test_a_stored_recipe_is_the_one_that_its_file_still_gives(saved):
    store = ModelStore(saved / "models")
    stored = msgspec.convert(store.manifest(store.require_live()).recipe, Recipe)
    from_file = load_recipe(HERE / "recipes" / f"{stored.name}.toml")
    assert stored.category.first_layer == from_file.category.first_layer
    assert stored.category.reranker == from_file.category.reranker
    assert stored.quality == from_file.quality


@pytest.mark.parametrize(
    "saved",
    ["format-1", pytest.param("format-1-accurate", marks=pytest.mark.slow)],
    indirect=True,
)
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
