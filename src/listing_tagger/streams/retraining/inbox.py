"""The retrainer's place in its consumer group."""

import uuid
from collections.abc import Sequence

from confluent_kafka import KafkaException, Message, TopicPartition

from listing_tagger.streams.kafka.clients import REQUEST_SECONDS, make_consumer, make_producer
from listing_tagger.streams.kafka.records import Record, send, source_of
from listing_tagger.streams.settings import KafkaSettings

_POLL_SECONDS = 0.25
_MAX_LABELS_AT_ONCE = 2_000
# How long a transaction that a killed retrainer left open can hold up readers.
_TRANSACTION_MS = 15_000


class Inbox:
    """Holds each record until its answer is committed. A rebalance empties it."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self.triggers: list[Message] = []
        self.labels: list[Message] = []
        self._kafka = kafka
        group = f"{kafka.group}.retrainer"
        self._producer = make_producer(
            kafka,
            {
                "transactional.id": f"{group}.{uuid.uuid4().hex}",
                "transaction.timeout.ms": _TRANSACTION_MS,
            },
        )
        self._producer.init_transactions(REQUEST_SECONDS)
        self._consumer = make_consumer(kafka, group)
        self._consumer.subscribe([kafka.retrain_topic, kafka.labels_topic], on_revoke=self._empty)

    @property
    def leads(self) -> bool:
        """True for one retrainer of a group at a time."""
        held = {(part.topic, part.partition) for part in self._consumer.assignment()}
        return (self._kafka.retrain_topic, 0) in held

    def poll(self) -> None:
        seconds = _POLL_SECONDS
        while len(self.labels) < _MAX_LABELS_AT_ONCE:
            if (message := self._consumer.poll(seconds)) is None:
                return
            if error := message.error():
                raise KafkaException(error)
            is_label = message.topic() == self._kafka.labels_topic
            (self.labels if is_label else self.triggers).append(message)
            seconds = 0

    def commit(self, records: Sequence[Record], answered: Sequence[Message] = ()) -> None:
        """Both in one transaction. After a KafkaException, close this inbox and open another."""
        ends = {(s.topic, s.partition): s.offset + 1 for s in map(source_of, answered)}
        self._producer.begin_transaction()
        send(self._producer, records)
        if ends:
            self._producer.send_offsets_to_transaction(
                [TopicPartition(*where, end) for where, end in ends.items()],
                self._consumer.consumer_group_metadata(),
                REQUEST_SECONDS,
            )
        self._producer.commit_transaction(REQUEST_SECONDS)

        def is_open(message: Message) -> bool:
            source = source_of(message)
            return source.offset >= ends.get((source.topic, source.partition), 0)

        self.triggers = list(filter(is_open, self.triggers))
        self.labels = list(filter(is_open, self.labels))

    def close(self) -> None:
        self._consumer.close()

    def _empty(self, *_: object) -> None:
        self.triggers, self.labels = [], []
