import pytest

from listing_tagger.errors import UserError
from listing_tagger.streams.broker import free_ports
from listing_tagger.streams.kafka.client_config import client_config
from listing_tagger.streams.kafka.clients import connect, make_producer
from listing_tagger.streams.kafka.publish import deliver
from listing_tagger.streams.kafka.topics import ensure_topics, topic_config
from listing_tagger.streams.outputs import prepare_outputs
from listing_tagger.streams.settings import KafkaSettings
from tests.support.streams import fresh_settings


def nowhere(**settings):
    [port] = free_ports(1)
    return KafkaSettings(bootstrap_servers=f"127.0.0.1:{port}", **settings)


def test_options_pass_through_and_win_over_defaults_and_the_file(tmp_path):
    file = tmp_path / "client.properties"
    file.write_bytes(b"\xef\xbb\xbf# ours\r\nclient.rack = a\r\n\r\nlinger.ms=1\r\nacks=-1\r\n")
    options = ("producer.linger.ms=7", "consumer.fetch.min.bytes=9")
    settings = KafkaSettings(kafka_option=options, kafka_options_file=file)

    config = client_config(settings, "producer", {"linger.ms": 50})

    assert (config["client.rack"], config["linger.ms"], config["acks"]) == ("a", "7", "all")
    assert "fetch.min.bytes" not in config
    assert client_config(settings, "consumer", {})["fetch.min.bytes"] == "9"


@pytest.mark.parametrize(
    "option",
    [
        "enable.auto.commit=true",
        "consumer.isolation.level=read_uncommitted",
        "enable.idempotence=false",
        "request.required.acks=1",
        "producer.topic.acks=0",
        "partitioner=random",
        "transactional.id=mine",
        "auto.offset.reset=latest",
        "group.id=other",
    ],
)
def test_options_that_would_break_exactly_once_are_refused(option):
    with pytest.raises(UserError, match="The Kafka option"):
        client_config(KafkaSettings(kafka_option=(option,)), "admin", {})


def test_an_unknown_option_is_named():
    with pytest.raises(UserError, match=r"lingre\.ms"):
        make_producer(nowhere(kafka_option=("lingre.ms=5",)))


@pytest.mark.parametrize("option", ["sasl.password hunter2", "security.protocol=hunter2"])
def test_secrets_stay_out_of_messages(option):
    settings = nowhere(sasl_password="hunter2", kafka_option=(option,))

    with pytest.raises(UserError) as refusal:
        connect(settings)

    assert "hunter2" not in f"{refusal.value} {settings}"


def test_a_password_is_sent_over_tls_unless_told_otherwise():
    settings = KafkaSettings(sasl_username="tagger", sasl_password="secret")
    assert client_config(settings, "admin", {})["security.protocol"] == "sasl_ssl"


def test_an_unreachable_broker_is_named_with_the_remedy():
    settings = nowhere()
    with pytest.raises(UserError, match=f"{settings.bootstrap_servers}.*--bootstrap-servers"):
        connect(settings)


def test_the_labels_topic_is_created_to_keep_everything(kafka):
    admin = ensure_topics(kafka, kafka.labels_topic)
    config = topic_config(admin, kafka.labels_topic)
    assert (config["cleanup.policy"], config["retention.ms"]) == ("delete", "-1")


def test_a_topic_that_cannot_be_created_is_named(kafka):
    with pytest.raises(UserError, match="no spaces allowed"):
        ensure_topics(kafka, "no spaces allowed")


def test_a_worker_may_not_write_to_its_own_input(broker):
    with pytest.raises(UserError, match="different names"):
        prepare_outputs(fresh_settings(broker, listings_topic="same", category_topic="same"))


def test_a_record_that_kafka_refuses_is_reported(kafka):
    ensure_topics(kafka, kafka.listings_topic)
    with pytest.raises(UserError, match="too large"):
        deliver(kafka, [(kafka.listings_topic, b"big", b"x" * 2_000_000, None)])
