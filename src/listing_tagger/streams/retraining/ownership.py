"""Keeps a retrainer from learning the labels of a shop that another model store serves."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

import msgspec
from confluent_kafka import KafkaException, TopicPartition

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS, connect, make_consumer
from listing_tagger.streams.kafka.failures import retried
from listing_tagger.streams.kafka.offsets import watermarks
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.settings import KafkaSettings

# A claim is the metadata of an offset, which a retrainer's usual ACLs let it write and read.
_CLAIMS = ".labels-owner"
# Enough to reach back past transaction markers and an aborted batch.
_TAIL = 5_000


class _Versioned(msgspec.Struct):
    """A decision or a category event."""

    live_version: str | None = None
    model_version: str | None = None


def claim_labels(kafka: KafkaSettings, version: str, offset: int) -> None:
    """Marks the labels topic as that of the store with this version. Renew it, or it expires."""
    mark = [TopicPartition(kafka.labels_topic, 0, offset, version)]
    with closing(make_consumer(kafka, kafka.group + _CLAIMS)) as consumer:
        retried(lambda: consumer.commit(offsets=mark, asynchronous=False), REQUEST_SECONDS)


def refuse_other_stores(kafka: KafkaSettings, store: ModelStore) -> None:
    """The first evidence that there is decides. Topics that show none are free to take."""
    for source, versions in _evidence(kafka):
        if any(map(store.has_held, versions)):
            return
        if versions:
            raise UserError(
                f"These topics serve another model store: {source} names version "
                f"{min(versions)[:40]!r}, which {store} has never held. Give a second shop "
                "topics of its own, with --topic-prefix. If this store replaces the other, start "
                "the retrainer once with --take-over."
            )


def _evidence(kafka: KafkaSettings) -> Iterator[tuple[str, set[str]]]:
    claimant = f"the last retrainer of {kafka.labels_topic}"
    yield claimant, _claims(kafka, [kafka.group + _CLAIMS])
    admin, groups = connect(kafka), []
    with suppress(KafkaException):
        listed = admin.list_consumer_groups(request_timeout=REQUEST_SECONDS).result()
        groups = [group.group_id for group in listed.valid]
    yield claimant, _claims(kafka, [group for group in groups if group.endswith(_CLAIMS)])
    for topic in (kafka.models_topic, kafka.category_topic):
        yield f"the latest event on {topic}", _latest_versions(kafka, topic)


def _claims(kafka: KafkaSettings, groups: list[str]) -> set[str]:
    versions = set()
    for group in groups:
        with closing(make_consumer(kafka, group)) as consumer, suppress(KafkaException):
            ask = partial(consumer.committed, [TopicPartition(kafka.labels_topic, 0)])
            [mark] = retried(partial(ask, timeout=REQUEST_SECONDS), REQUEST_SECONDS)
            versions.add(mark.metadata)
    return {version for version in versions if version}


def _latest_versions(kafka: KafkaSettings, topic: str) -> set[str]:
    """Of each partition. Empty if the topic is missing, or this user may not read it."""
    latest = {}
    with suppress(UserError):
        marks = watermarks(kafka, topic)
        start = {partition: max(low, high - _TAIL) for partition, (low, high) in marks.items()}
        for message in scan(kafka, topic, start, {p: high for p, (_, high) in marks.items()}):
            with suppress(ValueError, RecursionError):
                event = msgspec.json.decode(message.value() or b"", type=_Versioned)
                if version := event.live_version or event.model_version:
                    latest[message.partition()] = version
    return set(latest.values())
