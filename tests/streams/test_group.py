"""A worker among rebalances, outages and the oddities of offsets."""

import threading
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.kafka import transactions
from listing_tagger.streams.kafka.clients import connect, make_consumer, make_producer
from listing_tagger.streams.kafka.offsets import committed_offsets, end_offsets
from tests.support.streams import (
    await_records,
    fresh_settings,
    listing,
    produce,
    read_committed,
    tagged_ids,
    wait_until,
)


def committed(kafka):
    with closing(make_consumer(kafka, kafka.group)) as observer:
        return committed_offsets(observer, kafka.listings_topic, range(kafka.partitions))


def test_a_partition_that_ends_in_a_transaction_marker_shows_no_lag(kafka, worker):
    produce(kafka, [listing(number) for number in range(10)], transactional=True)
    wait_until(lambda: sum(end_offsets(kafka, kafka.listings_topic).values()) == 12)

    with worker(kafka) as endpoints:
        wait_until(lambda: sum(committed(kafka).values()) == 12)
        assert endpoints.metric("lag_records") == 0


def test_aborted_input_is_not_tagged(kafka, worker):
    produce(kafka, [listing(1)])
    producer = make_producer(kafka, {"transactional.id": f"{kafka.group}.seller"})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(kafka.listings_topic, listing(2)["value"], b"1")
    producer.flush()
    producer.abort_transaction()
    produce(kafka, [listing(3, key=b"1")])

    with worker(kafka):
        assert tagged_ids(kafka, 2) == [1, 3]


def test_an_offset_that_has_aged_out_resumes_at_the_earliest(broker, worker, caplog):
    kafka = fresh_settings(broker, partitions=1)
    produce(kafka, [listing(0)])
    with worker(kafka):
        await_records(kafka, kafka.category_topic, 1)
    produce(kafka, [listing(number) for number in range(1, 10)])
    admin = connect(kafka)
    for deleted in admin.delete_records([TopicPartition(kafka.listings_topic, 0, 6)]).values():
        deleted.result()

    with worker(kafka) as endpoints:
        assert tagged_ids(kafka, 5) == [0, 6, 7, 8, 9]
        assert endpoints.metric("offset_resets_total") == 1

    assert "is no longer kept. Resuming at the earliest, 6" in caplog.text


def test_a_spare_worker_idles_and_is_healthy(broker, worker):
    kafka = fresh_settings(broker, partitions=1)
    produce(kafka, [listing(0)])

    with worker(kafka) as first, worker(kafka) as second:
        wait_until(lambda: first.status("/readyz") == second.status("/readyz") == 200)
        produce(kafka, [listing(1)])
        assert tagged_ids(kafka, 2) == [0, 1]
        assert {first.metric("assigned_partitions"), second.metric("assigned_partitions")} == {0, 1}
        assert first.status("/healthz") == second.status("/healthz") == 200


class Stalling:
    """A producer that stops once, between writing a batch and committing it."""

    def __init__(self, producer, stalled, released):
        self._producer, self._stalled, self._released = producer, stalled, released
        self._has_events = False

    def __getattr__(self, name):
        return getattr(self._producer, name)

    def produce(self, topic, *arguments, **options):
        self._has_events |= topic.endswith(".category")
        self._producer.produce(topic, *arguments, **options)

    def commit_transaction(self, timeout):
        if self._has_events and not self._stalled.is_set():
            self._producer.flush()
            self._stalled.set()
            self._released.wait(240)
        self._producer.commit_transaction(timeout)


def test_a_rebalance_inside_a_transaction_repeats_nothing(broker, worker, monkeypatch):
    options = ("max.poll.interval.ms=6000", "session.timeout.ms=6000")
    kafka = fresh_settings(broker, kafka_option=options)
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(
        transactions, "make_producer", lambda *a: Stalling(make_producer(*a), stalled, released)
    )
    produce(kafka, [listing(number) for number in range(100)])

    with worker(kafka) as first:
        wait_until(stalled.is_set)
        with worker(kafka):
            await_records(kafka, kafka.category_topic, 100)
            released.set()
            wait_until(lambda: first.metric("aborted_transactions_total"))
        assert first.metric("listings_total") == 0
        produce(kafka, [listing(number) for number in range(100, 200)])
        assert tagged_ids(kafka, 200) == list(range(200))

    assert len(read_committed(kafka, kafka.category_topic, "read_uncommitted")) > 200


def test_a_client_that_ignores_its_timeout_is_replaced(broker, worker, monkeypatch):
    kafka = fresh_settings(broker)
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(transactions, "_STUCK_SECONDS", 6)
    monkeypatch.setattr(
        transactions, "make_producer", lambda *a: Stalling(make_producer(*a), stalled, released)
    )
    produce(kafka, [listing(number) for number in range(100)])

    with worker(kafka) as endpoints:
        await_records(kafka, kafka.category_topic, 100)
        assert endpoints.metric("aborted_transactions_total") >= 1
        released.set()
        produce(kafka, [listing(number) for number in range(100, 200)])
        assert tagged_ids(kafka, 200) == list(range(200))


@pytest.mark.slow
def test_an_idle_worker_resumes_when_the_broker_comes_back(worker):
    with LocalKafka(properties={"broker.session.timeout.ms": 3_000}) as cluster:
        kafka = fresh_settings(cluster)
        produce(kafka, [listing(0)])
        with worker(kafka) as endpoints:
            await_records(kafka, kafka.category_topic, 1)
            cluster.brokers[0].kill()
            wait_until(lambda: endpoints.status("/readyz") == 503)
            assert endpoints.status("/healthz") == 200

            cluster.brokers[0].start()
            wait_until(lambda: endpoints.status("/readyz") == 200)
            produce(kafka, [listing(1)])
            assert tagged_ids(kafka, 2) == [0, 1]
