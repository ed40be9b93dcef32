"""`run --model-version`, beside a live deployment."""

from dataclasses import replace

import pytest

from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.monitoring.alarm import DriftAlarm
from listing_tagger.streams.monitoring.settings import DriftSettings
from tests.support.streams import (
    await_records,
    cli_args,
    events,
    listing,
    produce,
    read_committed,
)


def shadow_of(kafka):
    names = ("group", "category_topic", "quality_topic")
    return replace(kafka, **{name: f"{getattr(kafka, name)}.shadow" for name in names})


@pytest.mark.slow
def test_a_shadow_serves_its_version_and_leaves_the_live_deployment_alone(
    kafka, worker, models_dir, trained, cli, monkeypatch
):
    store, shadow = ModelStore(models_dir), shadow_of(kafka)
    live, candidate = store.require_live(), store.save(trained)
    monkeypatch.setattr(DriftAlarm, "_trigger_is_due", lambda *_: True)
    drift = DriftSettings(retrain_on_drift=True)
    produce(kafka, [{"value": b"junk"}, *map(listing, range(1_000))])

    with worker(kafka, models_dir) as live_worker:
        await_records(kafka, kafka.category_topic, 1_000)
        with worker(shadow, models_dir, model_version=candidate, drift=drift) as shadow_worker:
            await_records(kafka, shadow.category_topic, 1_000)
            produce(kafka, [listing(1_000)])
            for topic, version in (kafka.category_topic, live), (shadow.category_topic, candidate):
                tagged = events(await_records(kafka, topic, 1_001))
                assert [event["model_version"] for event in tagged] == [version] * 1_001
            assert shadow_worker.metric("drift_detected") > 0
            assert shadow_worker.metric("drift_triggers_total") == 0
            assert shadow_worker.metric("dead_letters_total") == 1

        for clash, remedy in [
            (replace(shadow, group=kafka.group), f"--group {kafka.group}.shadow"),
            (replace(shadow, quality_topic=kafka.quality_topic), "--quality-topic"),
            (replace(kafka, group=f"{kafka.group}.other"), "--category-topic"),
        ]:
            options = ["--models", models_dir, "--model-version", candidate, *cli_args(clash)]
            assert remedy in cli("run", *options, status=1).err
        assert live_worker.metric("aborted_transactions_total") == 0

    assert len(read_committed(kafka, kafka.dead_letter_topic)) == 1
    with worker(shadow, models_dir, model_version=live):
        produce(kafka, [listing(1_001)])
        assert len(await_records(kafka, shadow.category_topic, 1_002)) == 1_002


@pytest.mark.parametrize("version", ["no-such-version", "../elsewhere"])
def test_an_unknown_version_is_named(kafka, sample_store, cli, version):
    options = ["--models", sample_store, "--model-version", version, *cli_args(kafka)]
    assert f"has no version {version}" in cli("run", *options, status=1).err
