import random
import time

import psutil
from msgspec.structs import replace

from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.decision import enact
from listing_tagger.lifecycle.labels import LabelEvent
from listing_tagger.lifecycle.retraining import Retraining
from listing_tagger.lifecycle.store.spans import Span

CATALOGUE = [row for row in sample_labels(700) if row.category[0] != "Toys"]
TOYS = [row for row in sample_labels(1_000, seed=2) if row.category[0] == "Toys"]


def good_labels(count, seed=3):
    return [row for row in sample_labels(2 * count, seed) if row.category[0] != "Toys"][:count]


def shuffled_labels(count):
    rows = good_labels(count, seed=4)
    categories = random.Random(0).sample([row.category for row in rows], count)
    return [replace(row, category=wrong) for row, wrong in zip(rows, categories, strict=True)]


def as_events(labels, log="log", start=0):
    """An id in place of a label is a withdrawal."""
    now = int(1_000 * time.time())
    return [
        LabelEvent(log, offset, now, *((item, None) if isinstance(item, str) else (item.id, item)))
        for offset, item in enumerate(labels, start)
    ]


class Topic:
    """A labels topic and its retrainer, without Kafka."""

    def __init__(self, store, log="log"):
        self.store, self.log, self.events = store, log, []

    def publish(self, labels):
        self.events += as_events(labels, self.log, len(self.events))

    def retrain(self, labels=()):
        self.publish(labels)
        state, extent = self.store.state(), [Span(self.log, 0, len(self.events))]
        return enact(self.store, state, *Retraining(self.store, state, self.events, extent).run())


def live_rows(store):
    return store.load_rows(store.require_live())


def is_alive(process):
    """In a container, nothing may collect an orphan's remains."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
