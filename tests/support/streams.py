"""Drives the service from outside, with kafka-python as an independent client."""

import json
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import fields, replace

from confluent_kafka.admin import NewPartitions, NewTopic
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.topics import describe_topics, ensure_topics
from listing_tagger.streams.settings import KafkaSettings

TOPIC_SETTINGS = [field.name for field in fields(KafkaSettings) if field.name.endswith("_topic")]


def fresh_settings(broker, **changes):
    """Topics and a group that no other test uses."""
    name = uuid.uuid4().hex[:8]
    topics = {setting: f"{name}.{setting.removesuffix('_topic')}" for setting in TOPIC_SETTINGS}
    settings = KafkaSettings(
        bootstrap_servers=broker.bootstrap_servers, group=name, partitions=2, **topics
    )
    return replace(settings, **changes)


def cli_args(settings):
    names = ["bootstrap_servers", "group", "partitions", *TOPIC_SETTINGS]
    options = [f"--{name.replace('_', '-')}={getattr(settings, name)}" for name in names]
    return options + [f"--kafka-option={option}" for option in settings.kafka_option]


def wait_until(condition, seconds=180, pause=0.05):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not true after {seconds} s: {condition}"
        time.sleep(pause)
    return result


def delete_topic(settings, topic):
    admin = connect(settings)
    admin.delete_topics([topic])[topic].result()
    wait_until(lambda: not describe_topics(admin, topic))


def create_topic(settings, topic, partitions):
    admin = connect(settings)
    admin.create_topics([NewTopic(topic, partitions)])[topic].result()
    wait_until(lambda: describe_topics(admin, topic))


def grow_topic(settings, topic, partitions):
    admin = connect(settings)
    admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
    wait_until(lambda: describe_topics(admin, topic)[topic].partitions == partitions)


def forget_group(settings, group):
    """Leaves Kafka as it is once a stopped group's offsets have expired."""
    admin = connect(settings)
    wait_until(lambda: not admin.delete_consumer_groups([group])[group].exception())


def transactional_ids(settings):
    """Those of the group that Kafka has not yet expired."""
    servers = settings.bootstrap_servers.split(",")
    with closing(KafkaAdminClient(bootstrap_servers=servers)) as admin:
        listed = [entry for broker in admin.list_transactions().values() for entry in broker]
    return [e.transactional_id for e in listed if e.transactional_id.startswith(settings.group)]


def listing(listing_id, title="Stainless steel kettle 1.7 L", **sending):
    """Arguments for KafkaProducer.send."""
    value = json.dumps({"id": listing_id, "title": title}).encode()
    return {"key": str(listing_id).encode(), "value": value} | sending


def produce(settings, records, topic=None, transactional=False):
    topic = topic or settings.listings_topic
    ensure_topics(settings, topic)
    producer = KafkaProducer(
        bootstrap_servers=settings.bootstrap_servers,
        transactional_id=uuid.uuid4().hex if transactional else None,
        max_request_size=10_000_000,
    )
    with closing(producer):
        if transactional:
            producer.init_transactions()
            producer.begin_transaction()
        sent = [producer.send(topic, **record) for record in records]
        producer.flush()
        if transactional:
            producer.commit_transaction()
        return [future.get() for future in sent]


def read_committed(settings, topic, isolation_level="read_committed", at_least=0):
    """All that the topic holds, in order within each partition."""
    consumer = KafkaConsumer(
        bootstrap_servers=settings.bootstrap_servers.split(","),
        isolation_level=isolation_level,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        fetch_max_wait_ms=50,
        max_poll_records=10_000,
    )
    records = []

    def read_more():
        for batch in consumer.poll(timeout_ms=50).values():
            records.extend(batch)
        return len(records) >= at_least

    with closing(consumer):
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic) or ()]
        if partitions:
            consumer.assign(partitions)
            wait_until(read_more)
            ends = consumer.end_offsets(partitions)
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                read_more()
    return records


def await_records(settings, topic, count):
    """The same, once there are at least `count`."""
    ensure_topics(settings, topic)
    return read_committed(settings, topic, at_least=count)


def events(records):
    return [record.value and json.loads(record.value) for record in records]


def tagged_ids(settings, count):
    """The numeric ids of the category events, sorted, once there are at least `count`."""
    tagged = events(await_records(settings, settings.category_topic, count))
    return sorted(int(event["id"]) for event in tagged)


@contextmanager
def command(*arguments, **options):
    """A listing-tagger process, killed at the end if it is still there."""
    program = [sys.executable, "-m", "listing_tagger", *map(str, arguments)]
    with subprocess.Popen(program, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def in_background(run):
    """Calls `run(stop)` in a thread, and gives its future. At the end, stops and awaits it."""
    stop = threading.Event()
    with ThreadPoolExecutor(max_workers=1) as pool:
        future = pool.submit(run, stop)
        try:
            yield future
        finally:
            stop.set()
            future.result()
