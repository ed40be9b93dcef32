"""The loop behind `run` and `replay`: read a batch, answer it, commit both at once."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from itertools import chain
from pathlib import Path

from confluent_kafka import KafkaException, Message, TopicPartition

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
from listing_tagger.streams.kafka.failures import raise_if_lasting
from listing_tagger.streams.kafka.records import Record, headers_of, record_size, source_of
from listing_tagger.streams.kafka.transactions import Transactions
from listing_tagger.streams.monitoring.readings import StageSeconds
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.intake import Assignment, Intake, Polled

logger = logging.getLogger(__name__)

# What an input record holds. None is a tombstone.
Content = Listing | Unusable | None

_PAUSE_SECONDS = 0.5
_HARMLESS = Listing(id="1", title="Steel kettle")


@dataclass(frozen=True)
class WorkerSettings:
    """What `run` and `replay` both need to start their workers."""

    kafka: KafkaSettings
    models: str | Path
    workers: int = 1
    title_rules: Path | None = None
    decoding: DecodingSettings = field(default_factory=DecodingSettings)


class State(IntEnum):
    """A worker goes down this list. A rebalance or a failure sends it back up."""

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
        self._transactions = Transactions(
            intake.settings, outputs.topics, outputs.max_bytes, stop.is_set
        )
        self._state = State.JOINING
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
        batch, tagger = self._intake.poll(), self._current_tagger()
        assignment = self._intake.assignment
        if assignment is not self._assignment:
            self._assignment = assignment
            self._state = State.CLAIMING if assignment else State.JOINING
        if assignment and self._state is State.CLAIMING:
            self._transactions.claim(assignment.transactional_ids)
            self._state = State.REWINDING
        if assignment and self._state is State.REWINDING:
            self._intake.rewind(assignment.partitions)
            self._state = State.TAGGING
        elif assignment and batch.offsets:
            self._tag_and_commit(batch, tagger, assignment)
        self._monitor.lag(self._intake.lag())
        if not batch.messages:
            self._monitor.idle()

    def _tag_and_commit(self, batch: Polled, tagger: Tagger, assignment: Assignment) -> None:
        messages = batch.messages
        parts = answer(messages, self._decoder, tagger, self._outputs) if messages else []
        started = time.perf_counter()
        records = chain.from_iterable(part.records for part in parts)
        offsets = [TopicPartition(self._intake.topic, *at) for at in batch.offsets.items()]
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
            )

    def _start_over(self, error: KafkaException | RegistryUnavailable) -> None:
        reason = str(error)
        if isinstance(error, KafkaException):
            raise_if_lasting(error.args[0])
            reason = error.args[0].str()
        logger.warning("Going back to the last commit. %s", reason)
        self._state = min(self._state, State.REWINDING)
        if not self._intake.connected:
            self._monitor.idle()  # Restarting a worker would not bring the brokers back.
        self._stop.wait(_PAUSE_SECONDS)


@dataclass
class Answers:
    messages: list[Message]
    records: list[Record] = field(default_factory=list)
    predictions: Predictions | None = None
    dead_letter_reasons: list[str] = field(default_factory=list)
    tombstones: int = 0
    decode_seconds: float = 0.0
    tag_seconds: float = 0.0


def answer(
    messages: list[Message], decoder: Decoder[Listing], tagger: Tagger, outputs: Outputs
) -> list[Answers]:
    """One part, unless the tagger fails: then the batch is halved until the cause stands alone."""
    started = time.perf_counter()
    contents = [content_of(message, decoder) for message in messages]
    decoded = time.perf_counter()
    try:
        tagged = _tag(messages, contents, tagger)
    except Exception as error:
        # If this fails too, no listing is to blame, and none may become a dead letter.
        tagger.tag_as_json([_HARMLESS])
        if half := len(messages) // 2:
            halves = messages[:half], messages[half:]
            return [part for some in halves for part in answer(some, decoder, tagger, outputs)]
        logger.exception("Could not tag %s", source_of(messages[0]))
        tagged, contents = None, [Unusable(Reason.TAGGING_FAILED, repr(error))]
    answers = Answers(
        messages,
        predictions=tagged.predictions if tagged else None,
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
    add = answers.records.append
    for message, content in zip(answers.messages, contents, strict=True):
        key, headers = message.key(), headers_of(message)
        category = quality = larger = None
        if isinstance(content, Listing):
            key = key or content.id.encode()
            category, quality = next(events)
            larger = category if len(category) > len(quality) else quality
        if not isinstance(content, Unusable):
            size = record_size(key, larger, headers)
            if size <= outputs.max_bytes:
                add((outputs.category, key, category, headers))
                add((outputs.quality, key, quality, headers))
                answers.tombstones += content is None
                continue
            detail = f"its event would have {size:,} bytes; the limit is {outputs.max_bytes:,}"
            content = Unusable(Reason.TOO_LARGE, detail)
        add(dead_letter(outputs.dead_letter, message, content, outputs.max_bytes))
        answers.dead_letter_reasons.append(content.reason)
