"""Saves a small store as this release writes it, with the events that it gives.

Run it once for each new format: python -m tests.releases.freeze
"""

import shutil
import tempfile
from pathlib import Path

import msgspec

from listing_tagger import Tagger
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.migration import FORMAT
from listing_tagger.lifecycle.training import train
from listing_tagger.models.recipe import load_recipe

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store = ModelStore(Path(folder, "models"))
        store.promote(store.save(train(sample_labels(200), load_recipe("fast"))))
        listings = sample_labels(60, seed=11)
        pairs = list(zip(listings, Tagger.load(store.location).tag(listings), strict=True))
        Path(folder, "events.json").write_bytes(msgspec.json.encode(pairs))
        shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "zip", folder)
