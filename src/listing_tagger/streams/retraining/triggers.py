"""Requests for a retraining."""

from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from confluent_kafka import Producer


class Trigger(msgspec.Struct, omit_defaults=True):
    reason: str
    """Ours are manual, schedule, labels and drift."""
    detail: str = ""


def send_trigger(producer: "Producer", topic: str, trigger: Trigger) -> None:
    """Queues it, for the caller to flush or commit. One partition gives one retrainer the work."""
    producer.produce(topic, msgspec.json.encode(trigger), partition=0)
