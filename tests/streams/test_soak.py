"""The short form of benchmarks/soak."""

import pytest

from benchmarks.soak.audit import Sightings
from benchmarks.soak.faults import QUIET_FAULTS, SHORT_EXPIRIES, Fleet
from benchmarks.soak.scenario import is_exact, soak
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.broker import LocalKafka
from tests.support.streams import fresh_settings

SHORT_SESSIONS = {"group.min.session.timeout.ms": 1_000, "broker.session.timeout.ms": 3_000}
SHORT_SESSION = ("session.timeout.ms=3000", "heartbeat.interval.ms=300")


@pytest.mark.slow
def test_every_listing_is_seen_once_and_in_order_through_faults(models_dir, trained):
    ModelStore(models_dir).save(trained)
    faults = [
        "kill_worker_mid_batch",
        "swap_model",
        "kill_broker",
        "stop_worker_mid_batch",
        "scale_down",
        "scale_up",
    ]
    with LocalKafka(size=3, properties=SHORT_SESSIONS) as cluster:
        kafka = fresh_settings(cluster, partitions=3, kafka_option=SHORT_SESSION)
        figures = soak(kafka, Fleet(cluster, kafka, models_dir, seed=1), faults, 2, 5_000, seed=1)

    assert is_exact(figures), figures
    assert figures["aborted category events"] > 0
    assert figures["model versions"] == 2


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_listing_is_seen_once_and_in_order_through_a_clusters_life(sample_store):
    with LocalKafka(properties=SHORT_EXPIRIES) as cluster:
        kafka = fresh_settings(cluster, partitions=3)
        fleet = Fleet(cluster, kafka, sample_store, seed=1)
        figures = soak(kafka, fleet, ["grow_input", *QUIET_FAULTS], 2, 5_000, seed=1)

    assert is_exact(figures), figures


@pytest.mark.slow
def test_the_audit_fails_without_transactions(sample_store):
    with LocalKafka(properties=SHORT_SESSIONS) as cluster:
        kafka = fresh_settings(cluster, kafka_option=SHORT_SESSION)
        fleet = Fleet(cluster, kafka, sample_store, seed=1, transactions=False)
        figures = soak(kafka, fleet, ["kill_worker_mid_batch"], 1, 2_000, seed=1)

    assert figures["running reader"]["repeated"] == figures["last reader"]["repeated"] > 0


def test_the_audit_notices_loss_and_disorder():
    sightings = Sightings()
    for number in (b"3", b"1"):
        sightings.add("topic", b"key", [("number", number)])

    faults = sightings.faults({"topic": {b"key": [1, 2, 3]}})

    assert faults == {"missing": 1, "repeated": 0, "out of order": 1}
