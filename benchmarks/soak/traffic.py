"""New listings, edits, deletions and bad records, each numbered in a header."""

import random
import threading

import msgspec

from listing_tagger.catalogues.sample import sample_listings
from listing_tagger.streams.kafka.clients import make_producer
from listing_tagger.streams.kafka.records import send

BAD_VALUES = (b"plain text", b'{"id": "no title"}', b"\xff\xfe\x00", b"[" * 500)
TICK_SECONDS = 0.2


class Traffic(threading.Thread):
    """Spreads what is left over `horizon` seconds, so it never runs dry before the faults do."""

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

    def run(self):
        reports = {"on_delivery": lambda error, _: self._failures.append(error)}
        producer = make_producer(self._kafka, reports | {"delivery.report.only.error": True})
        while self._left:
            share = 1 if self._hurry.wait(TICK_SECONDS) else TICK_SECONDS / self.horizon
            until = self._left - max(round(self._left * share), 1)
            while self._left > until:
                send(producer, [self._next_record()])
            producer.poll(0)
        producer.flush()

    def finish(self):
        self._hurry.set()
        self.join()
        assert not self._failures and not self._left, f"the input is incomplete: {self._failures}"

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
