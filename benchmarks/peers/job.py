"""What every peer is told, and the events that they all write."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from benchmarks.peers.category import Row
from benchmarks.peers.training import load

BATCH_SIZE = 2_000
ACCEPTED_CONFIDENCE = 0.9

# The tuning that listing-tagger gives its own clients, so that no peer loses on a default.
CONSUMER_TUNING = {
    "auto.offset.reset": "earliest",
    "queued.max.messages.kbytes": 16_384,
    "fetch.max.bytes": 8_388_608,
    "fetch.queue.backoff.ms": 10,
}
PRODUCER_TUNING = {
    "partitioner": "murmur2_random",
    "enable.idempotence": True,
    "linger.ms": 50,
    "retry.backoff.ms": 2,
}

Source = tuple[str, int, int]


class Job(msgspec.Struct):
    servers: str
    group: str
    listings_topic: str
    category_topic: str
    quality_topic: str

    def to_argument(self) -> str:
        return msgspec.json.encode(self).decode()


def start() -> Job:
    """A peer's first argument is its job as JSON, and the others are its files."""
    gc.set_threshold(100_000)
    return msgspec.json.decode(sys.argv[1], type=Job)


class Scorer:
    """Fills in the same two events as listing-tagger does, but for the advice on titles."""

    def __init__(self, classifier: str | Path, quality: str | Path) -> None:
        self.classifier, self.quality = load(Path(classifier)), load(Path(quality))

    def answer(self, values: Sequence[bytes], sources: Sequence[Source]) -> list[tuple[bytes, ...]]:
        events = self.tag(list(map(msgspec.json.decode, values)))
        for (category, quality), (topic, partition, offset) in zip(events, sources, strict=True):
            source = {"topic": topic, "partition": partition, "offset": offset}
            category["source"] = quality["source"] = source
        encode = msgspec.json.encode
        return [(encode(category), encode(quality)) for category, quality in events]

    def tag(self, rows: Sequence[Row]) -> list[tuple[Row, Row]]:
        grades = self.quality.predict([row["title"] for row in rows])
        clarities, concisenesses = (scores.round(4).tolist() for scores in grades)
        events = []
        for row, ranking, clarity, conciseness in zip(
            rows, self.classifier.rank(rows), clarities, concisenesses, strict=True
        ):
            path, confidence = ranking[0]
            accepted = confidence >= ACCEPTED_CONFIDENCE
            category = {
                "id": row["id"],
                "path": path,
                "confidence": confidence,
                "accepted_path": path if accepted else (),
                "needs_review": not accepted,
                "candidates": [{"path": path, "probability": score} for path, score in ranking],
                "model_version": "peer",
            }
            quality = {
                "id": row["id"],
                "clarity": clarity,
                "conciseness": conciseness,
                "issues": (),
                "suggested_title": None,
                "model_version": "peer",
            }
            events.append((category, quality))
        return events
