"""Trains on the sample catalogue and serves it once, so that numba fills its cache."""

from tempfile import TemporaryDirectory

from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.training import train
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import StageSeconds

if __name__ == "__main__":
    labels = sample_labels()
    with TemporaryDirectory() as folder:
        store = ModelStore(folder)
        store.promote(store.save(train(labels, load_recipe("fast"))))
        tagger, manifest, reference = LiveModel(folder).serving
        monitor = Monitor()
        monitor.serving(tagger.version, manifest.created, reference)
        monitor.committed(tagger.tag_as_json(labels).predictions, [1], StageSeconds(0, 0, 0, 0))
