"""The retrainer on Apache Kafka."""

import itertools
import multiprocessing
import resource
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import msgspec
import psutil
import pytest
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import NewTopic

from listing_tagger.cli.app import main
from listing_tagger.errors import UserError
from listing_tagger.lifecycle.decision import Outcome
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import size
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.publish import publish
from listing_tagger.streams.kafka.topics import KEEP_EVERYTHING
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from listing_tagger.streams.retraining import retrainer
from listing_tagger.streams.retraining.inbox import Inbox
from listing_tagger.streams.retraining.label_log import LabelLog
from listing_tagger.streams.retraining.triggers import Schedule
from listing_tagger.streams.worker.service import Service
from tests.retraining.support import (
    CATALOGUE,
    TOYS,
    good_labels,
    is_alive,
    live_rows,
    shuffled_labels,
)
from tests.support.streams import (
    await_records,
    cli_args,
    command,
    create_topic,
    delete_topic,
    events,
    forget_group,
    fresh_settings,
    in_background,
    listing,
    produce,
    read_committed,
    wait_until,
)


@pytest.fixture
def kafka(broker):
    return fresh_settings(broker)


@contextmanager
def retraining(kafka, store, take_over=False, **schedule):
    metrics = RetrainerMetrics(list(Outcome))

    def run(stop):
        with LiveModel(store.location) as live:
            retrainer.Retrainer(kafka, live, Schedule(**schedule), metrics, stop, take_over).run()

    with in_background(run):
        yield metrics


def trigger(kafka):
    main(["retrain", *cli_args(kafka)])


def decision(kafka, number):
    return events(await_records(kafka, kafka.models_topic, number))[number - 1]


def outcomes(kafka):
    return [event["outcome"] for event in events(read_committed(kafka, kafka.models_topic))]


def reading(metrics, name):
    samples = [sample for family in metrics.collect() for sample in family.samples]
    return next(sample.value for sample in samples if sample.name == f"listing_tagger_{name}")


def training_process():
    [child] = wait_until(multiprocessing.active_children)
    return psutil.Process(child.pid)


def create_labels_topic(kafka, partitions=1, **changes):
    config = KEEP_EVERYTHING | changes
    admin = connect(kafka)
    admin.create_topics([NewTopic(kafka.labels_topic, partitions, 1, config=config)])
    wait_until(lambda: kafka.labels_topic in admin.list_topics(timeout=5).topics)


def test_a_running_consumer_starts_to_emit_a_category_learned_on_schedule(kafka, store):
    first, numbers = store.require_live(), itertools.count()
    titles = itertools.cycle(row.title for row in TOYS)

    def stream_until(version):
        def arrived():
            produce(kafka, [listing(next(numbers), next(titles)) for _ in range(50)])
            time.sleep(0.2)
            tagged = events(read_committed(kafka, kafka.category_topic))
            return any(event["model_version"] == version() for event in tagged)

        wait_until(arrived)

    with in_background(Service(kafka, store.location).run):
        stream_until(lambda: first)
        publish(kafka, kafka.labels_topic, TOYS)
        with retraining(kafka, store, retrain_every=timedelta(seconds=1)):
            stream_until(lambda: store.require_live() != first and store.require_live())
        sent = next(numbers)
        categories = events(await_records(kafka, kafka.category_topic, sent))
    qualities = events(read_committed(kafka, kafka.quality_topic))

    promotion = decision(kafka, 1)
    assert (promotion["outcome"], promotion["triggers"]) == ("promoted", {"schedule": 1})
    for emitted in (categories, qualities):
        assert sorted(int(event["id"]) for event in emitted) == list(range(sent))
    toys = Counter((e["model_version"] == first, e["path"][:1] == ["Toys"]) for e in categories)
    assert toys[True, True] == 0
    assert toys[False, True] > 5 * toys[False, False]


@pytest.mark.slow
def test_a_shuffled_flood_is_set_aside_and_good_labels_then_go_live(kafka, store):
    first, good = store.require_live(), good_labels(100)
    publish(kafka, kafka.labels_topic, shuffled_labels(500))
    with retraining(kafka, store, retrain_after_labels=100):
        refusal = decision(kafka, 1)
        assert (refusal["outcome"], refusal["triggers"]) == ("refused", {"labels": 1})
        assert any(c["candidate"] > c["reference"] + c["tolerance"] for c in refusal["comparisons"])
        assert (store.require_live(), size(store.state().labels_set_aside)) == (first, 500)

        publish(kafka, kafka.labels_topic, good)
        promotion = decision(kafka, 2)
        assert promotion["outcome"] == "promoted"
        assert store.load_rows(store.require_live()) == CATALOGUE + good

    store.rollback()
    with retraining(kafka, store, retrain_every=timedelta(seconds=1)):
        assert decision(kafka, 3)["outcome"] == "unchanged"
    assert store.require_live() == first

    store.change(lambda state: state.releasing(promotion["candidate_version"]))
    with retraining(kafka, store, retrain_after_labels=100):
        wait_until(lambda: store.require_live() != first)
    assert store.load_rows(store.require_live()) == CATALOGUE + good


def test_triggers_that_pile_up_get_one_answer_and_bad_labels_are_dead_letters(kafka, store):
    bad = [
        {"value": b"not JSON"},
        {"key": b"1", "value": b'{"id": 1, "title": "Mouse", "catgory": "Computers"}'},
        {"key": b"2", "value": b'{"id": 2, "title": "Mouse", "clarity": 7}'},
    ]
    produce(kafka, bad, kafka.labels_topic, transactional=True)
    produce(kafka, [{"value": b"now, please"}, {"value": b'{"reason": "x"}'}], kafka.retrain_topic)
    trigger(kafka)
    with retraining(kafka, store):
        answer = decision(kafka, 1)
        await_records(kafka, kafka.dead_letter_topic, 3)
    with retraining(kafka, store):
        trigger(kafka)
        assert decision(kafka, 2)["triggers"] == {"manual": 1}

    assert answer["outcome"] == "unchanged"
    assert answer["triggers"] == {"other": 1, "x": 1, "manual": 1}
    letters = read_committed(kafka, kafka.dead_letter_topic)
    assert [letter.value for letter in letters] == [record["value"] for record in bad]
    assert len(store.manifests()) == 1


@pytest.mark.slow
def test_nothing_is_answered_twice_or_missed_when_the_group_or_the_triggers_are_lost(
    kafka, store, monkeypatch
):
    monkeypatch.setattr(retrainer, "REJOIN_SECONDS", 0.2)
    monkeypatch.setattr(retrainer.Retrainer, "_has_nothing_to_learn", lambda *_: True)
    produce(kafka, [{"value": b"first"}], kafka.labels_topic)
    trigger(kafka)
    with retraining(kafka, store):
        decision(kafka, 1)
        await_records(kafka, kafka.dead_letter_topic, 1)
    forget_group(kafka, f"{kafka.group}.retrainer")
    produce(kafka, [{"value": b"second"}], kafka.labels_topic)
    produce(kafka, [{"value": b"any record"}], kafka.retrain_topic)

    with retraining(kafka, store):
        assert decision(kafka, 2)["triggers"] == {"other": 1}
        letters = await_records(kafka, kafka.dead_letter_topic, 2)
        assert [letter.value for letter in letters] == [b"first", b"second"]

        delete_topic(kafka, kafka.retrain_topic)
        create_topic(kafka, kafka.retrain_topic, 1)
        produce(kafka, [{"value": b"any record"}] * 5, kafka.retrain_topic, transactional=True)
        assert decision(kafka, 3)["triggers"] == {"other": 5}


def test_the_retrainer_is_unready_while_a_topic_is_missing(kafka, store):
    with retraining(kafka, store) as metrics:
        wait_until(lambda: not metrics.why_unready())
        delete_topic(kafka, kafka.models_topic)
        wait_until(lambda: kafka.models_topic in str(metrics.why_unready()))
        create_topic(kafka, kafka.models_topic, 1)
        wait_until(lambda: not metrics.why_unready())


def test_a_bad_label_past_the_producers_limit_is_cut_short_and_holds_nothing_up(kafka, store):
    produce(kafka, [{"value": b"not JSON " * 5_000}], kafka.labels_topic)
    with retraining(replace(kafka, kafka_option=("producer.message.max.bytes=20000",)), store):
        [letter] = await_records(kafka, kafka.dead_letter_topic, 1)
        trigger(kafka)
        assert decision(kafka, 1)["outcome"] == "unchanged"

    assert letter.value.startswith(b"not JSON ")
    assert len(letter.value) < 20_000


def test_audit_labels_measure_the_live_version(kafka, store):
    audits = [msgspec.structs.replace(row, audit=True) for row in (*CATALOGUE[:30], *TOYS[:10])]
    publish(kafka, kafka.labels_topic, TOYS[10:30] + audits)
    with retraining(kafka, store) as metrics:
        wait_until(lambda: reading(metrics, "new_labels") == 60)
        assert reading(metrics, "audit_labels") == 40
        assert 0.6 < reading(metrics, "audit_accuracy_ratio") <= 0.75


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's files")
@pytest.mark.slow
def test_a_trigger_outlives_every_failure_and_promotes_once(kafka, store, monkeypatch):
    monkeypatch.setattr(retrainer, "FIRST_RETRY_SECONDS", 1)
    monkeypatch.setattr(retrainer, "REJOIN_SECONDS", 0)
    first, commit, faults = store.require_live(), Inbox.commit, [KafkaError(KafkaError._FENCED)]

    def fail_after_the_promotion(inbox, *arguments, **options):
        if faults and store.require_live() != first:
            raise KafkaException(faults.pop())
        commit(inbox, *arguments, **options)

    monkeypatch.setattr(Inbox, "commit", fail_after_the_promotion)
    publish(kafka, kafka.labels_topic, TOYS)
    trigger(kafka)
    with retraining(kafka, store):
        training_process().kill()
        assert "process died" in decision(kafka, 1)["reason"]
        # To the writer, a limit on the size of files is a full disk.
        training_process().rlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        assert "File too large" in decision(kafka, 2)["reason"]
        assert store.require_live() == first
        promotion = decision(kafka, 3)

    assert not faults
    assert outcomes(kafka) == ["failed", "failed", "promoted"]
    assert store.storage.names("versions") == [first, promotion["candidate_version"]]
    assert store.require_live() == promotion["candidate_version"]


@pytest.mark.slow
def test_a_long_training_keeps_its_place_and_yields_to_a_change_made_meanwhile(
    kafka, store, without_toys
):
    limits = ("consumer.max.poll.interval.ms=6000", "consumer.session.timeout.ms=6000")
    publish(kafka, kafka.labels_topic, TOYS)
    trigger(kafka)
    with retraining(replace(kafka, kafka_option=limits), store):
        training = training_process()
        training.suspend()
        time.sleep(7)
        training.resume()
        by_hand = store.save(without_toys)
        store.promote(by_hand)
        assert decision(kafka, 1)["outcome"] == "superseded"
    assert (store.require_live(), store.state().set_aside) == (by_hand, [])


@pytest.mark.slow
def test_a_retrainer_killed_in_training_leaves_no_process_and_its_successor_backs_off(kafka, store):
    first = store.require_live()
    publish(kafka, kafka.labels_topic, TOYS)
    trigger(kafka)
    arguments = "retrainer", "--models", store.location, "--retrain-every", "6h", *cli_args(kafka)
    store.change(lambda state: msgspec.structs.replace(state, failures=2))
    with command(*arguments, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if "Training on" in line)
        children = psutil.Process(process.pid).children()
    wait_until(lambda: not any(map(is_alive, children)))
    assert [manifest.version for manifest in store.manifests()] == [first]

    with command(*arguments, stderr=subprocess.PIPE) as process:
        failure = decision(kafka, 1)
        assert (failure["outcome"], store.state().failures) == ("failed", 3)
        assert "run out of memory" in failure["reason"]
        assert "again in 240 s" in next(line for line in process.stderr if "Failed" in line)
        trigger(kafka)
        promotion = decision(kafka, 2)
        assert (promotion["outcome"], promotion["triggers"]) == ("promoted", {"manual": 2})
        process.terminate()
        assert process.wait(60) == 0
    assert (store.state().failures, store.state().training_since) == (0, None)


def test_a_retrainer_stopped_in_training_has_not_failed(kafka, store):
    publish(kafka, kafka.labels_topic, TOYS)
    trigger(kafka)
    with retraining(kafka, store):
        training_process()
        assert store.state().training_since
    assert (store.state().failures, store.state().training_since) == (0, None)


@pytest.mark.slow
def test_a_labels_topic_that_is_made_again_is_read_from_its_start(kafka, store):
    good, later = good_labels(50), good_labels(30, seed=6)
    publish(kafka, kafka.labels_topic, good + shuffled_labels(100))
    with retraining(kafka, store) as metrics:
        trigger(kafka)
        assert decision(kafka, 1)["set_aside_labels"]
        learned = live_rows(store)

        admin = connect(kafka)
        admin.delete_topics([kafka.labels_topic])[kafka.labels_topic].result()
        wait_until(lambda: kafka.labels_topic not in admin.list_topics(timeout=5).topics)
        produce(kafka, [{"value": b"not JSON"}], kafka.labels_topic)
        publish(kafka, kafka.labels_topic, [*later, msgspec.structs.replace(TOYS[0], audit=True)])
        wait_until(lambda: reading(metrics, "audit_labels") == 1)
        trigger(kafka)
        assert decision(kafka, 2)["outcome"] == "promoted"
        wait_until(lambda: reading(metrics, "waiting_categories") == 1)

    assert live_rows(store)[:-1] == learned + later
    assert store.state().set_aside == []
    assert len(read_committed(kafka, kafka.dead_letter_topic)) == 1


def start(kafka, store, **options):
    live, metrics = LiveModel(store.location), RetrainerMetrics([])
    retrainer.Retrainer(kafka, live, Schedule(), metrics, threading.Event(), **options)


@pytest.fixture
def other_store(without_toys, tmp_path):
    store = ModelStore(tmp_path / "other")
    store.promote(store.save(without_toys))
    return store


def test_a_second_shops_retrainer_is_refused_unless_it_takes_over(kafka, store, other_store):
    start(kafka, store)
    only_labels_shared = replace(fresh_settings(kafka), labels_topic=kafka.labels_topic)
    for settings in (kafka, only_labels_shared):
        with pytest.raises(UserError, match=r"serve another model store.*--topic-prefix"):
            start(settings, other_store)
    start(kafka, store)

    start(kafka, other_store, take_over=True)
    start(kafka, other_store)


@pytest.mark.parametrize(
    ("topic", "field"), [("category_topic", "model_version"), ("models_topic", "live_version")]
)
def test_events_show_whose_topics_they_are_even_when_their_version_is_pruned(
    kafka, store, other_store, without_toys, topic, field
):
    old = store.require_live()
    store.promote(store.save(without_toys))
    store.storage.remove(f"versions/{old}", "manifest.json")
    produce(kafka, [{"value": msgspec.json.encode({field: old})}], getattr(kafka, topic), True)
    with pytest.raises(UserError, match=f"{getattr(kafka, topic)} names version '{old}'"):
        start(kafka, other_store)
    start(kafka, store)


@pytest.mark.parametrize(
    "setting", ["cleanup.policy=compact", "retention.ms=604800000", "retention.bytes=1000000"]
)
def test_a_labels_topic_that_would_lose_labels_is_refused(kafka, setting):
    create_labels_topic(kafka, **dict([setting.split("=")]))
    with pytest.raises(UserError, match=f"would lose labels, since it has {setting}.*--add-config"):
        LabelLog(kafka)


def test_labels_in_several_partitions_are_read_in_order_of_time(kafka):
    create_labels_topic(kafka, partitions=2)
    now = int(time.time() * 1_000)
    value = b'{"id": 1, "title": "Mouse", "category": "%d"}'
    records = [
        {"key": b"1", "value": value % age, "partition": age % 2, "timestamp_ms": now - age}
        for age in (4, 3, 2, 1)
    ]
    produce(kafka, [*records, {"key": b"1", "partition": 0}], kafka.labels_topic)
    log = LabelLog(kafka)
    assert (len(log.read_on()), log.read_on()) == (5, [])
    *labels, withdrawal = log.events()
    assert [event.label.category for event in labels] == [("4",), ("3",), ("2",), ("1",)]
    assert (withdrawal.id, withdrawal.label) == ("1", None)
