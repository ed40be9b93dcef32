"""The retrainer's place in its consumer group."""

import uuid
from collections.abc import Iterable, Mapping, Sequence

from confluent_kafka import KafkaException, Message, TopicPartition

from listing_tagger.streams.kafka.clients import make_consumer
from listing_tagger.streams.kafka.offsets import committed_offsets
from listing_tagger.streams.kafka.records import Offsets, Record, place_of
from listing_tagger.streams.kafka.transactions import Transactions
from listing_tagger.streams.settings import KafkaSettings

_POLL_SECONDS = 0.25


class Inbox:
    """Holds each trigger until its answer is committed. A rebalance empties it."""

    def __init__(self, kafka: KafkaSettings, max_bytes: int) -> None:
        self.triggers: list[Message] = []
        self._topic = kafka.retrain_topic
        group = f"{kafka.group}.retrainer"
        outputs = [kafka.retrain_topic, kafka.models_topic, kafka.dead_letter_topic]
        self._transactions = Transactions(kafka, outputs, max_bytes)
        self._transactions.claim([f"{group}.{uuid.uuid4().hex}"])
        self._consumer = make_consumer(kafka, group)
        self._consumer.subscribe([self._topic], on_revoke=self._empty)

    @property
    def leads(self) -> bool:
        """True for one retrainer of a group at a time."""
        return any(part.partition == 0 for part in self._consumer.assignment())

    def poll(self) -> None:
        seconds = _POLL_SECONDS
        while (message := self._consumer.poll(seconds)) is not None:
            if error := message.error():
                raise KafkaException(error)
            self.triggers.append(message)
            seconds = 0

    def committed(self, topic: str, partitions: Iterable[int]) -> Offsets:
        """Negative where the group has no offset."""
        return committed_offsets(self._consumer, topic, partitions)

    def commit(
        self,
        records: Sequence[Record],
        answered: Sequence[Message] = (),
        offsets: Mapping[str, Offsets] | None = None,
    ) -> None:
        """All in one transaction. After a KafkaException, close this inbox and open another."""
        ends = {partition: offset + 1 for partition, offset in map(place_of, answered)}
        positions = [
            TopicPartition(topic, partition, offset)
            for topic, partitions in {self._topic: ends, **(offsets or {})}.items()
            for partition, offset in partitions.items()
        ]
        self._transactions.commit(records, positions, self._consumer.consumer_group_metadata())

        def is_open(trigger: Message) -> bool:
            partition, offset = place_of(trigger)
            return offset >= ends.get(partition, 0)

        self.triggers = list(filter(is_open, self.triggers))

    def close(self) -> None:
        self._transactions.close()
        self._consumer.close()

    def _empty(self, *_: object) -> None:
        self.triggers = []
