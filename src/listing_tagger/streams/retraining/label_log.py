"""The labels topic, read once from its start and kept in memory."""

import heapq
import logging
from collections import defaultdict
from operator import attrgetter

from confluent_kafka import IsolationLevel, Message, TopicPartition
from confluent_kafka.admin import OffsetSpec

from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.lifecycle.labels import LabelEvent
from listing_tagger.lifecycle.store.spans import Span
from listing_tagger.serving.decoding import Decoder, Reason, Unusable
from listing_tagger.streams.dead_letters import dead_letter
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS
from listing_tagger.streams.kafka.failures import explained, retried
from listing_tagger.streams.kafka.records import Offsets, place_of
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import (
    KEEP_EVERYTHING,
    TopicInfo,
    describe_topics,
    ensure_topics,
    topic_config,
)
from listing_tagger.streams.retraining.inbox import Inbox
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)


class LabelLog:
    def __init__(self, kafka: KafkaSettings) -> None:
        """Refuses a topic that could lose labels."""
        self._kafka = kafka
        self._name = kafka.labels_topic
        self._admin = ensure_topics(kafka, self._name)
        self._decoder = Decoder(Label)
        with explained():
            self._start(self._describe())

    def _start(self, topic: TopicInfo) -> None:
        self._check_retention()
        self._id = topic.id
        self._partitions: defaultdict[str, list[LabelEvent]] = defaultdict(list)
        self.ends: Offsets = {}
        self._screened: Offsets = {}
        self._faults: list[tuple[Message, Unusable]] = []

    @explained()
    def read_on(self) -> list[LabelEvent]:
        """Reads up to the topic's end, and returns the events that are new."""
        topic = self._describe()
        if topic.id != self._id:
            logger.warning("%s was deleted and created again, and is read afresh.", self._name)
            self._start(topic)
        ends = retried(lambda: self._end_offsets(topic), REQUEST_SECONDS)
        events, faults = [], []
        for message in scan(self._kafka, self._name, self.ends, ends):
            try:
                events.append(self._decode(message))
            except Unusable as fault:
                faults.append((message, fault))
        if (events or faults) and self._describe().id != topic.id:
            return []  # They may be of either topic. The next call starts afresh.
        for event in events:
            self._partitions[event.log].append(event)
        self._faults += faults
        self.ends |= {part: max(end, self.ends.get(part, 0)) for part, end in ends.items()}
        return events

    def events(self) -> list[LabelEvent]:
        """All that are usable, oldest first."""
        # A listing's events can lie in several partitions, as when partitions were added.
        logs = [self._partitions[span.log] for span in self.extent()]
        return list(heapq.merge(*logs, key=attrgetter("timestamp_ms")))

    def extent(self) -> list[Span]:
        """What has been read: a span for each partition, in order."""
        return [Span(self._log(partition), 0, end) for partition, end in sorted(self.ends.items())]

    def is_deleted(self, span: Span) -> bool:
        """Whether it lay in an earlier topic of this name."""
        is_ours = span.log.startswith(f"{self._name}/")
        return is_ours and not span.log.startswith(f"{self._name}/{self._id}/")

    def screen(self, inbox: Inbox, max_bytes: int, renew: bool) -> None:
        """Sends malformed labels to the dead letters. The group's offsets keep that to once."""
        if self._screened == self.ends and not renew:
            return
        done = inbox.committed(self._name, self.ends) if self._faults else {}
        letters = [
            dead_letter(self._kafka.dead_letter_topic, message, fault, max_bytes)
            for message, fault in self._faults
            if place_of(message)[1] >= done[place_of(message)[0]]
        ]
        inbox.commit(letters, offsets={self._name: self.ends})
        self._screened, self._faults = dict(self.ends), []
        if letters:
            logger.warning("Labels sent to %s: %d", self._kafka.dead_letter_topic, len(letters))

    def _decode(self, message: Message) -> LabelEvent:
        key, value, label = message.key(), message.value(), None
        if value is not None:
            label = self._decoder.decode(value)
            if not label.is_labelled:
                needs = "A label needs category, clarity or conciseness."
                raise Unusable(Reason.INVALID_FIELD, needs)
        elif not key:
            raise Unusable(Reason.MALFORMED, "A tombstone needs the listing's id as its key.")
        listing_id = label.id if label else (key or b"").decode(errors="replace")
        partition, offset = place_of(message)
        return LabelEvent(self._log(partition), offset, message.timestamp()[1], listing_id, label)

    def _log(self, partition: int) -> str:
        return f"{self._name}/{self._id}/{partition}"

    def _describe(self) -> TopicInfo:
        if topic := describe_topics(self._admin, self._name).get(self._name):
            return topic
        raise UserError(
            f"The topic {self._name} has been deleted. `listing-tagger publish FILE --labels` "
            "creates it again, as does restarting the retrainer."
        )

    def _end_offsets(self, topic: TopicInfo) -> Offsets:
        asked = {
            TopicPartition(self._name, n): OffsetSpec.latest() for n in range(topic.partitions)
        }
        answers = self._admin.list_offsets(
            asked, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=REQUEST_SECONDS
        )
        return {where.partition: end.result().offset for where, end in answers.items()}

    def _check_retention(self) -> None:
        config = topic_config(self._admin, self._name)
        if config is None:
            logger.warning(
                "The retrainer cannot check that %s keeps every label. Make sure that it has "
                "retention.ms=-1 and is not compacted, or allow this user DescribeConfigs on it.",
                self._name,
            )
        elif wrong := {key: good for key, good in KEEP_EVERYTHING.items() if config[key] != good}:
            found = ", ".join(f"{name}={config[name]}" for name in wrong)
            remedy = ",".join(map("=".join, wrong.items()))
            raise UserError(
                f"{self._name} would lose labels, since it has {found}. Run: kafka-configs.sh "
                f"--bootstrap-server {self._kafka.bootstrap_servers} --alter --topic {self._name} "
                f"--add-config {remedy}"
            )
