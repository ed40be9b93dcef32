"""The loop behind `run` and `replay`: read a batch, answer it, commit both at once."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from itertools import chain
from pathlib import Path

from confluent_kafka import KafkaException, Message

from listing_tagger.events import Listing
from listing_tagger.models.predictions import Predictions
from listing_tagger.serving.decoding import (
    Decoder,
    DecodingSettings,
    Deleted,
    Reason,
    RegistryUnavailable,
    Unusable,
)
from listing_tagger.serving.tagger import Tagged, Tagger
from listing_tagger.streams.dead_letters import dead_letter
from listing_tagger.streams.kafka.failures import FailureStreak
from listing_tagger.streams.kafka.records import Record, headers_of, record_size, source_of
from listing_tagger.streams.kafka.topics import TopicChanged, TopicMissing
from listing_tagger.streams.kafka.transactions import Transactions
from listing_tagger.streams.monitoring.readings import StageSeconds
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.intake import Assignment, Intake, Polled

logger = logging.getLogger(__name__)

# What an input record holds. None is a tombstone.
Content = Listing | Unusable | None

# The model's working memory is up to about 60 bytes for each byte of input, after normalising.
_MAX_PART_BYTES = 4_000_000
_PAUSE_SECONDS = 0.5
_FAILURES_PER_CLIENT = 3
_HARMLESS = Listing(id="1", title="Steel kettle")


@dataclass(frozen=True)
class WorkerSettings:
    """What `run` and `replay` both need to start their workers."""

    kafka: KafkaSettings
    models: str | Path
    workers: int = 1
    title_rules: Path | None = None
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    rules: Path | None = field(default=None, kw_only=True)


class State(IntEnum):
    """A worker goes down this list. A rebalance or a failure sends it back up."""

    CONNECTING = auto()
    """It makes new Kafka clients. It stays here while one of its topics is missing."""
    JOINING = auto()
    """It holds no partition: it waits for its group, or it is a spare."""
    CLAIMING = auto()
    """It takes its partitions' transactional ids, which aborts what an earlier holder left open."""
    REWINDING = auto()
    """It goes back to the committed offsets, which no open transaction can now move."""
    TAGGING = auto()
    """It answers each batch, and commits the answers together with the batch's offsets."""


class TaggingLoop:
    def __init__(
        self,
        intake: Intake,
        decoder: Decoder[Listing],
        current_tagger: Callable[[], Tagger],
        outputs: Outputs,
        stop: threading.Event,
    ) -> None:
        self._intake = intake
        self._monitor = intake.monitor
        self._decoder = decoder
        self._current_tagger = current_tagger
        self._outputs = outputs
        self._stop = stop
        self._transactions = Transactions(intake.settings, outputs.max_bytes, stop.is_set)
        self._failures = FailureStreak()
        self._state = State.CONNECTING
        self._assignment: Assignment | None = None

    def run(self) -> None:
        """Once `stop` is set, finishes the batch in hand and leaves the group."""
        try:
            while not self._stop.is_set():
                try:
                    self._step()
                except (KafkaException, RegistryUnavailable) as error:
                    self._start_over(error)
        finally:
            self._intake.close()
            self._transactions.close(wait_seconds=2)

    def _step(self) -> None:
        tagger = self._current_tagger()
        if self._state is State.CONNECTING:
            self._transactions.close()
            self._intake.connect(self._outputs)
            self._monitor.missing_topic(None)
            self._state = State.JOINING
        batch = self._intake.poll()
        assignment = self._intake.assignment
        if assignment is not self._assignment:
            self._assignment = assignment
            self._state = State.CLAIMING if assignment else State.JOINING
        if assignment and self._state is State.CLAIMING:
            self._transactions.claim(assignment.transactional_ids, self._intake.written_topics)
            self._state = State.REWINDING
        if assignment and self._state is State.REWINDING:
            self._intake.rewind(assignment.partitions)
            self._state = State.TAGGING
            return  # The batch was read from where the worker stood before.
        if assignment and batch.offsets:
            self._tag_and_commit(batch, tagger, assignment)
        if batch.messages or self._intake.is_caught_up:
            self._failures.end()
        self._monitor.lag(self._intake.lag())
        if not batch.messages:
            self._monitor.idle(self._intake.held_back())

    def _tag_and_commit(self, batch: Polled, tagger: Tagger, assignment: Assignment) -> None:
        messages = batch.messages
        parts = answer(messages, self._decoder, tagger, self._outputs) if messages else []
        started = time.perf_counter()
        offsets, checkpoints = self._intake.checkpoint(batch.offsets)
        records = chain(checkpoints, *(part.records for part in parts))
        try:
            producing = self._transactions.commit(records, offsets, assignment.membership)
        except KafkaException:
            self._monitor.aborted()
            self._state = State.CLAIMING
            raise
        committing = time.perf_counter() - started - producing
        self._intake.advance(batch.offsets)
        for part in parts:
            self._monitor.committed(
                part.predictions,
                [message.timestamp()[1] for message in part.messages],
                StageSeconds(part.decode_seconds, part.tag_seconds, producing, committing),
                part.dead_letter_reasons,
                part.tombstones,
                part.unread_fields,
                part.overruled,
            )

    def _start_over(self, error: KafkaException | RegistryUnavailable) -> None:
        self._state = min(self._state, State.REWINDING)
        if isinstance(error, RegistryUnavailable):
            logger.warning("Going back to the last commit. %s", error)
        else:
            self._count_failure(error)
        self._stop.wait(_PAUSE_SECONDS)

    def _count_failure(self, error: KafkaException) -> None:
        """Replaces the clients when failures go on, and ends the worker when that does not help."""
        cause = error.args[0]
        self._failures.add(cause)
        is_repeated = self._failures.length % _FAILURES_PER_CLIENT == 0
        if is_repeated or cause.fatal() or isinstance(error, TopicChanged):
            self._state = State.CONNECTING
        if isinstance(error, TopicMissing):
            if self._monitor.missing_topic(error.topic):
                logger.error("%s. Waiting for it to be created again", cause.str())
        else:
            logger.warning("Going back to the last commit. %s", cause.str())
        if not self._intake.connected:
            # Neither new clients nor a new worker would bring the brokers back.
            self._failures.end()
            self._monitor.idle()


@dataclass
class Answers:
    messages: list[Message]
    records: list[Record] = field(default_factory=list)
    predictions: Predictions | None = None
    overruled: list[int] = field(default_factory=list)
    dead_letter_reasons: list[str] = field(default_factory=list)
    tombstones: int = 0
    unread_fields: Counter[str] = field(default_factory=Counter)
    decode_seconds: float = 0.0
    tag_seconds: float = 0.0


def answer(
    messages: list[Message], decoder: Decoder[Listing], tagger: Tagger, outputs: Outputs
) -> list[Answers]:
    """One part, unless the batch is large or the tagger fails on it: then it is halved."""

    def in_halves() -> list[Answers]:
        halves = messages[: len(messages) // 2], messages[len(messages) // 2 :]
        return [part for half in halves for part in answer(half, decoder, tagger, outputs)]

    if len(messages) > 1 and sum(map(len, messages)) > _MAX_PART_BYTES:
        return in_halves()
    started = time.perf_counter()
    try:
        contents = [content_of(message, decoder) for message in messages]
    finally:
        unread_fields = decoder.take_unread()
    decoded = time.perf_counter()
    try:
        tagged = _tag(messages, contents, tagger)
    except Exception as error:
        # If this fails too, no listing is to blame, and none may become a dead letter.
        tagger.tag_as_json([_HARMLESS])
        if len(messages) > 1:
            return in_halves()
        logger.exception("Could not tag %s", source_of(messages[0]))
        tagged, contents = None, [Unusable(Reason.TAGGING_FAILED, repr(error))]
    answers = Answers(
        messages,
        predictions=tagged.predictions if tagged else None,
        overruled=tagged.overruled if tagged else [],
        unread_fields=unread_fields,
        decode_seconds=decoded - started,
        tag_seconds=time.perf_counter() - decoded,
    )
    _add_records(answers, contents, tagged, outputs)
    return [answers]


def content_of(message: Message, decoder: Decoder[Listing]) -> Content:
    value = message.value()
    if value is None:
        return None if message.key() else Unusable(Reason.NO_KEY, "a tombstone needs a key")
    try:
        return decoder.decode(value)
    except Unusable as unusable:
        if isinstance(unusable, Deleted) and message.key():
            return None
        # A copy, since the traceback would keep the whole batch in a reference cycle.
        return Unusable(unusable.reason, unusable.detail)


def _tag(messages: list[Message], contents: list[Content], tagger: Tagger) -> Tagged | None:
    listings, sources = [], []
    for message, content in zip(messages, contents, strict=True):
        if isinstance(content, Listing):
            listings.append(content)
            sources.append(source_of(message))
    return tagger.tag_as_json(listings, sources) if listings else None


def _add_records(
    answers: Answers, contents: list[Content], tagged: Tagged | None, outputs: Outputs
) -> None:
    events = zip(tagged.category, tagged.quality, strict=True) if tagged else iter(())
    # A record with no headers and a key that fits beside the longest event need not be measured.
    longest = max(chain(tagged.category, tagged.quality), key=len) if tagged else None
    room = outputs.max_bytes - record_size(None, longest, None)
    add = answers.records.append
    for message, content in zip(answers.messages, contents, strict=True):
        key, headers = message.key() or b"", headers_of(message)
        category = quality = None
        if isinstance(content, Listing):
            key = key or content.id.encode()
            category, quality = next(events)
        if not isinstance(content, Unusable):
            size = 0
            if headers or len(key) > room:
                size = record_size(key, max(category or b"", quality or b"", key=len), headers)
            if size <= outputs.max_bytes:
                add((outputs.category, key, category, headers))
                add((outputs.quality, key, quality, headers))
                answers.tombstones += content is None
                continue
            detail = f"its event would have {size:,} bytes; the limit is {outputs.max_bytes:,}"
            content = Unusable(Reason.TOO_LARGE, detail)
        if outputs.dead_letter:
            add(dead_letter(outputs.dead_letter, message, content, outputs.max_bytes))
        answers.dead_letter_reasons.append(content.reason)
