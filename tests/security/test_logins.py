import json
from functools import partial

import pytest
import trustme
from confluent_kafka import Producer

from listing_tagger.cli.app import main
from listing_tagger.streams.kafka import clients
from tests.security.secured_kafka import (
    DOCUMENTED_ACLS,
    IDEMPOTENT_WRITE,
    PASSWORD,
    RELEASED_ACLS,
    documented_acls,
)
from tests.support.streams import (
    await_records,
    command,
    events,
    fresh_settings,
    produce,
    read_committed,
)


@pytest.fixture
def catalogue(tmp_path):
    file = tmp_path / "catalogue.jsonl"
    file.write_text(json.dumps({"id": "1", "title": "Steel kettle", "category": "Home"}) + "\n")
    return str(file)


def refusal(capfd, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    message = capfd.readouterr().err
    assert ended.value.code == 1
    assert "Traceback" not in message and PASSWORD not in message
    return message


@pytest.mark.parametrize(
    ("login", "table"),
    [
        pytest.param("mutual-tls", DOCUMENTED_ACLS, id="mutual-tls"),
        pytest.param("PLAIN", RELEASED_ACLS, id="PLAIN with the first release's ACLs"),
        pytest.param("SCRAM-SHA-512", DOCUMENTED_ACLS, id="SCRAM"),
        pytest.param("tls", DOCUMENTED_ACLS, id="tls", marks=pytest.mark.slow),
        pytest.param("SCRAM-SHA-256", DOCUMENTED_ACLS, id="SCRAM-256", marks=pytest.mark.slow),
        pytest.param("OAUTHBEARER", DOCUMENTED_ACLS, id="token", marks=pytest.mark.slow),
    ],
)
def test_every_command_works_with_its_documented_acls(
    secured, settings, login, table, models_dir, catalogue, capfd, monkeypatch
):
    def checked_producer(config):
        # This broker does not ask for IdempotentWrite, but those before 2.8 do.
        if (user := config.get("sasl.username")) and "transactional.id" not in config:
            assert IDEMPOTENT_WRITE in documented_acls(user, settings)
        return Producer(config)

    monkeypatch.setattr(clients, "Producer", checked_producer)
    for user in table:
        secured.allow(user, documented_acls(user, settings, table))
    as_user = partial(secured.options, settings, login)
    models = f"--models={models_dir}"
    bad = {"key": b"2", "value": b"not JSON"}
    produce(settings, [bad])
    produce(settings, [bad], settings.labels_topic)

    main(["publish", catalogue, *as_user("publish")])
    main(["retrain", *as_user("retrain")])
    with (
        command("run", models, *as_user("run")),
        command("retrainer", models, "--retrain-every=1s", *as_user("retrainer")),
    ):
        await_records(settings, settings.quality_topic, 1)
        await_records(settings, settings.dead_letter_topic, 2)
        await_records(settings, settings.retrain_topic, 2)
        assert (
            events(await_records(settings, settings.models_topic, 1))[0]["outcome"] == "unchanged"
        )

    main(["dead-letters", "list", *as_user("dead-letters")])
    assert capfd.readouterr().out.count("not JSON") == 2
    main(["replay", models, *as_user("replay")])
    assert len(read_committed(settings, settings.category_topic)) == 2
    main(["dead-letters", "resend", *as_user("dead-letters")])
    assert len(read_committed(settings, settings.listings_topic)) == 3
    main(["dead-letters", "resend", "--labels", *as_user("dead-letters")])
    main(["publish", catalogue, "--labels", *as_user("publish")])
    assert len(read_committed(settings, settings.labels_topic)) == 3


def test_sasl_goes_without_tls_only_when_asked_to(secured, settings, capfd):
    secured.allow("retrain", documented_acls("retrain", settings))
    address = secured.addresses("OPEN_SASL")
    options = secured.options(settings, "PLAIN", "retrain", bootstrap_servers=address, ssl_ca=None)
    assert "--security-protocol" in refusal(capfd, "retrain", *options)
    main(["retrain", *options, "--security-protocol=sasl_plaintext"])
    assert len(read_committed(settings, settings.retrain_topic)) == 1


@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_and_not_shown(secured, settings, login, capfd):
    options = secured.options(settings, login, "retrain", sasl_password=f"{PASSWORD}!")
    assert "refused the login" in refusal(capfd, "retrain", *options)


def test_a_broker_that_no_known_authority_vouches_for_is_refused(
    secured, settings, tmp_path, capfd
):
    trustme.CA().cert_pem.write_to_path(other := tmp_path / "other.pem")
    options = secured.options(settings, "tls", "retrain", ssl_ca=other)
    assert "--ssl-ca" in refusal(capfd, "retrain", *options)


def test_a_certificate_for_another_host_is_refused(secured, settings, capfd):
    address = secured.addresses("TLS").replace("127.0.0.1", "localhost")
    options = secured.options(settings, "tls", "retrain", bootstrap_servers=address)
    assert "certificate verify failed" in refusal(capfd, "retrain", *options)


def test_a_missing_client_certificate_is_named(secured, settings, capfd):
    address = secured.addresses("MUTUAL")
    options = secured.options(settings, "tls", "retrain", bootstrap_servers=address)
    assert "--ssl-certificate" in refusal(capfd, "retrain", *options)


def test_plain_text_on_a_tls_port_is_named(secured, settings, capfd):
    options = secured.options(settings, "tls", "retrain", ssl_ca=None)
    assert "--security-protocol" in refusal(capfd, "retrain", *options)


@pytest.mark.parametrize(
    "lacking",
    [("READ", "TOPIC"), ("WRITE", "TOPIC"), ("READ", "GROUP"), ("WRITE", "TRANSACTIONAL_ID")],
)
def test_a_worker_that_lacks_an_acl_ends_and_says_so(
    secured, settings, lacking, sample_store, catalogue, capfd
):
    acls = documented_acls("run", settings)
    visible = [("DESCRIBE", kind, name) for _, kind, name in acls if kind == "TOPIC"]
    secured.allow("run", visible + [acl for acl in acls if acl[:2] != lacking])
    main(["publish", catalogue, *secured.options(settings, "tls", "anonymous")])
    with command(
        "run", "--models", sample_store, *secured.options(settings, "PLAIN", "run")
    ) as run:
        assert run.wait(90) == 1
    message = capfd.readouterr().err
    assert "ACLs" in message and "Traceback" not in message
    assert not read_committed(settings, settings.category_topic)


def test_a_missing_topic_is_created_only_by_a_user_who_may(secured, capfd):
    settings = fresh_settings(secured)
    secured.allow("retrain", documented_acls("retrain", settings))
    options = secured.options(settings, "PLAIN", "retrain")
    assert "could not be created" in refusal(capfd, "retrain", *options)
    secured.allow("retrain", [("CREATE", "TOPIC", settings.retrain_topic)])
    main(["retrain", *options])
    assert len(read_committed(settings, settings.retrain_topic)) == 1
