"""Jobs are kept in Kafka, where every machine finds them: each one's terms on the replay topic,
and its progress as the offsets of a consumer group of its own."""

import re
import secrets
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec
from confluent_kafka import Consumer

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.migration import FORMAT, upgrade
from listing_tagger.streams.kafka.checkpoints import Checkpoints
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS, connect, make_consumer
from listing_tagger.streams.kafka.offsets import committed_offsets, end_offsets, offsets_at
from listing_tagger.streams.kafka.publish import deliver
from listing_tagger.streams.kafka.records import Offsets
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import TopicWatch, describe_topics, ensure_topics
from listing_tagger.streams.outputs import prepare_outputs
from listing_tagger.streams.replay.ranges import Range, resolve
from listing_tagger.streams.settings import KafkaSettings

_START_ANEW = "Start a new job, under another name."


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a user asks to have replayed. None leaves it to the stored job, or to the default."""

    job: str | None = None
    since: str | None = None
    until: str | None = None
    allow_partial: bool = False
    model_version: str | None = None
    output_category_topic: str | None = None
    output_quality_topic: str | None = None


class Job(msgspec.Struct, kw_only=True, frozen=True):
    format: int = FORMAT
    name: str
    created: datetime
    topic: str
    since: str | None
    until: str | None
    allow_partial: bool
    start: Offsets
    end: Offsets
    timestamps: tuple[int, int] | None = None
    watched_from: Offsets
    """The topic's end when the job began. Later records are changes made while it ran."""
    model_version: str
    category_topic: str
    quality_topic: str
    writes_live_topics: bool
    topic_ids: dict[str, str] = {}
    """Of the listings topic and the two output topics, where Kafka gives them."""
    begun: bool = False
    """Set after its group's first commit and before its first event. From then on, a group with
    no offsets has lost them."""
    records: int = 0
    """How many records its range held when it began, if it writes to the live topics."""
    finished: bool = False

    @property
    def range(self) -> Range:
        return Range(self.start, self.end, self.timestamps)

    def settings(self, kafka: KafkaSettings) -> KafkaSettings:
        return replace(
            kafka,
            group=f"{kafka.group}.replay.{self.name}",
            category_topic=self.category_topic,
            quality_topic=self.quality_topic,
        )

    def check_ids(self, ids: Mapping[str, str | None]) -> None:
        """Takes the ids that some topics have now."""
        for topic, found in ids.items():
            if self.topic_ids.get(topic, found) != found:
                raise self.replaced(topic)

    def replaced(self, topic: str) -> UserError:
        lost = "listings that it was to tag" if topic == self.topic else "events that it wrote"
        return UserError(
            f"The topic {topic} has been deleted or created anew since the job {self.name} began, "
            f"so the {lost} are gone. {_START_ANEW}"
        )

    def progress_lost(self) -> UserError:
        return UserError(
            f"Kafka has no progress for the job {self.name} of {self.created:%Y-%m-%d}. It has "
            f"expired or been deleted, and going on could repeat events. {_START_ANEW}"
        )


def open_job(kafka: KafkaSettings, store: ModelStore, request: Request) -> Job:
    """The stored job of that name, or else a new one."""
    name = request.job or f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
        raise UserError(f"--job {name!r} must be up to 100 letters, digits, '.', '_' or '-'.")
    if (job := _find(kafka, name)) is None:
        job = _plan(kafka, store, request, name)
        # Progress is looked for first, since a machine that has just begun has stored its record.
        if request.job and _has_progress(job.settings(kafka)) and not _find(kafka, name):
            raise UserError(
                f"Kafka has progress for a job named {name}, but {kafka.replay_topic} no longer "
                f"says what that job covers. {_START_ANEW}"
            )
        save(kafka, job)
        # Another machine may have stored the same job a moment earlier, and the first counts.
        job = _find(kafka, name)
        assert job is not None
    _check_agrees(job, kafka, request)
    return job


def save(kafka: KafkaSettings, job: Job, **changes: object) -> None:
    """Each record holds the whole job, so it outlasts a replay topic that is lost as it runs."""
    ensure_topics(kafka, kafka.replay_topic)
    value = msgspec.json.encode(msgspec.structs.replace(job, format=FORMAT, **changes))
    deliver(kafka, [(kafka.replay_topic, _key(kafka, job.name), value, None)])


def remaining(observer: Consumer, job: Job, seconds: float = REQUEST_SECONDS) -> int:
    """How many offsets no machine has committed yet."""
    committed = committed_offsets(observer, job.topic, job.start, seconds)
    return Range({p: max(committed[p], at) for p, at in job.start.items()}, job.end).size()


def check_topics(kafka: KafkaSettings, job: Job, *outputs: str) -> None:
    """Raises UserError unless its input, and `outputs`, are the topics that the job began with."""
    found = describe_topics(connect(kafka), job.topic, *outputs)
    job.check_ids({name: topic.id for name, topic in found.items()})
    if job.topic not in found or (job.topic not in job.topic_ids and _looks_new(kafka, job)):
        raise job.replaced(job.topic)


def _looks_new(kafka: KafkaSettings, job: Job) -> bool:
    """Without an id, a new topic shows by being shorter, or by holding only younger records."""
    ends = end_offsets(kafka, job.topic)
    if any(ends.get(partition, -1) < end for partition, end in job.watched_from.items()):
        return True
    younger = offsets_at(kafka, job.topic, round(job.created.timestamp() * 1_000))
    filled = [partition for partition, end in job.watched_from.items() if end]
    return bool(filled) and not any(younger[partition] for partition in filled)


def _plan(kafka: KafkaSettings, store: ModelStore, request: Request, name: str) -> Job:
    if (request.output_category_topic is None) != (request.output_quality_topic is None):
        raise UserError("Give both --output-category-topic and --output-quality-topic, or neither.")
    category = request.output_category_topic or kafka.category_topic
    quality = request.output_quality_topic or kafka.quality_topic
    version = store.manifest(request.model_version or store.require_live()).version
    start, end, timestamps = resolve(kafka, request.since, request.until, request.allow_partial)
    prepare_outputs(replace(kafka, category_topic=category, quality_topic=quality))
    topics = describe_topics(connect(kafka), kafka.listings_topic, category, quality)
    return Job(
        name=name,
        created=datetime.now(UTC),
        topic=kafka.listings_topic,
        since=request.since,
        until=request.until,
        allow_partial=request.allow_partial,
        start=start,
        end=end,
        timestamps=timestamps,
        watched_from=end_offsets(kafka, kafka.listings_topic),
        model_version=version,
        category_topic=category,
        quality_topic=quality,
        writes_live_topics=bool({category, quality} & {kafka.category_topic, kafka.quality_topic}),
        topic_ids={name: topic.id for name, topic in topics.items() if topic.id},
    )


def _has_progress(kafka: KafkaSettings) -> bool:
    checkpoints = Checkpoints(kafka, kafka.group, TopicWatch(kafka, kafka.listings_topic))
    with closing(make_consumer(kafka, kafka.group)) as observer:
        return checkpoints.any_position(observer, kafka.listings_topic) is not None


def _check_agrees(job: Job, kafka: KafkaSettings, request: Request) -> None:
    for option, asked, stored in (
        ("--listings-topic", kafka.listings_topic, job.topic),
        ("--from", request.since, job.since),
        ("--to", request.until, job.until),
        ("--model-version", request.model_version, job.model_version),
        ("--output-category-topic", request.output_category_topic, job.category_topic),
        ("--output-quality-topic", request.output_quality_topic, job.quality_topic),
    ):
        if asked not in (None, stored):
            began = f"with {option} {stored}" if stored else f"without {option}"
            raise UserError(
                f"The job {job.name} began {began}, not with {asked}. "
                "Repeat its options to resume it, or give a new name with --job."
            )


def _find(kafka: KafkaSettings, name: str) -> Job | None:
    key = _key(kafka, name)
    values = [record.value() for record in scan(kafka, kafka.replay_topic) if record.key() == key]
    entries = [_decode(name, value) for value in values if value]
    if not entries:
        return None
    return msgspec.structs.replace(
        entries[0],
        begun=any(entry.begun for entry in entries),
        records=max(entry.records for entry in entries),
        finished=any(entry.finished for entry in entries),
    )


def _decode(name: str, value: bytes) -> Job:
    if (written_as := msgspec.json.decode(value)["format"]) > FORMAT:
        raise UserError(f"The job {name} was begun by a later listing-tagger. Resume it with that.")
    return msgspec.json.decode(upgrade("job", value, written_as), type=Job)


def _key(kafka: KafkaSettings, name: str) -> bytes:
    return f"{kafka.group}/{name}".encode()
