"""Where the workers of `run` may start reading, so that no event is repeated or overtaken."""

import logging
import time
from contextlib import closing, suppress
from dataclasses import replace

from confluent_kafka import KafkaException

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.checkpoints import Checkpoints, Position
from listing_tagger.streams.kafka.clients import make_consumer
from listing_tagger.streams.kafka.offsets import written_offsets
from listing_tagger.streams.kafka.records import Offsets
from listing_tagger.streams.kafka.topics import QUICK_SECONDS, TopicWatch
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.intake import Intake, Polled

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 1.0


class LiveIntake(Intake):
    """Refuses to start again from nothing, and holds back partitions that were added.

    Adding partitions moves keys, so a listing's deletion can lie in a new partition while its
    earlier record still waits in an old one. A new partition is therefore read only once the
    group has passed all that the partitions before it held when its first record was seen.
    """

    def __init__(self, settings: KafkaSettings, monitor: Monitor, shadow: bool = False) -> None:
        super().__init__(settings, monitor)
        self._facts["shadow"] = shadow
        self._committed_topic_id: str | None = None
        self._held: Offsets = {}
        """How many records wait in each partition that is held back."""
        self._barriers: dict[int, Offsets] = {}
        """For each of those that has records, the offsets that the group has yet to reach."""
        self._look_at = 0.0

    def connect(self, outputs: Outputs) -> None:
        self._barriers = {}
        super().connect(outputs)

    def poll(self) -> Polled:
        if self._held and self.assignment and self.connected and time.monotonic() > self._look_at:
            with suppress(KafkaException):  # The next look is soon enough.
                self._look_at_held()
            self._look_at = time.monotonic() + _LOOK_SECONDS
            if self.assignment and any(map(self._is_clear, self._held)):
                self.assignment = replace(self.assignment)  # The loop rewinds, as at a rebalance.
        return super().poll()

    def advance(self, offsets: Offsets) -> None:
        super().advance(offsets)
        self._committed_topic_id = self.topic_id

    def held_back(self) -> int:
        return sum(self._held.values()) if self.assignment else 0

    def _load(self, partitions: list[int]) -> Offsets:
        positions = self._checkpoints.load(self._consumer, self.topic, partitions)
        known = next(iter(positions.values()), None) or self._position_of_others()
        first = known.first_partitions if known else self._watch[self.topic].partitions
        self._facts["first_partitions"] = first
        added = {part for part in partitions if part >= first and part not in positions}
        self._held = {part: self._held.get(part, 0) for part in added if not self._is_clear(part)}
        offsets = {part: position.offset for part, position in positions.items()}
        return {part: offsets.get(part, -1) for part in partitions if part not in self._held}

    def _position_of_others(self) -> Position | None:
        """None for a group that is new to this topic. Refuses one that may only look new."""
        output = self.settings.category_topic
        # Asked first: a group commits where it starts before it writes any event.
        has_events = _has_had_records(self._watch, output)
        if position := self._checkpoints.any_position(self._consumer, self.topic):
            return position
        was_replaced = self._committed_topic_id not in (None, self.topic_id)
        if not has_events or was_replaced or self._checkpoints.has_writer(output):
            return None
        if not self._ends_of_filled_partitions():
            return None
        raise UserError(
            f"The group {self.settings.group} has no offsets for {self.topic}, yet {output} has "
            "had events. Kafka forgets the offsets of a group that is stopped for longer than "
            "offsets.retention.minutes, so starting at the earliest listing could repeat events. "
            "Stop the workers and say where to start: kafka-consumer-groups.sh --bootstrap-server "
            f"{self.settings.bootstrap_servers} --group {self.settings.group} --topic {self.topic} "
            "--reset-offsets --execute, with --to-datetime and the time at which the group "
            "stopped, or with --to-earliest if these listings have not been tagged."
        )

    def _look_at_held(self) -> None:
        for at in self._named(self._held):
            low, high = self._consumer.get_watermark_offsets(at, QUICK_SECONDS)
            self._held[at.partition] = high - low
        if filled := {part for part, size in self._held.items() if size} - self._barriers.keys():
            ends = self._ends_of_filled_partitions()
            for partition in filled:
                self._barriers[partition] = {p: end for p, end in ends.items() if p < partition}
            logger.info("The added partitions %s wait for the older ones", sorted(filled))
        for part in sorted({part for barrier in self._barriers.values() for part in barrier}):
            found = self._checkpoints.committed(self._consumer, self.topic, [part], _LOOK_SECONDS)
            for barrier in self._barriers.values():
                if part in barrier and part in found and found[part].offset >= barrier[part]:
                    del barrier[part]

    def _ends_of_filled_partitions(self) -> Offsets:
        every = self._named(range(self._watch[self.topic].partitions))
        bounds = [self._consumer.get_watermark_offsets(at, QUICK_SECONDS) for at in every]
        return {partition: high for partition, (low, high) in enumerate(bounds) if high > low}

    def _is_clear(self, partition: int) -> bool:
        return self._barriers.get(partition) == {}


def check_shadow(settings: KafkaSettings, outputs: Outputs) -> None:
    """Refuses a shadow deployment that would take the live one's partitions or use its topics."""
    group, topic = settings.group, settings.listings_topic
    watch = TopicWatch(settings, topic, *outputs.topics)
    checkpoints = Checkpoints(settings, group, watch)
    used = [
        name
        for name in outputs.topics
        if _has_had_records(watch, name) or checkpoints.has_writer(name)
    ]
    with closing(make_consumer(settings, group)) as observer:
        position = checkpoints.any_position(observer, topic)
    # Offsets that were set by hand say nothing of who uses them, so the group's name has to.
    if position and not ("shadow" in group if position.shadow is None else position.shadow):
        raise UserError(
            f"--model-version is for a shadow deployment, which would take listings away from the "
            f"workers of the group {group}. Give it a group of its own, such as --group "
            f"{group}.shadow. To make a version live, run `listing-tagger models promote`."
        )
    if taken := [name for name in used if not position or name not in position.outputs]:
        raise UserError(
            f"--model-version is for a shadow deployment, and other workers write to {taken[0]}. "
            "Give it new topics with --category-topic and --quality-topic."
        )


def _has_had_records(watch: TopicWatch, topic: str) -> bool:
    return any(written_offsets(watch.admin, topic, watch[topic].partitions).values())
