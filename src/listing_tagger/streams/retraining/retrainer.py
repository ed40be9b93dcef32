"""The retrainer's loop: watch labels, send triggers when they are due, and answer triggers."""

import logging
import os
import threading
import time
from collections import Counter
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing

import msgspec
from confluent_kafka import KafkaException, Message

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.retraining import Decision, Outcome, enact, train_candidate, unchanged
from listing_tagger.lifecycle.store import Lineage, ModelStore
from listing_tagger.lifecycle.store.spans import without
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.kafka.failures import explained, raise_if_lasting
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from listing_tagger.streams.retraining.child import in_child_process
from listing_tagger.streams.retraining.inbox import Inbox
from listing_tagger.streams.retraining.label_topic import LabelTopic
from listing_tagger.streams.retraining.label_watch import LabelWatch
from listing_tagger.streams.retraining.triggers import Schedule, identity_of, reason_of
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

REJOIN_SECONDS = 5.0
FIRST_RETRY_SECONDS = 60.0
LONGEST_RETRY_SECONDS = 3_600.0
# Workers on the same machine come first.
_NICENESS = 10


class Retrainer:
    def __init__(
        self,
        kafka: KafkaSettings,
        live: LiveModel,
        schedule: Schedule,
        metrics: RetrainerMetrics,
        stop: threading.Event,
    ) -> None:
        ensure_topics(kafka, kafka.retrain_topic, kafka.models_topic)
        self._kafka = kafka
        self._store = live.store
        self._metrics = metrics
        self._stop = stop
        self._labels = LabelWatch(kafka, live, schedule, metrics)
        self._failed_trigger, self._retry_at, self._retry_seconds = "", 0.0, FIRST_RETRY_SECONDS

    def run(self) -> None:
        """Until `stop` is set, which drops a training under way and leaves its trigger."""
        logger.info("Waiting for labels and for triggers on %s", self._kafka.retrain_topic)
        while not self._stop.is_set():
            try:
                with closing(Inbox(self._kafka)) as inbox:
                    self._serve(inbox)
            except KafkaException as error:
                raise_if_lasting(error.args[0])
                logger.warning("Joining the group again, after: %s", error.args[0].str())
                self._stop.wait(REJOIN_SECONDS)

    def _serve(self, inbox: Inbox) -> None:
        while not self._stop.is_set():
            self._listen(inbox)
            if inbox.triggers and not self._backing_off(inbox.triggers):
                self._answer(inbox)

    def _listen(self, inbox: Inbox) -> None:
        inbox.poll()
        self._metrics.polled()
        self._labels.screen(inbox)
        self._labels.remind(inbox)

    def _answer(self, inbox: Inbox) -> None:
        """One decision for all the triggers that have piled up."""
        triggers = list(inbox.triggers)
        try:
            decision = self._decided_before(triggers) or self._decide(inbox, triggers)
        except KafkaException:
            raise
        except Exception as error:
            decision = _answering(triggers, _failure(error))
        if decision is None:
            return
        answered = triggers[: list(map(identity_of, triggers)).index(decision.last_trigger) + 1]
        if decision.outcome == Outcome.FAILED:
            self._back_off(decision)
            answered = []
        else:
            self._retry_seconds = FIRST_RETRY_SECONDS
            logger.info("%s", decision)
        event = self._kafka.models_topic, None, msgspec.json.encode(decision), None
        inbox.commit([event], answered)
        self._metrics.decided(decision.outcome)

    def _decided_before(self, triggers: list[Message]) -> Decision | None:
        """A crash can fall between changing the store and committing the trigger."""
        decision = msgspec.convert(self._store.state().decision, Decision | None)
        return (
            decision if decision and decision.last_trigger in map(identity_of, triggers) else None
        )

    def _decide(self, inbox: Inbox, triggers: list[Message]) -> Decision | None:
        """None if told to stop, or if the triggers pass to another retrainer meanwhile."""
        state = self._store.state()
        live = self._store.manifest(str(state.live))
        labels = without(self._labels.topic.extent(), state.labels_set_aside)
        if not without(labels, live.labels):
            return _answering(triggers, unchanged(live.version))
        lineage = Lineage(live.version, live.origin, labels)
        child = in_child_process(retrain, self._kafka, self._store.location, lineage)
        with child as training, self._metrics.training():
            while not training.done():
                self._listen(inbox)
                if self._stop.is_set() or not inbox.triggers:
                    return None
        return enact(self._store, state.number, _answering(triggers, training.result()))

    def _back_off(self, failure: Decision) -> None:
        logger.error("%s Trying again in %.0f s.", failure, self._retry_seconds)
        self._failed_trigger = failure.last_trigger
        self._retry_at = time.monotonic() + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)

    def _backing_off(self, triggers: list[Message]) -> bool:
        """A fresh trigger cuts the wait short."""
        is_retry = identity_of(triggers[-1]) == self._failed_trigger
        return is_retry and time.monotonic() < self._retry_at


def retrain(kafka: KafkaSettings, models: str, lineage: Lineage) -> Decision:
    """Meant for a process of its own."""
    os.nice(_NICENESS)
    with explained():
        # Those already learned too, so that released labels do not undo later corrections.
        events = LabelTopic(kafka).read(lineage.labels)
    return train_candidate(ModelStore(models), lineage, events)


def _answering(triggers: list[Message], decision: Decision) -> Decision:
    return msgspec.structs.replace(
        decision,
        triggers=dict(Counter(map(reason_of, triggers))),
        last_trigger=identity_of(triggers[-1]),
    )


def _failure(error: Exception) -> Decision:
    if isinstance(error, UserError):
        reason = str(error)
    elif isinstance(error, BrokenProcessPool):
        reason = "The training process died. It may have run out of memory."
    else:
        logger.error("The training failed", exc_info=error)
        reason = f"The training raised {type(error).__name__}; the retrainer's log has more."
    return Decision(outcome=Outcome.FAILED, reason=reason)
