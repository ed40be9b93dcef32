import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from listing_tagger import Listing
from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.kafka.clients import make_consumer, make_producer
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.settings import KafkaSettings
from tests.support.streams import (
    await_records,
    events,
    listing,
    produce,
    read_committed,
    wait_until,
)

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def settings():
    """The examples use the default topics, so each test has a broker of its own."""
    with LocalKafka() as kafka:
        settings = KafkaSettings(bootstrap_servers=kafka.bootstrap_servers, partitions=1)
        ensure_topics(
            settings, settings.listings_topic, settings.category_topic, settings.quality_topic
        )
        yield settings


@contextmanager
def example(name, *arguments, **options):
    program = [sys.executable, EXAMPLES / name, *arguments]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def faust_app(settings, sample_store, tmp_path):
    environment = os.environ | {
        "LISTING_TAGGER_BOOTSTRAP_SERVERS": settings.bootstrap_servers,
        "LISTING_TAGGER_MODELS": str(sample_store),
        # How long the group waits for an app that has ended.
        "BROKER_SESSION_TIMEOUT": "6",
    }
    return lambda: example("faust_app.py", "worker", env=environment, cwd=tmp_path)


def test_the_producer_the_faust_app_and_the_reader_work_together(settings, faust_app, tagger):
    produce(settings, [{"value": b"not JSON", "headers": [("trace", b"\xff")]}])
    with example("send_listings.py", settings.bootstrap_servers) as sender:
        assert sender.wait() == 0
    with faust_app(), example("read_tags.py", settings.bootstrap_servers) as reader:
        printed = [json.loads(reader.stdout.readline()) for _ in range(6)]
        [dead] = await_records(settings, settings.dead_letter_topic, 1)

    sent = events(read_committed(settings, settings.listings_topic)[1:3])
    mouse, kettle = tagger.tag(msgspec.convert(sent, list[Listing]))
    assert [(key, tags) for key, topic, tags in printed if topic == settings.category_topic] == [
        ("M-1", list(mouse.category.path)),
        ("K-2", list(kettle.category.path)),
        ("K-2", "withdrawn"),
    ]
    quality = events(read_committed(settings, settings.quality_topic))[0]
    assert quality.pop("source") == {"topic": "listings.new", "partition": 0, "offset": 1}
    assert quality == json.loads(msgspec.json.encode(mouse.quality))
    assert (dead.value, dead.headers[0]) == (b"not JSON", ("trace", b"\xff"))


def test_the_faust_app_skips_nothing_when_a_delivery_fails(settings, faust_app):
    admin = ensure_topics(settings)

    def limit_events_to(size):
        entry = ConfigEntry("max.message.bytes", size, incremental_operation=AlterConfigOpType.SET)
        topic = ConfigResource("topic", settings.quality_topic, incremental_configs=[entry])
        admin.incremental_alter_configs([topic])[topic].result()

    def answered():
        return {record.key for record in read_committed(settings, settings.quality_topic)}

    with faust_app() as app:
        produce(settings, [listing("before")])
        wait_until(answered)
        limit_events_to("100")
        produce(settings, [listing("refused")])
        assert app.wait(120) != 0
    limit_events_to("1000000")
    produce(settings, [listing("after")])
    with faust_app():
        wait_until(lambda: b"after" in answered())
    assert answered() == {b"before", b"refused", b"after"}


@pytest.mark.slow
def test_the_faust_app_reads_any_compression_and_commits_across_gaps(settings, faust_app):
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = make_producer(settings, {"compression.type": codec, "transactional.id": codec})
        producer.init_transactions()
        for transaction in range(25):
            producer.begin_transaction()
            # A long title that repeats itself, since librdkafka compresses only where it gains.
            for number in range(1 + transaction % 3):
                record = listing(f"{codec}-{transaction}-{number}", "Steel kettle " * 15)
                producer.produce(settings.listings_topic, **record)
            producer.commit_transaction()
    sent = list(scan(settings, settings.listings_topic))
    partition = TopicPartition(settings.listings_topic, 0)

    with faust_app() as app, closing(make_consumer(settings, "marketplace")) as observer:
        wait_until(lambda: app.poll() or read_committed(settings, settings.quality_topic))
        assert app.poll() is None
        # At one transaction for each of Faust's commits, this would take over four minutes.
        wait_until(lambda: observer.committed([partition], 30)[0].offset > sent[-1].offset(), 60)

    tagged = read_committed(settings, settings.quality_topic)
    assert [record.key for record in tagged] == [message.key() for message in sent]
