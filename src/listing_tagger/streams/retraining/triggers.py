"""Requests for a retraining."""

import msgspec
from confluent_kafka import Message

from listing_tagger.streams.kafka.records import Record

_MAX_REASON_LENGTH = 50


class Trigger(msgspec.Struct, omit_defaults=True):
    reason: str
    """Ours are manual, schedule, labels and drift."""
    detail: str = ""


def trigger_record(topic: str, trigger: Trigger) -> Record:
    """One key means one partition, and so one retrainer to answer them all."""
    return topic, b"retrain", msgspec.json.encode(trigger), None


def reason_of(message: Message) -> str:
    """Any record on the topic is a trigger, whatever it holds."""
    try:
        return msgspec.json.decode(message.value() or b"", type=Trigger).reason[:_MAX_REASON_LENGTH]
    except (ValueError, RecursionError):
        return "other"


def identity_of(message: Message) -> str:
    """The time tells apart the records of a topic that was deleted and made again."""
    return f"{message.partition()}/{message.offset()}/{message.timestamp()[1]}"
