"""Puts right the listings that changed while a replay ran.

Kafka has no conditional write, so a replay's event can land after the live event for a newer edit.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from confluent_kafka import Message

from listing_tagger.parts import Array
from listing_tagger.streams.kafka.publish import deliver
from listing_tagger.streams.kafka.records import Offsets, place_of
from listing_tagger.streams.kafka.scan import scan_batches
from listing_tagger.streams.replay.history import History
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.loop import Answers

logger = logging.getLogger(__name__)

_MAX_ROUNDS = 20


def repair(
    kafka: KafkaSettings,
    history: History,
    since: Offsets,
    answer: Callable[[list[Message]], list[Answers]],
) -> int:
    """Sends the events of each replayed listing's latest change again, and returns how many.

    A repair can be overtaken in the same way, so it goes on until a round finds no change. After
    that, any change is read, and so answered, later than all that the replay wrote.
    """
    among: Callable[[Array], Array] = history.covers
    count = 0
    for _ in range(_MAX_ROUNDS):
        for _ in history.read(history.unread()):
            pass
        changes = history.latest_changes(since, among)
        if not len(changes):
            return count
        parts = (part for batch in _fetch(kafka, changes) if batch for part in answer(batch))
        deliver(kafka, (record for part in parts for record in part.records))
        count += len(changes)
        since, among = history.read_to, partial(_has_key, changes["key"])
    logger.warning(
        "%d listings are changing faster than they can be repaired. Each may show older tags "
        "until its next change",
        len(changes),
    )
    return count


def _has_key(keys: Array, entries: Array) -> Array:
    return np.isin(entries["key"], keys)


def _fetch(kafka: KafkaSettings, entries: Array) -> Iterator[list[Message]]:
    for partition in np.unique(entries["partition"]).tolist():
        offsets = set(entries["offset"][entries["partition"] == partition].tolist())
        start, end = {partition: min(offsets)}, {partition: max(offsets) + 1}
        for batch in scan_batches(kafka, kafka.listings_topic, start, end):
            yield [message for message in batch if place_of(message)[1] in offsets]
