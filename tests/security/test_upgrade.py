"""A deployment that has only the first release's ACLs, and so can keep no checkpoints."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from listing_tagger.streams.kafka.clients import make_consumer, make_producer
from listing_tagger.streams.kafka.records import send
from listing_tagger.streams.kafka.topics import ensure_topics
from tests.security.secured_kafka import RELEASED_ACLS, documented_acls
from tests.support.streams import (
    TOPIC_SETTINGS,
    await_records,
    command,
    events,
    forget_group,
    fresh_settings,
    listing,
    produce,
    tagged_ids,
)

pytestmark = pytest.mark.slow

EARLIER_RELEASE = os.environ.get("LISTING_TAGGER_TEST_RELEASE")


@pytest.fixture
def kafka(secured):
    kafka = fresh_settings(secured)
    topics = [getattr(kafka, name) for name in TOPIC_SETTINGS if name != "checkpoint_topic"]
    ensure_topics(kafka, *topics)
    for user in ("run", "retrainer"):
        secured.allow(user, documented_acls(user, kafka, RELEASED_ACLS))
    return kafka


@pytest.fixture
def start(secured, kafka, tmp_path):
    """Starts a command with the first release's options and store."""
    shutil.unpack_archive(Path(__file__).parents[1] / "releases" / "format-1.zip", tmp_path)

    def start(name, *more, **process):
        options = [o for o in secured.options(kafka, "PLAIN", name) if "--checkpoint" not in o]
        started = command(name, "--models", tmp_path / "models", *options, *more, **process)
        return processes.enter_context(started)

    with ExitStack() as processes:
        yield start


def test_a_worker_takes_over_from_plain_offsets_and_never_starts_afresh_unasked(kafka, start):
    produce(kafka, [listing(number, partition=0) for number in range(30)])
    # As the first release leaves things when it is killed: ten committed, and ten not yet.
    earlier = make_producer(kafka, {"transactional.id": f"{kafka.group}.{kafka.listings_topic}.0"})
    earlier.init_transactions()
    with make_consumer(kafka, kafka.group) as member:
        for end in (10, 20):
            earlier.begin_transaction()
            offsets = [TopicPartition(kafka.listings_topic, *at) for at in [(0, end), (1, 0)]]
            earlier.send_offsets_to_transaction(offsets, member.consumer_group_metadata())
            tagged = map(listing, range(end - 10, end))
            send(earlier, [(kafka.category_topic, e["key"], e["value"], None) for e in tagged])
            earlier.commit_transaction() if end == 10 else earlier.flush()

    worker = start("run")
    assert tagged_ids(kafka, 30) == list(range(30))

    worker.terminate()
    worker.wait()
    forget_group(kafka, kafka.group)
    refused = start("run", stderr=subprocess.PIPE)
    log = refused.communicate(timeout=180)[1]
    assert (refused.returncode, "--reset-offsets" in log, "Traceback" in log) == (1, True, False)
    assert tagged_ids(kafka, 30) == list(range(30))


@pytest.mark.skipif(not EARLIER_RELEASE, reason="LISTING_TAGGER_TEST_RELEASE names no checkout")
@pytest.mark.timeout(900)
def test_a_rolling_upgrade_from_a_release_loses_and_repeats_nothing(kafka, start):
    earlier = {"env": os.environ | {"PYTHONPATH": f"{EARLIER_RELEASE}/src"}}
    sent = 0

    def send_and_check(then=lambda: None):
        nonlocal sent
        produce(kafka, map(listing, range(sent, sent := sent + 3_000)))
        then()
        assert tagged_ids(kafka, sent) == list(range(sent))

    def check_retrainer(number):
        produce(kafka, [{"value": b"junk %d" % number}], kafka.labels_topic)
        produce(kafka, [{"value": b"trigger"}], kafka.retrain_topic)
        assert len(await_records(kafka, kafka.dead_letter_topic, number)) == number
        decisions = events(await_records(kafka, kafka.models_topic, number))
        assert [decision["triggers"] for decision in decisions] == [{"other": 1}] * number

    first, second = start("run", **earlier), start("run", **earlier)
    retrainer = start("retrainer", "--retrain-every=0s", **earlier)
    send_and_check()
    check_retrainer(1)

    start("run")
    send_and_check(then=first.terminate)
    retrainer.terminate()
    retrainer.wait()
    start("retrainer", "--retrain-every=0s")
    check_retrainer(2)
    send_and_check()
    send_and_check(then=second.kill)
    send_and_check()
    assert len(await_records(kafka, kafka.quality_topic, sent)) == sent
