import base64
import os
import time
from urllib.parse import parse_qs, urlparse

import pytest

from listing_tagger.cli.app import main
from listing_tagger.errors import UserError
from listing_tagger.streams.kafka import tokens
from listing_tagger.streams.kafka.client_config import client_config
from listing_tagger.streams.settings import KafkaSettings
from tests.security import token_source
from tests.security.secured_kafka import documented_acls
from tests.support.streams import await_records, command, listing, produce, read_committed

MSK_ADDRESS = "b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098"


@pytest.fixture(autouse=True)
def no_token_is_remembered():
    tokens._named_callback.cache_clear()
    tokens._msk_callback.cache_clear()


@pytest.fixture
def aws(monkeypatch):
    """Made-up credentials, and nowhere else for botocore to look. Signing needs no network."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "BOTO_"))}
    environment |= {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
    }
    monkeypatch.setattr(os, "environ", environment)
    return environment


def msk_config(address):
    """Makes no client, so nothing connects to the address."""
    settings = KafkaSettings(bootstrap_servers=address, sasl_mechanism="AWS_MSK_IAM")
    return client_config(settings, "admin", {})


def callback_config(monkeypatch, source):
    monkeypatch.setattr(token_source, "token", source)
    settings = KafkaSettings(sasl_token_callback="tests.security.token_source:token")
    return client_config(settings, "producer", {})


def test_an_msk_token_is_signed_for_the_clusters_region_and_expires_in_seconds(aws):
    aws["AWS_REGION"] = "us-east-2"

    config = msk_config(MSK_ADDRESS)

    token, expiry = config["oauth_cb"](None)
    signed = parse_qs(urlparse(base64.urlsafe_b64decode(token + "==").decode()).query)
    assert signed["X-Amz-Credential"][0].endswith("/eu-west-1/kafka-cluster/aws4_request")
    assert 0 < expiry - time.time() <= 900
    assert (config["security.protocol"], config["sasl.mechanism"]) == ("sasl_ssl", "OAUTHBEARER")
    assert aws["AWS_ROLE_SESSION_NAME"] == "listing-tagger"


def test_a_missing_region_or_missing_credentials_are_named(aws):
    with pytest.raises(UserError, match="AWS_REGION"):
        msk_config("127.0.0.1:9098")
    del aws["AWS_ACCESS_KEY_ID"], aws["AWS_SECRET_ACCESS_KEY"]
    with pytest.raises(UserError, match="no AWS credentials"):
        msk_config(MSK_ADDRESS)


def test_the_msk_login_hands_the_signers_token_to_kafka(secured, settings, aws, monkeypatch):
    def sign(region):
        token, expiry = token_source.token("retrain")
        return token, int(expiry * 1_000)

    monkeypatch.setattr("aws_msk_iam_sasl_signer.MSKAuthTokenProvider.generate_auth_token", sign)
    aws["AWS_REGION"] = "eu-west-1"
    secured.allow("retrain", documented_acls("retrain", settings))
    login = {"sasl_mechanism": "AWS_MSK_IAM", "sasl_token_callback": None, "kafka_option": None}

    main(["retrain", *secured.options(settings, "OAUTHBEARER", "retrain", **login)])

    assert len(read_committed(settings, settings.retrain_topic)) == 1


def test_a_token_that_kafka_refuses_is_named_and_not_shown(secured, settings, monkeypatch, capfd):
    monkeypatch.setattr(token_source, "token", lambda _: ("s3cret", time.time() + 600))

    with pytest.raises(SystemExit):
        main(["retrain", "--log-level=debug", *secured.options(settings, "OAUTHBEARER", "retrain")])

    message = capfd.readouterr().err
    assert "the token's source" in message and "s3cret" not in message


@pytest.mark.parametrize(
    ("returned", "complaint"),
    [("s3cret", "as a pair"), (("s3cret", 900), "since 1970"), (("s3cret", 2e12), "since 1970")],
)
def test_a_callbacks_wrong_answer_is_explained_and_not_shown(monkeypatch, returned, complaint):
    with pytest.raises(UserError, match=complaint) as refusal:
        callback_config(monkeypatch, lambda _: returned)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "login", [{"sasl_token_callback": "no_such_module:token"}, {"sasl_mechanism": "OAUTHBEARER"}]
)
def test_a_missing_callback_is_named(login):
    with pytest.raises(UserError, match="--sasl-token-callback"):
        client_config(KafkaSettings(**login), "admin", {})


def test_a_token_is_shared_renewed_and_kept_while_its_source_fails(monkeypatch):
    now, answers = [0], iter([("first", 100), ("second", 200)])
    monkeypatch.setattr(tokens, "time", type("Clock", (), {"time": lambda: now[0]}))
    callback = callback_config(monkeypatch, lambda _: next(answers))["oauth_cb"]

    def token_at(moment):
        now[0] = moment
        return callback(None)[0]

    assert [token_at(40), token_at(60), token_at(190)] == ["first", "second", "second"]
    with pytest.raises(UserError, match="gave no Kafka token"):
        token_at(201)


@pytest.mark.slow
def test_an_idle_worker_outlives_its_token(secured, settings, sample_store):
    secured.allow("run", documented_acls("run", settings))
    brief = "tests.security.token_source:brief_token"
    options = secured.options(settings, "OAUTHBEARER", "run", sasl_token_callback=brief)

    with command("run", "--models", sample_store, *options):
        produce(settings, [listing(1)])
        await_records(settings, settings.quality_topic, 1)
        time.sleep(6)  # Every token that the worker has used so far has now expired.
        produce(settings, [listing(2)])
        assert len(await_records(settings, settings.quality_topic, 2)) == 2
