"""Jobs are kept in Kafka, where every machine finds them: each one's terms on the replay topic,
and its progress as the offsets of a consumer group of its own."""

import re
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import msgspec
from confluent_kafka import Consumer

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS
from listing_tagger.streams.kafka.offsets import committed_offsets, end_offsets
from listing_tagger.streams.kafka.publish import sending
from listing_tagger.streams.kafka.records import Offsets
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.replay.ranges import Range, resolve
from listing_tagger.streams.settings import KafkaSettings

FORMAT = 1

# Brokers forget an idle group's offsets, by default after seven days.
_OFFSETS_SURELY_KEPT = timedelta(hours=12)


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
    watched_from: Offsets
    """The topic's end when the job began. Later records are changes made while it ran."""
    model_version: str
    category_topic: str
    quality_topic: str
    writes_live_topics: bool
    finished: bool = False

    @property
    def range(self) -> Range:
        return Range(self.start, self.end)

    def settings(self, kafka: KafkaSettings) -> KafkaSettings:
        return replace(
            kafka,
            group=f"{kafka.group}.replay.{self.name}",
            category_topic=self.category_topic,
            quality_topic=self.quality_topic,
        )


def open_job(kafka: KafkaSettings, store: ModelStore, request: Request) -> Job:
    """The stored job of that name, or else a new one."""
    name = request.job or f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
        raise UserError(f"--job {name!r} must be up to 100 letters, digits, '.', '_' or '-'.")
    if (job := _find(kafka, name)) is None:
        _store(kafka, _plan(kafka, store, request, name))
        # Another machine may have stored the same job a moment earlier, and the first counts.
        job = _find(kafka, name)
        assert job is not None
    _check_agrees(job, kafka, request)
    return job


def finish(kafka: KafkaSettings, job: Job) -> None:
    _store(kafka, msgspec.structs.replace(job, finished=True))


def remaining(observer: Consumer, job: Job, seconds: float = REQUEST_SECONDS) -> int:
    """How many offsets no machine has committed yet."""
    committed = committed_offsets(observer, job.topic, job.start, seconds)
    return Range({p: max(committed[p], at) for p, at in job.start.items()}, job.end).size()


def check_progress_is_kept(job: Job, remaining: int) -> None:
    if 0 < remaining == job.range.size() and datetime.now(UTC) - job.created > _OFFSETS_SURELY_KEPT:
        raise UserError(
            f"Kafka has no progress for the job {job.name} of {job.created:%Y-%m-%d}. It may have "
            "expired, and going on could repeat events. Start a new job under another name."
        )


def _plan(kafka: KafkaSettings, store: ModelStore, request: Request, name: str) -> Job:
    if (request.output_category_topic is None) != (request.output_quality_topic is None):
        raise UserError("Give both --output-category-topic and --output-quality-topic, or neither.")
    category = request.output_category_topic or kafka.category_topic
    quality = request.output_quality_topic or kafka.quality_topic
    version = store.manifest(request.model_version or store.require_live()).version
    start, end = resolve(kafka, request.since, request.until, request.allow_partial)
    return Job(
        name=name,
        created=datetime.now(UTC),
        topic=kafka.listings_topic,
        since=request.since,
        until=request.until,
        allow_partial=request.allow_partial,
        start=start,
        end=end,
        watched_from=end_offsets(kafka, kafka.listings_topic),
        model_version=version,
        category_topic=category,
        quality_topic=quality,
        writes_live_topics=bool({category, quality} & {kafka.category_topic, kafka.quality_topic}),
    )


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
    entries = [msgspec.json.decode(value) for value in values if value]
    if any(entry["format"] > FORMAT for entry in entries):
        raise UserError(f"The job {name} was begun by a later listing-tagger. Resume it with that.")
    if not entries:
        return None
    finished = any(entry["finished"] for entry in entries)
    return msgspec.convert(entries[0] | {"finished": finished}, Job, str_keys=True)


def _store(kafka: KafkaSettings, job: Job) -> None:
    with sending(kafka) as send:
        send((kafka.replay_topic, _key(kafka, job.name), msgspec.json.encode(job), None), 0)


def _key(kafka: KafkaSettings, name: str) -> bytes:
    return f"{kafka.group}/{name}".encode()
