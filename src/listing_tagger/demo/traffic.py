"""The marketplace's side of the demo: it sends listings, and reads what comes back."""

import itertools
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

import msgspec

from listing_tagger.errors import UserError
from listing_tagger.events import CategoryEvent, Listing, QualityEvent
from listing_tagger.lifecycle.decision import Decision
from listing_tagger.streams.kafka.clients import make_consumer, make_producer
from listing_tagger.streams.kafka.records import send
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.settings import KafkaSettings

# The very first start compiles the worker's loops.
_PATIENCE_SECONDS = 300.0


@dataclass(slots=True)
class Sent:
    title: str
    at: float
    category: CategoryEvent | None = None
    quality: QualityEvent | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    title: str
    category: CategoryEvent
    quality: QualityEvent
    at: float
    latency: float
    """Seconds from sending the listing to reading the later of its two committed events."""


class Traffic:
    def __init__(self, kafka: KafkaSettings, listings: list[Listing]) -> None:
        self.sent = 0
        self.answers: deque[Answer] = deque(maxlen=50_000)
        self.decisions: list[Decision] = []
        self._waiting: dict[str, Sent] = {}
        self._listings = itertools.cycle(listings)
        self._topic = kafka.listings_topic
        self._decoders: dict[str | None, msgspec.json.Decoder[Any]] = {
            kafka.category_topic: msgspec.json.Decoder(CategoryEvent),
            kafka.quality_topic: msgspec.json.Decoder(QualityEvent),
            kafka.models_topic: msgspec.json.Decoder(Decision),
        }
        outputs = [kafka.category_topic, kafka.quality_topic, kafka.models_topic]
        ensure_topics(kafka, self._topic, *outputs)
        self._producer = make_producer(kafka, {"linger.ms": 1})
        self._consumer = make_consumer(kafka, f"{kafka.group}.demo")
        self._consumer.subscribe(outputs)

    @property
    def answered(self) -> int:
        return self.sent - len(self._waiting)

    def send(self, count: int) -> None:
        """The listings go round again when they run out, each time under a new id."""
        for listing in itertools.islice(self._listings, count):
            self.sent += 1
            listing = msgspec.structs.replace(listing, id=str(self.sent))
            self._waiting[listing.id] = Sent(listing.title, time.monotonic())
            record = self._topic, listing.id.encode(), msgspec.json.encode(listing), None
            send(self._producer, [record])
        self._producer.poll(0)

    def receive(self) -> None:
        for message in self._consumer.consume(2_000, 0.005):
            if not message.error():
                self._note(self._decoders[message.topic()].decode(message.value() or b""))
        oldest = next(iter(self._waiting.values()), None)
        if oldest and time.monotonic() - oldest.at > _PATIENCE_SECONDS:
            raise UserError(
                "Listings are no longer answered. To see why, run the demo with `| cat` after it."
            )

    def close(self) -> None:
        self._producer.purge()
        self._producer.flush(0)
        self._consumer.close()

    def _note(self, event: CategoryEvent | QualityEvent | Decision) -> None:
        if isinstance(event, Decision):
            self.decisions.append(event)
            return
        sent = self._waiting[event.id]
        if isinstance(event, CategoryEvent):
            sent.category = event
        else:
            sent.quality = event
        if sent.category and sent.quality:
            now = time.monotonic()
            self.answers.append(Answer(sent.title, sent.category, sent.quality, now, now - sent.at))
            del self._waiting[event.id]
