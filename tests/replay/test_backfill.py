import threading
import time
from collections import Counter

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from benchmarks.replay import is_exact, kill_and_resume
from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.replay import backfill, jobs
from listing_tagger.streams.replay.backfill import Backfill
from listing_tagger.streams.replay.history import History
from listing_tagger.streams.replay.jobs import Request
from listing_tagger.streams.worker.service import Service
from tests.replay.support import age_out, latest_offsets
from tests.support.streams import (
    await_records,
    events,
    in_background,
    listing,
    produce,
    read_committed,
    tagged_ids,
)


def own_topics(kafka):
    return {
        "output_category_topic": f"{kafka.category_topic}.again",
        "output_quality_topic": f"{kafka.quality_topic}.again",
    }


def begin_job(kafka, models, **request):
    ensure_topics(kafka, kafka.replay_topic)
    return jobs.open_job(kafka, ModelStore(models), Request(job="job", **request))


def test_a_killed_job_resumes_with_one_result_for_each_listing(kafka, models_dir):
    figures = kill_and_resume(kafka, models_dir, 4_000, first_run_options=["--rate-limit=1000"])

    assert figures["done when killed"] < 4_000
    assert is_exact(figures), figures


def test_a_replay_ends_at_a_transaction_marker_and_leaves_the_live_group_alone(
    kafka, models_dir, cli
):
    produce(kafka, [*(listing(number) for number in range(30)), {"value": b"junk"}], None, True)

    printed = cli("replay", "--models", models_dir, "--job", "first", "--workers", 2)

    assert "tagged 30 listings and made 1 dead letters" in printed
    assert "already finished" in cli("replay", "--models", models_dir, "--job", "first")
    assert len(read_committed(kafka, kafka.quality_topic)) == 30
    admin = connect(kafka)
    live = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(kafka.group)])
    assert live[kafka.group].result().topic_partitions == []


def test_a_job_keeps_its_range_version_and_topics(kafka, models_dir, trained, cli):
    produce(kafka, [listing("same", partition=0) for _ in range(10)])
    job = begin_job(kafka, models_dir, since="3", **own_topics(kafka))
    store = ModelStore(models_dir)
    store.promote(store.save(trained))
    produce(kafka, [listing("later", partition=0)])
    replay = ["replay", "--models", models_dir, "--job", "job"]

    assert "began with --from 3, not with 4" in cli(*replay, "--from", 4, refused=True)
    cli(*replay)

    tagged = events(read_committed(kafka, job.category_topic))
    assert [event["source"]["offset"] for event in tagged] == list(range(3, 10))
    assert {event["model_version"] for event in tagged} == {job.model_version}
    assert job.model_version != store.require_live()
    assert read_committed(kafka, kafka.category_topic) == []


def test_machines_share_a_job_within_their_rate_limits(kafka, models_dir):
    produce(kafka, [listing(number) for number in range(600)])
    machine = Backfill(kafka, models_dir, rate=100)
    request = Request(job="shared", **own_topics(kafka))

    def run(stop):
        return machine.run(request, stop)

    with in_background(run) as first, in_background(run) as second:
        counts = [first.result().tagged, second.result().tagged]

    records = read_committed(kafka, request.output_category_topic)
    assert sorted(int(record.key) for record in records) == list(range(600))
    assert sum(counts) == 600 and min(counts) > 0
    assert max(Counter(record.timestamp // 1_000 for record in records).values()) <= 250


def test_a_stopped_replay_says_how_to_resume(kafka, models_dir):
    produce(kafka, [listing(1)])
    stop = threading.Event()
    stop.set()

    with pytest.raises(UserError, match=r"Resume it with --job \d{8}-"):
        Backfill(kafka, models_dir).run(Request(), stop)


def test_records_that_age_out_under_a_job_are_not_passed_over_in_silence(kafka, models_dir, cli):
    produce(kafka, [listing(number, partition=0) for number in range(10)])
    begin_job(kafka, models_dir)
    age_out(kafka, before=7)
    replay = ["replay", "--models", models_dir, "--job", "job"]

    assert "--allow-partial" in cli(*replay, refused=True)
    assert "tagged 3 listings" in cli(*replay, "--allow-partial")


def test_times_select_records_whatever_the_order_of_their_timestamps(kafka, replay):
    now = int(time.time() * 1_000)
    ages = [70, -50, 55, 10, 45, 90, 35, 5]
    records = [listing(age, partition=0, timestamp_ms=now - age * 60_000) for age in [*ages, 40]]
    produce(kafka, records)

    assert "tagged 4 listings" in replay("--from", "1h", "--to", "30m")
    assert tagged_ids(kafka, 4) == [35, 40, 45, 55]


def test_listings_changed_later_are_skipped_on_the_live_topics(kafka, models_dir, cli):
    now = int(time.time() * 1_000)
    names = ["kept", "edited", "deleted", "then junk", "twice", "twice"]
    in_range = [*map(listing, names), listing("keyless", key=None, timestamp_ms=now - 1)]
    later = [listing("edited"), {"key": b"deleted"}, {"key": b"then junk", "value": b"junk"}]
    produce(kafka, [record | {"partition": 0} for record in in_range + later])
    produce(kafka, [listing("keyless", key=None, partition=1, timestamp_ms=now)])

    printed = cli("replay", "--models", models_dir, "--to", "0:7")

    assert "Skipped as changed later: 4" in printed
    assert len(read_committed(kafka, kafka.category_topic)) == 3
    assert latest_offsets(kafka, kafka.category_topic) == {"kept": 0, "then junk": 3, "twice": 5}


def test_listings_that_change_while_it_runs_are_repaired(kafka, models_dir, monkeypatch):
    def change(records, events_by_then):
        produce(kafka, [record | {"partition": 0} for record in records])
        await_records(kafka, kafka.quality_topic, events_by_then)

    superseded, deliver = History.superseded, backfill.deliver
    overtaking = [listing("edited")]

    def change_after_the_check(history, among):
        change([listing("edited"), {"key": b"deleted"}, listing("new")], events_by_then=6)
        return superseded(history, among)

    def change_before_the_first_repair(settings, records):
        if overtaking:
            change([overtaking.pop()], events_by_then=10)
        deliver(settings, records)

    monkeypatch.setattr(History, "superseded", change_after_the_check)
    monkeypatch.setattr(backfill, "deliver", change_before_the_first_repair)

    with in_background(Service(kafka, models_dir).run):
        change(map(listing, ["kept", "edited", "deleted"]), events_by_then=3)
        summary = Backfill(kafka, models_dir).run(Request(), threading.Event())

    assert (summary.tagged, summary.repaired) == (3, 3)
    for topic in (kafka.category_topic, kafka.quality_topic):
        assert latest_offsets(kafka, topic) == {"kept": 0, "edited": 6, "deleted": None, "new": 5}
