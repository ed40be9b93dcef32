"""From what a user writes for --from and --to, to offsets."""

import re
import time
from datetime import UTC, datetime
from typing import NamedTuple

from confluent_kafka import Message

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.offsets import offsets_at, watermarks
from listing_tagger.streams.kafka.records import Offsets
from listing_tagger.streams.settings import KafkaSettings

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_END_OF_TIME = 2**63 - 1


class Time(NamedTuple):
    milliseconds: int


# A time, one offset for every partition, or offsets for some.
Point = Time | int | Offsets


class Range(NamedTuple):
    start: Offsets
    end: Offsets
    """Not included."""
    timestamps: tuple[int, int] | None = None
    """If given, only records stamped from the first of these up to the second are in the range."""

    def in_time(self, messages: list[Message]) -> list[Message]:
        if self.timestamps is None:
            return messages
        first, last = self.timestamps
        return [message for message in messages if first <= message.timestamp()[1] < last]

    def size(self) -> int:
        return sum(self.end[partition] - offset for partition, offset in self.start.items())


def parse_point(text: str) -> Point:
    text = text.strip()
    if re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    if re.fullmatch(r"[0-9]{1,9}:[0-9]{1,18}(, *[0-9]{1,9}:[0-9]{1,18})*", text):
        pairs = (pair.split(":") for pair in text.split(","))
        return {int(partition): int(offset) for partition, offset in pairs}
    if ago := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?)([smhdw])", text):
        return Time(round((time.time() - float(ago[1]) * _UNIT_SECONDS[ago[2]]) * 1_000))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(
            f"{text!r} is not a time or an offset. Write a date (2026-12-01), a time "
            "(2026-12-01T09:30, in UTC unless it has a zone), an age (7d, 12h, 30m), "
            "an offset (1200) or partition:offset pairs (0:1200,1:950)."
        ) from None
    return Time(round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1_000))


def resolve(kafka: KafkaSettings, since: str | None, until: str | None, partial: bool) -> Range:
    """With neither end given, all that the topic holds now."""
    first, last = (None if text is None else parse_point(text) for text in (since, until))
    if _is_backwards(first, last):
        raise UserError(f"--from {since} is not before --to {until}. Change one of them.")
    bounds = watermarks(kafka, kafka.listings_topic)
    lows = {partition: low for partition, (low, _) in bounds.items()}
    highs = {partition: high for partition, (_, high) in bounds.items()}
    # Producers set timestamps, so they come in any order. Kafka can find the first record from a
    # time on, but a record from before a time may stand anywhere, so each one has to be looked at.
    start = _offsets(kafka, first, lows)
    end = highs if isinstance(last, Time) else _offsets(kafka, last, highs)
    resolved = Range({}, {}, _timestamps(first, last))
    for partition in sorted(start.keys() & end.keys()):
        low, high = bounds[partition]
        # A time that finds the earliest record kept may have matched deleted ones before it.
        is_cut = start[partition] < low or (isinstance(first, Time) and start[partition] == low > 0)
        if is_cut and not partial:
            raise UserError(
                f"--from {since} is before the earliest record that {kafka.listings_topic} still "
                f"keeps (offset {low:,} of partition {partition}). Start later, or accept what "
                "is left with --allow-partial."
            )
        resolved.start[partition] = min(max(start[partition], low), high)
        resolved.end[partition] = max(min(end[partition], high), resolved.start[partition])
    return resolved


def _is_backwards(first: Point | None, last: Point | None) -> bool:
    if isinstance(first, Time) and isinstance(last, Time):
        return first >= last
    return isinstance(first, int) and isinstance(last, int) and first >= last


def _timestamps(first: Point | None, last: Point | None) -> tuple[int, int] | None:
    if not isinstance(first, Time) and not isinstance(last, Time):
        return None
    return (
        max(first.milliseconds, -_END_OF_TIME) if isinstance(first, Time) else -_END_OF_TIME,
        max(last.milliseconds, -_END_OF_TIME) if isinstance(last, Time) else _END_OF_TIME,
    )


def _offsets(kafka: KafkaSettings, point: Point | None, default: Offsets) -> Offsets:
    if point is None:
        return default
    if isinstance(point, Time):
        return offsets_at(kafka, kafka.listings_topic, point.milliseconds)
    if isinstance(point, int):
        return dict.fromkeys(default, point)
    if unknown := point.keys() - default.keys():
        raise UserError(
            f"{kafka.listings_topic} has no partition {min(unknown)}. "
            f"Name partitions from 0 to {max(default)}."
        )
    return point
