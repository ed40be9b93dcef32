"""What a replay does when something that it relies on expires, is deleted or is replaced."""

import json
import shutil
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import TopicPartition

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.kafka.clients import make_consumer
from listing_tagger.streams.replay.backfill import Backfill
from listing_tagger.streams.replay.intake import ReplayIntake
from listing_tagger.streams.replay.jobs import Request
from tests.replay.support import age_out, latest_offsets, recreate
from tests.support.streams import (
    delete_topic,
    forget_group,
    grow_topic,
    listing,
    produce,
    read_committed,
    tagged_ids,
)

DELETION = {"key": b"0", "partition": 0}


def listings(count, **sending):
    return [listing(number, **{"partition": 0} | sending) for number in range(count)]


@pytest.fixture
def interrupt(kafka, models_dir, monkeypatch):
    """Starts a job of ten listings, and calls `then(stop)` once it has committed the first."""

    def run(then):
        produce(kafka, listings(10))
        advance, stop, waiting = ReplayIntake.advance, threading.Event(), [then]

        def advance_and_interrupt(intake, offsets):
            advance(intake, offsets)
            if waiting and offsets.get(0, 0) > 0:
                waiting.pop()(stop)

        with monkeypatch.context() as patch:
            patch.setattr(ReplayIntake, "advance", advance_and_interrupt)
            return Backfill(kafka, models_dir, rate=4).run(Request(job="job"), stop)

    return run


@pytest.fixture
def stopped(kafka, interrupt):
    """How many listings a job had tagged when it was stopped."""
    with pytest.raises(UserError, match="stopped before its end"):
        interrupt(lambda stop: stop.set())
    count = len(read_committed(kafka, kafka.category_topic))
    assert 0 < count < 10
    return count


def test_a_job_is_not_resumed_on_a_topic_that_was_created_anew(kafka, stopped, replay):
    delete_topic(kafka, kafka.listings_topic)
    assert "deleted or created anew" in replay(refused=True)
    produce(kafka, listings(30, timestamp_ms=1))

    assert f"{kafka.listings_topic} has been deleted or created anew" in replay(refused=True)
    assert len(read_committed(kafka, kafka.category_topic)) == stopped


@pytest.mark.slow
def test_a_job_is_not_called_finished_once_its_events_are_gone(kafka, stopped, replay):
    recreate(kafka, kafka.quality_topic)
    assert f"{kafka.quality_topic} has been deleted or created anew" in replay(refused=True)


@pytest.mark.slow
@pytest.mark.parametrize("change", [delete_topic, recreate])
def test_a_running_job_ends_when_its_input_goes(kafka, interrupt, change):
    with pytest.raises(UserError, match=f"{kafka.listings_topic} has been deleted"):
        interrupt(lambda _: change(kafka, kafka.listings_topic))


@pytest.mark.slow
def test_a_job_whose_offsets_expired_goes_on_from_its_checkpoints(kafka, stopped, replay):
    forget_group(kafka, f"{kafka.group}.replay.job")
    assert f"tagged {10 - stopped} listings" in replay()
    assert tagged_ids(kafka, 10) == list(range(10))


def test_a_job_that_lost_all_progress_repeats_nothing_and_still_repairs(kafka, stopped, replay):
    forget_group(kafka, f"{kafka.group}.replay.job")
    delete_topic(kafka, kafka.checkpoint_topic)
    produce(kafka, [DELETION])

    assert "could repeat events" in replay(refused=True)
    assert len(read_committed(kafka, kafka.category_topic)) == stopped + 1
    assert latest_offsets(kafka, kafka.category_topic)["0"] is None


@pytest.mark.slow
def test_a_job_whose_record_is_gone_does_not_lend_its_progress_to_another(kafka, stopped, replay):
    delete_topic(kafka, kafka.replay_topic)
    assert "no longer says what that job covers" in replay(refused=True)


@pytest.mark.slow
def test_a_deletion_is_repaired_though_the_replayed_record_has_aged_out(kafka, stopped, replay):
    produce(kafka, [DELETION])
    age_out(kafka, before=stopped)

    replay()

    assert latest_offsets(kafka, kafka.category_topic)["0"] is None


@pytest.mark.slow
def test_a_deletion_on_an_added_partition_wins_whatever_its_timestamp(kafka, interrupt):
    def grow_and_delete(_):
        grow_topic(kafka, kafka.listings_topic, 3)
        produce(kafka, [DELETION | {"partition": 2, "timestamp_ms": 1}])

    summary = interrupt(grow_and_delete)

    assert (summary.tagged, summary.repaired) == (10, 1)
    assert latest_offsets(kafka, kafka.category_topic)["0"] is None


def test_a_job_pins_its_version_until_it_finishes(
    models_dir, trained, stopped, replay, monkeypatch
):
    monkeypatch.setattr("listing_tagger.lifecycle.store.store.NEWEST_KEPT", 1)
    monkeypatch.setattr("listing_tagger.lifecycle.store.state.ROLLBACK_DEPTH", 1)
    store = ModelStore(models_dir)
    version = store.require_live()
    for _ in range(2):
        store.promote(store.save(trained))
    store.prune()

    assert f"is finished, with version {version}" in replay()
    store.prune()
    assert version not in store.storage.names("versions")


@pytest.mark.slow
def test_a_version_that_goes_while_the_job_runs_does_not_stop_its_repair(
    kafka, models_dir, interrupt
):
    def remove_and_delete(_):
        shutil.rmtree(models_dir / "versions")
        produce(kafka, [DELETION])

    assert interrupt(remove_and_delete).repaired == 1
    assert latest_offsets(kafka, kafka.quality_topic)["0"] is None


@pytest.mark.slow
def test_a_job_that_has_lost_its_version_repairs_with_the_live_one(
    kafka, models_dir, trained, stopped, replay
):
    store = ModelStore(models_dir)
    version = store.require_live()
    store.promote(store.save(trained))
    shutil.rmtree(models_dir / "versions" / version)
    produce(kafka, [DELETION])

    assert f"no longer has version {version}" in replay(refused=True)
    assert latest_offsets(kafka, kafka.category_topic)["0"] is None


@pytest.fixture
def first_format_job(kafka, models_dir):
    """Stores a job of ten listings as the first release wrote it."""

    def store(age):
        created = datetime.now(UTC) - age
        produce(kafka, listings(10, timestamp_ms=int(created.timestamp() - 1) * 1_000))
        job = {
            "format": 1,
            "name": "job",
            "created": created.isoformat(),
            "topic": kafka.listings_topic,
            "since": None,
            "until": None,
            "allow_partial": False,
            "start": {"0": 0, "1": 0},
            "end": {"0": 10, "1": 0},
            "watched_from": {"0": 10, "1": 0},
            "model_version": ModelStore(models_dir).require_live(),
            "category_topic": kafka.category_topic,
            "quality_topic": kafka.quality_topic,
            "writes_live_topics": True,
            "finished": False,
        }
        record = {"key": f"{kafka.group}/job".encode(), "value": json.dumps(job).encode()}
        produce(kafka, [record], kafka.replay_topic)

    return store


def test_an_old_job_of_the_first_format_resumes_only_from_its_offsets(
    kafka, first_format_job, replay
):
    first_format_job(age=timedelta(days=8))
    assert "could repeat events" in replay(refused=True)
    commit = [TopicPartition(kafka.listings_topic, 0, 4)]
    with closing(make_consumer(kafka, f"{kafka.group}.replay.job")) as member:
        member.commit(offsets=commit, asynchronous=False)

    assert "tagged 6 listings" in replay()
    assert tagged_ids(kafka, 6) == list(range(4, 10))


@pytest.mark.parametrize("count", [3, 30])
def test_a_job_without_topic_ids_still_notices_a_new_topic(kafka, first_format_job, replay, count):
    first_format_job(age=timedelta(minutes=1))
    recreate(kafka, kafka.listings_topic)
    produce(kafka, listings(count))

    assert "created anew" in replay(refused=True)
