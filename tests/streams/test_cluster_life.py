"""A worker among expiries, and among the changes that operators make to topics."""

from contextlib import closing
from dataclasses import replace

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from listing_tagger import UserError
from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.kafka import failures, transactions
from listing_tagger.streams.kafka.checkpoints import Checkpoints
from listing_tagger.streams.kafka.clients import make_consumer, make_producer
from listing_tagger.streams.kafka.topics import TopicWatch, ensure_topics
from listing_tagger.streams.worker.live import LiveIntake
from listing_tagger.streams.worker.service import Service
from tests.support.proxy import KafkaProxy
from tests.support.streams import (
    await_records,
    create_topic,
    delete_topic,
    forget_group,
    fresh_settings,
    grow_topic,
    in_background,
    listing,
    produce,
    tagged_ids,
    transactional_ids,
    wait_until,
)

DESCRIBE_CONFIGS = 32


def send(kafka, *numbers):
    produce(kafka, map(listing, range(*numbers)))


def commit_by_hand(kafka, offset, metadata=""):
    with closing(make_consumer(kafka, kafka.group)) as tool:
        position = TopicPartition(kafka.listings_topic, 0, offset, metadata)
        tool.commit(offsets=[position], asynchronous=False)


@pytest.mark.slow
def test_a_worker_goes_on_after_its_transactional_id_has_expired(worker):
    expiry = {
        "transactional.id.expiration.ms": 1_000,
        "transaction.remove.expired.transaction.cleanup.interval.ms": 200,
    }
    with LocalKafka(properties=expiry) as cluster:
        kafka = fresh_settings(cluster)
        send(kafka, 10)
        with worker(kafka) as endpoints:
            await_records(kafka, kafka.category_topic, 10)
            wait_until(lambda: not transactional_ids(kafka), pause=0.5)
            send(kafka, 10, 20)
            assert tagged_ids(kafka, 20) == list(range(20))
            assert endpoints.metric("aborted_transactions_total") >= 1


@pytest.mark.slow
def test_an_error_that_new_clients_do_not_mend_ends_the_worker(kafka, sample_store, monkeypatch):
    producers = []

    class Refused:
        def __init__(self, *arguments):
            self._producer = make_producer(*arguments)

        def __getattr__(self, name):
            return getattr(self._producer, name)

        def commit_transaction(self, _):
            producers.append(self)
            raise KafkaException(KafkaError(KafkaError.INVALID_TXN_STATE, "It never works"))

    monkeypatch.setattr(transactions, "make_producer", Refused)
    monkeypatch.setattr(failures, "GIVE_UP_SECONDS", 1.5)
    send(kafka, 10)

    with (
        pytest.raises(UserError, match="It never works"),
        in_background(Service(kafka, sample_store).run) as running,
    ):
        wait_until(running.done)

    assert len(set(producers)) == len(producers) > 1


def test_a_group_that_kafka_forgot_resumes_and_a_new_one_starts_at_the_earliest(kafka, worker):
    send(kafka, 20)
    with worker(kafka):
        await_records(kafka, kafka.category_topic, 20)
    forget_group(kafka, kafka.group)
    send(kafka, 20, 40)

    with worker(kafka):
        assert tagged_ids(kafka, 40) == list(range(40))
    with worker(replace(kafka, group=f"{kafka.group}.new")):
        assert tagged_ids(kafka, 80) == sorted([*range(40)] * 2)


@pytest.mark.slow
def test_a_group_with_no_offsets_and_no_checkpoints_asks_where_to_start(
    broker, worker, sample_store
):
    kafka = fresh_settings(broker, partitions=1)
    send(kafka, 20)
    produce(kafka, map(listing, range(15)), kafka.category_topic)

    with (
        pytest.raises(UserError, match=f"--group {kafka.group} .* --reset-offsets"),
        in_background(Service(kafka, sample_store).run) as running,
    ):
        wait_until(running.done)
    commit_by_hand(kafka, 15)

    with worker(kafka):
        assert tagged_ids(kafka, 20) == list(range(20))


@pytest.mark.parametrize(("same_cluster", "expected"), [(True, {}), (False, {0: 7})])
def test_an_offset_of_another_topic_counts_only_if_it_was_moved_from_another_cluster(
    kafka, same_cluster, expected
):
    ensure_topics(kafka, kafka.listings_topic)
    watch = TopicWatch(kafka, kafka.listings_topic)
    cluster = watch.cluster_id if same_cluster else "elsewhere"
    commit_by_hand(kafka, 7, f'{{"offset": 9, "cluster_id": "{cluster}", "topic_id": "other"}}')

    with closing(make_consumer(kafka, kafka.group)) as observer:
        found = Checkpoints(kafka, kafka.group, watch).load(observer, kafka.listings_topic, [0])

    assert {partition: position.offset for partition, position in found.items()} == expected


def test_an_input_that_is_created_anew_is_read_from_its_start(kafka, worker):
    def replace_input(partitions, *numbers):
        delete_topic(kafka, kafka.listings_topic)
        create_topic(kafka, kafka.listings_topic, partitions)
        send(kafka, *numbers)

    send(kafka, 30)
    with worker(kafka):
        await_records(kafka, kafka.category_topic, 30)
        replace_input(2, 30, 130)
        assert tagged_ids(kafka, 130) == list(range(130))
    replace_input(1, 130, 330)
    with worker(kafka):
        assert tagged_ids(kafka, 330) == list(range(330))


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["listings_topic", "quality_topic"])
def test_a_deleted_topic_is_named_and_waited_for(kafka, worker, caplog, setting):
    topic = getattr(kafka, setting)
    send(kafka, 10)
    with worker(kafka) as endpoints:
        await_records(kafka, kafka.category_topic, 10)
        delete_topic(kafka, topic)
        wait_until(lambda: topic in endpoints.get("/readyz")[1])
        assert endpoints.status("/readyz") == 503
        assert f"The topic {topic} has been deleted" in caplog.text

        create_topic(kafka, topic, 1)
        send(kafka, 10, 20)
        assert tagged_ids(kafka, 20) == list(range(20))
        assert endpoints.status("/readyz") == 200


@pytest.mark.slow
def test_an_added_partition_counts_as_lag_and_is_read_within_seconds(kafka, worker, monkeypatch):
    send(kafka, 10)
    with worker(kafka) as endpoints:
        await_records(kafka, kafka.category_topic, 10)
        with monkeypatch.context() as patch:
            patch.setattr(LiveIntake, "_is_clear", lambda *_: False)
            grow_topic(kafka, kafka.listings_topic, 3)
            produce(kafka, [listing(number, partition=2) for number in range(10, 17)])
            # librdkafka would look for it after five minutes.
            wait_until(lambda: endpoints.metric("lag_records") == 7, 120)
        assert tagged_ids(kafka, 17) == list(range(17))


@pytest.mark.slow
def test_deletions_in_added_partitions_do_not_overtake_a_backlog(kafka, worker):
    send(kafka, 1)
    with worker(kafka):
        await_records(kafka, kafka.category_topic, 1)
    # More than one fetch brings, so that the new partitions could be read in between.
    bulky = listing("bulky")["value"] + b" " * 10_000
    produce(kafka, [listing(-number, value=bulky) for number in range(1, 801)])
    send(kafka, 300)
    grow_topic(kafka, kafka.listings_topic, 4)
    produce(kafka, [listing(number, value=None) for number in range(300)])

    with worker(kafka):
        records = await_records(kafka, kafka.category_topic, 1_401)

    latest = {int(record.key): record.value for record in records}
    assert [number for number in range(300) if latest[number]] == []


@pytest.mark.slow
def test_a_service_that_does_not_answer_describe_configs_is_served(broker, worker):
    with KafkaProxy(broker.bootstrap_servers, hang_up_on=DESCRIBE_CONFIGS) as proxy:
        kafka = fresh_settings(proxy)
        send(kafka, 10)
        with worker(kafka):
            assert tagged_ids(kafka, 10) == list(range(10))
        assert proxy.hang_ups
