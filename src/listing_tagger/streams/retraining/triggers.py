"""Requests for a retraining, and when the retrainer sends itself one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import msgspec

from listing_tagger.errors import UserError

# `--help` loads this module for the schedule's options, and should not wait for these.
if TYPE_CHECKING:
    from confluent_kafka import Message

    from listing_tagger.lifecycle.store.spans import Span
    from listing_tagger.streams.kafka.records import Record

_MAX_REASON_LENGTH = 50


class Trigger(msgspec.Struct, omit_defaults=True):
    reason: str
    """Ours are manual, schedule, labels and drift."""
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Schedule:
    retrain_every: timedelta = timedelta(days=1)
    """Send a trigger this often, such as 30m, 6h or 7d. 0s turns it off."""
    retrain_after_labels: int = 1_000
    """Send a trigger once this many new labels wait. 0 turns it off."""

    def __post_init__(self) -> None:
        if self.retrain_every < timedelta(0) or self.retrain_after_labels < 0:
            raise UserError(
                "--retrain-every and --retrain-after-labels cannot be negative. "
                "Give 0s or 0 to turn one off."
            )


class Scheduler:
    def __init__(self, schedule: Schedule, last_change: datetime) -> None:
        """The clock starts at the store's last change, so that restarts do not put it off."""
        self._schedule = schedule
        self._last_scheduled = last_change
        self._asked_about: list[Span] = []

    def due(self, now: datetime, new_labels: "list[Span]") -> Trigger | None:
        from listing_tagger.lifecycle.store.spans import size, without

        every, enough = self._schedule.retrain_every, self._schedule.retrain_after_labels
        count = size(without(new_labels, self._asked_about))
        if every and now - self._last_scheduled >= every:
            self._last_scheduled = now
            trigger = Trigger("schedule")
        elif enough and count >= enough:
            trigger = Trigger("labels", f"{count:,} new labels")
        else:
            return None
        self._asked_about = new_labels
        return trigger


def trigger_record(topic: str, trigger: Trigger) -> "Record":
    """One key means one partition, and so one retrainer to answer them all."""
    return topic, b"retrain", msgspec.json.encode(trigger), None


def reason_of(message: "Message") -> str:
    """Any record on the topic is a trigger, whatever it holds."""
    try:
        return msgspec.json.decode(message.value() or b"", type=Trigger).reason[:_MAX_REASON_LENGTH]
    except (ValueError, RecursionError):
        return "other"


def identity_of(message: "Message") -> str:
    """The time tells apart the records of a topic that was deleted and made again."""
    return f"{message.partition()}/{message.offset()}/{message.timestamp()[1]}"
