"""The labels topic, as a log that keeps every event."""

import heapq
from collections import defaultdict
from contextlib import suppress
from operator import itemgetter

from confluent_kafka import IsolationLevel, Message, TopicCollection, TopicPartition
from confluent_kafka.admin import OffsetSpec

from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.lifecycle.labels import Withdrawal
from listing_tagger.lifecycle.store.spans import Span
from listing_tagger.serving.decoding import Decoder, Reason, Unusable
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS
from listing_tagger.streams.kafka.records import source_of
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import KEEP_EVERYTHING, ensure_topics, topic_config
from listing_tagger.streams.settings import KafkaSettings


class LabelTopic:
    def __init__(self, kafka: KafkaSettings) -> None:
        """Refuses a topic that could lose labels."""
        self._kafka = kafka
        self._name = kafka.labels_topic
        self._admin = ensure_topics(kafka, self._name)
        self._decoder = Decoder(Label)
        self._check_retention()
        self._id = self._describe()[0]

    def extent(self) -> list[Span]:
        """Every committed event so far: a span for each partition, in order."""
        self._id, partitions = self._describe()
        latest = self._admin.list_offsets(
            {
                TopicPartition(self._name, number): OffsetSpec.latest()
                for number in range(partitions)
            },
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=REQUEST_SECONDS,
        )
        ends = sorted((where.partition, end.result().offset) for where, end in latest.items())
        return [Span(self._log(partition), 0, end) for partition, end in ends]

    def read(self, spans: list[Span]) -> list[Label | Withdrawal]:
        """The usable events among them, oldest first."""
        partitions = defaultdict(list)
        for message in scan(self._kafka, self._name):
            if self.is_among(message, spans):
                with suppress(Unusable):
                    event = self.decode(message)
                    partitions[source_of(message).partition].append((message.timestamp()[1], event))
        # A listing's events can lie in several partitions, as when partitions were added.
        logs = [partitions[number] for number in sorted(partitions)]
        return [event for _, event in heapq.merge(*logs, key=itemgetter(0))]

    def decode(self, message: Message) -> Label | Withdrawal:
        """Raises Unusable."""
        key, value = message.key(), message.value()
        if value is None:
            if not key:
                raise Unusable(Reason.MALFORMED, "A tombstone needs the listing's id as its key.")
            return Withdrawal(key.decode(errors="replace"))
        label = self._decoder.decode(value)
        if not label.is_labelled:
            raise Unusable(Reason.INVALID_FIELD, "A label needs category, clarity or conciseness.")
        return label

    def is_among(self, message: Message, spans: list[Span]) -> bool:
        source = source_of(message)
        log = self._log(source.partition)
        return any(span.start <= source.offset < span.end and span.log == log for span in spans)

    def _log(self, partition: int) -> str:
        return f"{self._name}/{self._id}/{partition}"

    def _describe(self) -> tuple[str, int]:
        """The topic's id, and how many partitions it has."""
        topics = TopicCollection([self._name])
        [answer] = self._admin.describe_topics(topics, request_timeout=REQUEST_SECONDS).values()
        return str(answer.result().topic_id), len(answer.result().partitions)

    def _check_retention(self) -> None:
        config = topic_config(self._admin, self._name)
        if config is None:
            raise UserError(
                f"The retrainer cannot check that {self._name} keeps every label. "
                "Allow this user DescribeConfigs on that topic."
            )
        if wrong := {name: good for name, good in KEEP_EVERYTHING.items() if config[name] != good}:
            found = ", ".join(f"{name}={config[name]}" for name in wrong)
            remedy = ",".join(map("=".join, wrong.items()))
            raise UserError(
                f"{self._name} would lose labels, since it has {found}. Run: kafka-configs.sh "
                f"--bootstrap-server {self._kafka.bootstrap_servers} --alter --topic {self._name} "
                f"--add-config {remedy}"
            )
