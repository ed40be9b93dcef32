import errno
import json
import os
from pathlib import Path

import msgspec
import numpy as np
import pytest

from listing_tagger import Tagger, parts
from listing_tagger.errors import UserError
from listing_tagger.lifecycle.recipe import Recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.migration import FORMAT
from tests.store.support import flip_last_bit, overwrite, publish_version


def test_a_saved_version_gives_back_all_that_was_trained(store, trained):
    version = publish_version(store, trained)
    listings = trained.rows[:50]

    assert Tagger.load(store.location).tag(listings) == Tagger(trained.model, version).tag(listings)
    assert store.load_rows(version) == trained.rows
    assert store.load_label_rules(version) == trained.label_rules
    np.testing.assert_array_equal(store.load_held_out(version).clarity, trained.held_out.clarity)
    manifest = store.manifest(version)
    assert (manifest.format, manifest.rows, manifest.scores) == (FORMAT, 1_500, trained.scores)
    assert msgspec.convert(manifest.recipe, Recipe) == trained.recipe


def test_saving_does_not_make_a_version_live(store, trained):
    store.save(trained)
    with pytest.raises(UserError, match=r"no live model.*listing-tagger train"):
        store.require_live()


def test_every_file_is_plain_data_with_a_checksum_and_is_readable_by_others(folder, trained):
    previous = os.umask(0o022)
    try:
        version = folder.save(trained)
    finally:
        os.umask(previous)
    files = list(Path(folder.location, "versions", version).iterdir())
    assert {file.name for file in files} == {"manifest.json", *folder.manifest(version).checksums}
    assert all(file.name.endswith((".json", ".safetensors", ".jsonl.gz")) for file in files)
    assert {file.stat().st_mode & 0o777 for file in files} == {0o644}


def test_tagging_needs_neither_rows_nor_held_out_predictions(folder, trained):
    version = publish_version(folder, trained)
    for name in ("rows.jsonl.gz", "held_out.json", "held_out.safetensors"):
        overwrite(folder, f"versions/{version}/{name}", lambda _: None)
    assert Tagger.load(folder.location).tag(trained.rows[:1])[0].category.model_version == version


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("model.safetensors", flip_last_bit),
        ("model.safetensors", lambda _: b""),
        ("model.json", lambda _: None),
        ("manifest.json", lambda content: content[:100]),
    ],
)
def test_a_damaged_version_is_neither_loaded_nor_promoted(store, trained, name, edit):
    version = store.save(trained)
    overwrite(store, f"versions/{version}/{name}", edit)
    for use in (store.load_model, store.promote):
        with pytest.raises(UserError, match="damaged") as refusal:
            use(version)
        assert name in str(refusal.value)


def test_a_later_format_asks_for_an_upgrade_and_a_mere_new_field_does_not(folder, trained):
    def rewrite(**changes):
        manifest = f"versions/{version}/manifest.json"
        overwrite(folder, manifest, lambda old: json.dumps(json.loads(old) | changes).encode())

    version = folder.save(trained)
    rewrite(signed_by="someone")
    assert folder.manifest(version).version == version
    rewrite(format=FORMAT + 1, rows="counted another way")
    with pytest.raises(UserError, match="Upgrade listing-tagger"):
        folder.load_model(version)


@pytest.mark.parametrize("name", ["20200101-000000-0000", "../state", ""])
def test_an_unknown_version_is_named(folder, name):
    with pytest.raises(UserError, match="has no version"):
        folder.load_model(name)


def test_a_full_disk_leaves_the_store_as_it_was(store, trained, monkeypatch):
    live = publish_version(store, trained)
    save = parts.save

    def save_until_full(value, stem):
        save(value, stem)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(parts, "save", save_until_full)
    with pytest.raises(UserError, match="No space left"):
        store.save(trained)
    assert store.storage.names("versions") == [live] == [store.require_live()]


def test_a_file_in_the_place_of_the_store_is_reported(tmp_path):
    (tmp_path / "models").touch()
    with pytest.raises(UserError, match="Cannot use the model store"):
        ModelStore(tmp_path / "models").require_live()


def test_an_unknown_kind_of_url_is_reported():
    with pytest.raises(UserError, match="Give a folder, or a URL"):
        ModelStore("s33://bucket/models")
