"""The retrainer's place in its consumer group."""

import uuid
from collections.abc import Iterable, Mapping, Sequence

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

from listing_tagger.streams.kafka.checkpoints import Checkpoints
from listing_tagger.streams.kafka.clients import close, make_consumer
from listing_tagger.streams.kafka.failures import FailureStreak
from listing_tagger.streams.kafka.records import Offsets, Record, place_of
from listing_tagger.streams.kafka.topics import QUICK_SECONDS, TopicChanged, TopicWatch
from listing_tagger.streams.kafka.transactions import Transactions
from listing_tagger.streams.settings import KafkaSettings

_POLL_SECONDS = 0.25
_IDLE_CHECK_SECONDS = 1.0


class Inbox:
    """Holds each trigger until its answer is committed. A rebalance empties it.

    After a KafkaException, close this inbox and open another. A topic that is deleted, created
    anew or given more partitions causes one.
    """

    def __init__(self, kafka: KafkaSettings, max_bytes: int, failures: FailureStreak) -> None:
        self.triggers: list[Message] = []
        self._topic = kafka.retrain_topic
        self._failures = failures
        group = f"{kafka.group}.retrainer"
        outputs = [kafka.retrain_topic, kafka.models_topic, kafka.dead_letter_topic]
        self._watch = TopicWatch(kafka, *outputs)
        self._watch.add(kafka.labels_topic)
        self._checkpoints = Checkpoints(kafka, group, self._watch)
        self._transactions = Transactions(kafka, max_bytes)
        # The id is never used again: the group alone fences a retrainer that it has left behind.
        transactional_id = f"{group}.{uuid.uuid4().hex}"
        self._transactions.claim([transactional_id], [*outputs, *self._checkpoints.topics])
        self._consumer = make_consumer(kafka, group)
        self._consumer.subscribe([self._topic], on_assign=self._resume, on_revoke=self._empty)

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
        try:
            self._watch.check(_IDLE_CHECK_SECONDS)
        except TopicChanged:
            raise
        except KafkaException:
            pass  # An outage need not end a training. The commit checks again.

    def committed(self, topic: str, partitions: Iterable[int]) -> Offsets:
        """Negative where the group has not read that topic, as it is now."""
        self._watch.check(0)
        asked = list(partitions)
        found = self._checkpoints.load(self._consumer, topic, asked)
        return {part: found[part].offset if part in found else OFFSET_BEGINNING for part in asked}

    def commit(
        self,
        records: Sequence[Record],
        answered: Sequence[Message] = (),
        offsets: Mapping[str, Offsets] | None = None,
    ) -> None:
        """All in one transaction. `offsets` are for what was read outside the inbox, by topic."""
        self._watch.check(0)
        ends = {partition: offset + 1 for partition, offset in map(place_of, answered)}
        positions, records = [], list(records)
        for topic, reached in {self._topic: ends, **(offsets or {})}.items():
            more_positions, copies = self._checkpoints.save(topic, reached)
            positions += more_positions
            records += copies
        self._transactions.commit(records, positions, self._consumer.consumer_group_metadata())
        self._failures.end()

        def is_open(trigger: Message) -> bool:
            partition, offset = place_of(trigger)
            return offset >= ends.get(partition, 0)

        self.triggers = list(filter(is_open, self.triggers))

    def close(self) -> None:
        self._transactions.close()
        close(self._consumer, QUICK_SECONDS)

    def _resume(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        starts = self.committed(self._topic, [at.partition for at in partitions])
        consumer.assign([TopicPartition(self._topic, *at) for at in starts.items()])

    def _empty(self, *_: object) -> None:
        self.triggers = []
