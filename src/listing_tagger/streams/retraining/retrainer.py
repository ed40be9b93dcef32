"""The retrainer's loop: read labels, send triggers when they are due, and answer triggers."""

import logging
import os
import threading
import time
from collections import Counter
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from datetime import UTC, datetime

import msgspec
from confluent_kafka import KafkaException, Message
from msgspec.structs import replace

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.decision import Decision, Outcome, enact
from listing_tagger.lifecycle.labels import LabelEvent
from listing_tagger.lifecycle.retraining import Retraining
from listing_tagger.lifecycle.slips import resolved_audits
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import Positions, Span, size, without
from listing_tagger.lifecycle.store.state import SetAside, State
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.kafka.failures import FailureStreak
from listing_tagger.streams.kafka.topics import ensure_topics, largest_record
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from listing_tagger.streams.retraining.child import in_child_process
from listing_tagger.streams.retraining.inbox import Inbox
from listing_tagger.streams.retraining.label_log import LabelLog
from listing_tagger.streams.retraining.ownership import claim_labels, refuse_other_stores
from listing_tagger.streams.retraining.triggers import (
    Schedule,
    Scheduler,
    identity_of,
    reason_of,
    trigger_record,
)
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

REJOIN_SECONDS = 5.0
FIRST_RETRY_SECONDS = 60.0
LONGEST_RETRY_SECONDS = 3_600.0
# Kafka forgets offsets that are not committed again, by default after a week.
_RENEW_SECONDS = 600.0
_SECONDS_AFTER_FAULT = 10.0
# Time for a retrainer that has just lost its triggers to say that it no longer trains.
_HANDOVER_SECONDS = 3.0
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
        take_over: bool = False,
    ) -> None:
        admin = ensure_topics(
            kafka, kafka.retrain_topic, kafka.models_topic, kafka.dead_letter_topic
        )
        self._max_bytes = largest_record(kafka, admin, kafka.dead_letter_topic)
        self._kafka = kafka
        self._live = live
        self._store = live.store
        self._metrics = metrics
        self._stop = stop
        self._log = LabelLog(kafka)
        if not take_over:
            refuse_other_stores(kafka, self._store)
        self._read_labels()
        claim_labels(kafka, live.tagger.version, self._log.ends.get(0, 0))

        state = self._store.state()
        self._scheduler = Scheduler(schedule, state.time or datetime.now(UTC))
        self._watch_at, self._renew_at = 0.0, time.monotonic() + _RENEW_SECONDS
        self._failures, self._failed_trigger, self._retry_at = state.failures, "", 0.0

    def run(self) -> None:
        """Until `stop` is set, which drops a training under way and leaves its trigger."""
        logger.info("Waiting for labels and for triggers on %s", self._kafka.retrain_topic)
        failures = FailureStreak()
        while not self._stop.is_set():
            try:
                with closing(Inbox(self._kafka, self._max_bytes, failures)) as inbox:
                    self._serve(inbox)
            except KafkaException as error:
                failures.add(error.args[0])
                self._metrics.interrupted(error.args[0].str())
                logger.warning("Joining the group again, after: %s", error.args[0].str())
                self._stop.wait(REJOIN_SECONDS)

    def _serve(self, inbox: Inbox) -> None:
        while not self._stop.is_set():
            self._listen(inbox)
            if inbox.triggers and not self._backing_off(inbox.triggers):
                self._answer(inbox)

    def _listen(self, inbox: Inbox) -> None:
        inbox.poll()
        self._metrics.polled(self._failures)
        if time.monotonic() >= self._watch_at:
            try:
                self._watch_labels(inbox)
                self._watch_at = time.monotonic() + self._store.storage.poll_seconds
            except UserError as error:
                logger.warning("New labels could not be read. %s", error)
                self._watch_at = time.monotonic() + _SECONDS_AFTER_FAULT

    def _watch_labels(self, inbox: Inbox) -> None:
        """Counts the labels that wait, and sends a trigger when one is due."""
        self._read_labels()
        if inbox.leads:
            if renew := time.monotonic() > self._renew_at:
                claim_labels(self._kafka, self._live.tagger.version, self._log.ends.get(0, 0))
                self._renew_at = time.monotonic() + _RENEW_SECONDS
            self._log.screen(inbox, self._max_bytes, renew)
        state = self._store.state()
        if gone := list(filter(self._log.is_deleted, state.labels_set_aside)):
            logger.warning(
                "%s labels that were set aside went with their topic.", f"{size(gone):,}"
            )
            state = self._store.change(lambda state: state.forgetting(gone))
        learned = self._store.manifest(str(state.live)).labels
        new = without(self._log.extent(), [*learned, *state.labels_set_aside])
        self._metrics.labels(size(new), size(state.labels_set_aside), len(state.waiting))
        is_free = inbox.leads and not inbox.triggers
        if is_free and (trigger := self._scheduler.due(datetime.now(UTC), new)):
            inbox.commit([trigger_record(self._kafka.retrain_topic, trigger)])

    def _read_labels(self) -> None:
        """Scores the audit labels among them, unless the live version has learned those."""
        events = self._log.read_on()
        tagger, manifest, _ = self._live.serving
        is_learned = Positions(manifest.labels).holds
        audits = [
            event.label
            for event in events
            if event.label and event.label.audit and not is_learned(event.log, event.offset)
        ]
        paths = tagger.model.category.taxonomy.paths
        try:
            if audits:
                rules = self._store.load_label_rules(manifest.version)
                audits = resolved_audits(audits, paths, rules)
            self._metrics.audit(tagger, audits)
        except UserError as error:
            logger.warning("Audit labels were not scored. %s", error)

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
            self._failures = 0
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
        self._fail_if_killed()
        self._read_labels()
        if self._has_nothing_to_learn(state := self._store.state()):
            reason = "There are no new labels, so nothing was trained."
            unchanged = Decision(outcome=Outcome.UNCHANGED, reason=reason, live_version=state.live)
            return _answering(triggers, unchanged)
        # A container that runs out of memory is killed whole, so only the store can tell of it.
        started = datetime.now(UTC)
        state = self._store.change(lambda state: replace(state, training_since=started))
        work = self._store.location, state, self._log.events(), self._log.extent()
        try:
            with in_child_process(_retrain, *work) as training, self._metrics.training():
                while not training.done():
                    self._listen(inbox)
                    if self._stop.is_set() or not inbox.triggers:
                        return None
            decision, set_aside = training.result()
            return enact(self._store, state, _answering(triggers, decision), set_aside)
        finally:
            with suppress(UserError):
                if self._store.state().training_since == started:
                    self._store.change(lambda state: replace(state, training_since=None))

    def _has_nothing_to_learn(self, state: State) -> bool:
        """Spares starting a process, in the plainest case."""
        live = self._store.manifest(str(state.live))
        withdrawn = self._store.load_label_history(live.version).withdrawn
        return not (without(self._log.extent(), live.labels) or withdrawn or state.waiting)

    def _fail_if_killed(self) -> None:
        if since := self._store.state().training_since:
            self._stop.wait(_HANDOVER_SECONDS)
            if self._store.state().training_since == since:
                raise UserError(
                    f"The retrainer was killed during the training that began at {since:%F %T} "
                    "UTC. It may have run out of memory."
                )

    def _back_off(self, failure: Decision) -> None:
        """The count of failures is stored, so the wait grows even if each one ends the process."""
        seconds = min(FIRST_RETRY_SECONDS * 2 ** min(self._failures, 20), LONGEST_RETRY_SECONDS)
        logger.error("%s Trying again in %.0f s.", failure, seconds)
        self._failures += 1
        self._failed_trigger, self._retry_at = failure.last_trigger, time.monotonic() + seconds
        with suppress(UserError):
            self._store.change(lambda s: replace(s, training_since=None, failures=self._failures))

    def _backing_off(self, triggers: list[Message]) -> bool:
        """A fresh trigger cuts the wait short."""
        is_retry = identity_of(triggers[-1]) == self._failed_trigger
        return is_retry and time.monotonic() < self._retry_at


def _retrain(
    models: str, state: State, events: list[LabelEvent], extent: list[Span]
) -> tuple[Decision, SetAside | None]:
    """Meant for a process of its own."""
    os.nice(_NICENESS)
    return Retraining(ModelStore(models), state, events, extent).run()


def _answering(triggers: list[Message], decision: Decision) -> Decision:
    return replace(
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
