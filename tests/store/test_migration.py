"""The mechanism. What each step does to a real store is tested in tests/releases."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import fsspec
import numpy as np
import pytest

from listing_tagger import Tagger
from listing_tagger.lifecycle.store import ModelStore, migration
from listing_tagger.lifecycle.store.migration import FORMAT, upgrade


@pytest.fixture
def first_format(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "releases" / "format-1.zip", tmp_path / "old")
    return tmp_path / "old" / "models"


@pytest.fixture
def add_step(monkeypatch):
    copies = {key: [*steps] for key, steps in migration._STEPS.items()}
    monkeypatch.setattr(migration, "_STEPS", defaultdict(list, copies))
    return migration._upgrades


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_record_passes_in_order_through_the_steps_since_its_format(monkeypatch):
    def step(name):
        return lambda record, _: record["steps"].append(name)

    steps = {("job", 2): [step("c")], ("job", 1): [step("a"), step("b")], ("state", 1): [step("x")]}
    monkeypatch.setattr(migration, "_STEPS", steps)
    monkeypatch.setattr(migration, "FORMAT", 3)
    taken = [json.loads(upgrade("job", b'{"steps": []}', old))["steps"] for old in (1, 2, 3)]
    assert taken == [["a", "b", "c"], ["c"], []]


def test_a_step_can_make_a_new_array_from_a_stored_one(first_format, add_step):
    store = ModelStore(first_format)
    before = store.load_held_out(store.require_live())

    @add_step("held_out", 1)
    def halve_clarity(held_out, arrays):
        held_out["clarity"] = arrays.add(arrays[held_out["clarity"]] / 2)

    after = store.load_held_out(store.require_live())
    np.testing.assert_array_equal(after.clarity, before.clarity / 2)
    np.testing.assert_array_equal(after.conciseness, before.conciseness)


def test_the_state_and_the_manifest_are_upgraded_too(first_format, add_step):
    add_step("state", 1)(lambda state, _: state.update(number=7))
    add_step("manifest", 1)(lambda manifest, _: manifest.update(rows=8))
    store = ModelStore(first_format)
    assert (store.state().number, store.manifest(store.require_live()).rows) == (7, 8)


def test_opening_an_old_store_writes_nothing(first_format, sample_labels):
    before = contents(first_format)
    assert Tagger.load(first_format).tag(sample_labels[:1])[0].category.path
    assert contents(first_format) == before


def test_an_old_store_opens_from_a_bucket(first_format, bucket, sample_labels):
    files, root = fsspec.url_to_fs(bucket.location)
    for path, content in contents(first_format).items():
        files.pipe_file(f"{root}/{path.relative_to(first_format)}", content)
    listings = sample_labels[:20]
    assert Tagger.load(bucket.location).tag(listings) == Tagger.load(first_format).tag(listings)


def test_the_next_change_to_an_old_store_is_written_in_the_current_format(first_format):
    store = ModelStore(first_format)
    version = store.require_live()
    store.promote(version)
    assert (store.state().format, store.manifest(version).format) == (FORMAT, 1)


def test_a_stored_row_outlives_the_limit_on_its_currency():
    row = json.dumps({"id": "1", "title": "Mug", "currency": "x" * 101, "country": "DE"})
    assert json.loads(upgrade("row", row.encode(), 1)) == {
        "id": "1",
        "title": "Mug",
        "country": "DE",
    }
