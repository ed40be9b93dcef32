import uuid
from dataclasses import replace

from listing_tagger.cli.app import main
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.service import Service
from tests.support.streams import (
    TOPIC_SETTINGS,
    await_records,
    in_background,
    listing,
    produce,
    read_committed,
)


def test_the_prefix_goes_once_before_every_name_that_was_not_given():
    plain, shop = KafkaSettings(), replace(KafkaSettings(topic_prefix="b."), partitions=1)

    for name in ("group", *TOPIC_SETTINGS):
        assert getattr(shop, name) == f"b.{getattr(plain, name)}"
    given = KafkaSettings(topic_prefix="b.", listings_topic="listings.new", group="ours")
    assert (given.listings_topic, given.group) == ("listings.new", "ours")


def test_commands_take_the_prefix_from_a_variable(broker, monkeypatch):
    shop = KafkaSettings(
        bootstrap_servers=broker.bootstrap_servers, topic_prefix=f"{uuid.uuid4().hex}."
    )
    monkeypatch.setenv("LISTING_TAGGER_TOPIC_PREFIX", shop.topic_prefix)

    main(["retrain", "--bootstrap-servers", shop.bootstrap_servers])

    assert len(read_committed(shop, f"{shop.topic_prefix}listings.retrain")) == 1


def test_deployments_that_share_their_input_each_tag_all_of_it(kafka, sample_store):
    live, shadow = (
        KafkaSettings(
            bootstrap_servers=kafka.bootstrap_servers,
            topic_prefix=f"{kafka.group}.{name}.",
            listings_topic=kafka.listings_topic,
            partitions=1,
        )
        for name in ("live", "shadow")
    )
    produce(kafka, [listing(number) for number in range(20)])

    with (
        in_background(Service(live, sample_store).run),
        in_background(Service(shadow, sample_store).run),
    ):
        for deployment in (live, shadow):
            assert len(await_records(deployment, deployment.category_topic, 20)) == 20
