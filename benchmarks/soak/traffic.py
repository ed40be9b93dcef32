"""New listings, edits, deletions and bad records, each numbered in a header."""

import random
import threading
from contextlib import contextmanager

import msgspec

from listing_tagger.catalogues.sample import sample_listings
from listing_tagger.streams.kafka.clients import make_producer
from listing_tagger.streams.kafka.records import send

BAD_VALUES = (b"plain text", b'{"id": "no title"}', b"\xff\xfe\x00", b"[" * 500)
TICK_SECONDS = 0.2


class Traffic(threading.Thread):
    """Spreads what is left over `horizon` seconds. If the faults outlast it, a trickle goes on."""

    def __init__(self, kafka, listings, seed):
        super().__init__(daemon=True)
        self.horizon = 60.0
        self.expected = {"events": {}, "dead letters": {}}
        self._kafka = kafka
        self._left = listings
        self._random = random.Random(seed)
        self._listings = sample_listings(seed)
        self._keys = []
        self._number = 0
        self._failures = []
        self._hurry = threading.Event()
        self._sending = threading.Lock()
        self._producer = self._new_producer()

    def run(self):
        while self._left > 0 or not self._hurry.is_set():
            share = 1 if self._hurry.wait(TICK_SECONDS) else TICK_SECONDS / self.horizon
            until = self._left - max(round(self._left * share), 1)
            with self._sending:
                while self._left > until:
                    send(self._producer, [self._next_record()])
                self._producer.poll(0)
        self._producer.flush()

    @contextmanager
    def paused(self):
        """All that was sent is with the brokers, and a new producer carries on afterwards."""
        with self._sending:
            self._producer.flush()
            yield
            self._producer = self._new_producer()

    def finish(self):
        self._hurry.set()
        self.join()
        assert not self._failures and self._left <= 0, f"the input is incomplete: {self._failures}"

    def _new_producer(self):
        config = {
            "on_delivery": lambda error, _: self._failures.append(error),
            "delivery.report.only.error": True,
            "topic.metadata.refresh.interval.ms": 1_000,  # So that it soon uses added partitions.
        }
        return make_producer(self._kafka, config)

    def _next_record(self):
        draw, listing, outcome = self._random.random(), next(self._listings), "events"
        if draw < 0.2 and self._keys:
            # A recent listing, so that its records share batches and straddle faults.
            listing.id = self._random.choice(self._keys[-2_000:])
        else:
            self._keys.append(listing.id)
        if draw < 0.01:
            value, outcome = self._random.choice(BAD_VALUES), "dead letters"
        elif draw < 0.03:
            value = None
        else:
            value = msgspec.json.encode(listing)
            self._left -= 1
        self._number += 1
        key = listing.id.encode()
        self.expected[outcome].setdefault(key, []).append(self._number)
        return self._kafka.listings_topic, key, value, [("number", b"%d" % self._number)]
