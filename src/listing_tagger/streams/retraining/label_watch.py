"""What happens to labels as they arrive. A training reads the topic for itself."""

import logging
import time
from datetime import UTC, datetime

from confluent_kafka import KafkaException

from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.lifecycle.store.spans import size, without
from listing_tagger.serving.decoding import Unusable
from listing_tagger.serving.live_model import LiveModel, Serving
from listing_tagger.streams.dead_letters import dead_letter
from listing_tagger.streams.kafka.topics import ensure_topics, largest_record
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from listing_tagger.streams.retraining.inbox import Inbox
from listing_tagger.streams.retraining.label_topic import LabelTopic
from listing_tagger.streams.retraining.triggers import Schedule, Scheduler, trigger_record
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

_SECONDS_AFTER_FAILURE = 10.0


class LabelWatch:
    def __init__(
        self, kafka: KafkaSettings, live: LiveModel, schedule: Schedule, metrics: RetrainerMetrics
    ) -> None:
        self.topic = LabelTopic(kafka)
        self._kafka = kafka
        self._live = live
        self._store = live.store
        self._metrics = metrics
        self._scheduler = Scheduler(schedule, self._store.state().time or datetime.now(UTC))
        self._count_at = 0.0
        admin = ensure_topics(kafka, kafka.dead_letter_topic)
        self._max_letter_bytes = largest_record(kafka, admin, kafka.dead_letter_topic)

    def screen(self, inbox: Inbox) -> None:
        """Sends malformed labels to the dead letters, and scores those marked `audit`."""
        if not inbox.labels:
            return
        serving = self._live.serving
        audits, letters = [], []
        for message in inbox.labels:
            try:
                event = self.topic.decode(message)
            except Unusable as fault:
                topic, limit = self._kafka.dead_letter_topic, self._max_letter_bytes
                letters.append(dead_letter(topic, message, fault, limit))
                continue
            if self.topic.is_among(message, serving.manifest.labels):
                continue
            if isinstance(event, Label) and event.audit:
                audits.append(event)
        inbox.commit(letters, inbox.labels)
        if letters:
            logger.warning("Labels sent to %s: %d", self._kafka.dead_letter_topic, len(letters))
        if audits:
            self._audit(serving, audits)

    def remind(self, inbox: Inbox) -> None:
        """Counts the labels that wait, and sends a trigger when one is due."""
        if time.monotonic() < self._count_at:
            return
        self._count_at = time.monotonic() + self._store.storage.poll_seconds
        try:
            state = self._store.state()
            learned = self._store.manifest(str(state.live)).labels
            new = without(self.topic.extent(), [*learned, *state.labels_set_aside])
        except (UserError, KafkaException) as error:
            logger.warning("New labels could not be counted. %s", error)
            self._count_at += _SECONDS_AFTER_FAILURE
            return
        self._metrics.labels(new=size(new), set_aside=size(state.labels_set_aside))
        is_free = inbox.leads and not inbox.triggers
        if is_free and (trigger := self._scheduler.due(datetime.now(UTC), new)):
            inbox.commit([trigger_record(self._kafka.retrain_topic, trigger)])

    def _audit(self, serving: Serving, labels: list[Label]) -> None:
        try:
            rules = self._store.load_label_rules(serving.manifest.version)
            self._metrics.audit(serving.tagger, rules.apply(labels)[0])
        except UserError as error:
            logger.warning("Audit labels were not scored. %s", error)
