import multiprocessing
import os
import signal
import time
from datetime import UTC, datetime

import psutil
import pytest

from listing_tagger import UserError
from listing_tagger.lifecycle.drift import reference_of
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import Readings, StageSeconds
from listing_tagger.streams.monitoring.server import serve_metrics
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.streams.monitoring.workers import WorkerMetrics
from tests.monitoring.support import get, scrape, traffic

TRAINED_AT = datetime(2026, 1, 1, tzinfo=UTC)
STAGES = StageSeconds(decode=0.002, tag=0.02, produce=0.003, commit=0.2)


@pytest.fixture
def readings():
    return Readings(workers=2)


@pytest.fixture
def port(readings):
    with serve_metrics(WorkerMetrics(readings), MetricsSettings(metrics_port=0)) as port:
        yield port


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock forward."""

    def wait(seconds):
        monkeypatch.setattr(time, "monotonic", lambda clock=time.monotonic: clock() + seconds)

    return wait


def serve(monitor, version):
    monitor.serving(version, TRAINED_AT, reference_of(traffic(2_000), []))


def started(readings, worker, partitions=3):
    monitor = Monitor(readings, worker)
    serve(monitor, "v1")
    monitor.assigned(partitions)
    return monitor


def commit(monitor, count, **signals):
    monitor.committed(traffic(count, **signals), [-1] * count, STAGES)


def commit_then_die(readings):
    monitor = started(readings, 1)
    monitor.lag(70)
    commit(monitor, 30)
    os.kill(os.getpid(), signal.SIGKILL)


def statuses(port):
    return get(port, "/healthz")[0], get(port, "/readyz")[0]


def test_a_batch_is_counted_in_every_metric(readings, port):
    now = int(time.time() * 1000)
    timestamps = [now - 100_000, now - 1_000_000, now + 1_000_000, -1, -1, -1]
    predictions = traffic(3, confidence=[0.1, 0.2, 0.9])
    started(readings, 0).committed(predictions, timestamps, STAGES, ["malformed", "<b>"], 1)
    expected = {
        "listings_total": 3,
        "reviews_total": 2,
        "tombstones_total": 1,
        "dead_letters_total malformed": 1,
        "dead_letters_total other": 1,
        "dead_letters_total too_large": 0,
        "batch_records_sum": 6,
        "batch_records_bucket 4.0": 0,
        "batch_records_bucket 16.0": 1,
        "latency_seconds_bucket 0.005": 1,
        "latency_seconds_bucket 60.0": 1,
        "latency_seconds_bucket 300.0": 2,
        "latency_seconds_count": 3,
        "stage_seconds_sum tag": 0.02,
        "stage_seconds_bucket 0.1 commit": 0,
        "stage_seconds_bucket 0.25 commit": 1,
        "model_trained_timestamp_seconds v1": TRAINED_AT.timestamp(),
    }
    metrics = scrape(port)
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["latency_seconds_sum"] == pytest.approx(1_100, abs=99)


def test_a_killed_workers_counts_stay_and_its_state_goes(readings, port):
    survivor = started(readings, 0)
    survivor.lag(5)
    commit(survivor, 10)
    process = multiprocessing.get_context("spawn").Process(target=commit_then_die, args=[readings])
    process.start()
    process.join()
    assert scrape(port).items() >= {"listings_total": 40, "lag_records": 75}.items()

    readings.worker_exited(1)
    assert scrape(port).items() >= {"listings_total": 40, "lag_records": 5}.items()
    assert statuses(port) == (200, 503)

    commit(started(readings, 1), 2)
    assert scrape(port).items() >= {"listings_total": 42, "worker_exits_total": 1}.items()
    assert statuses(port) == (200, 200)


def test_a_swap_leaves_no_series_of_the_old_version(readings, port):
    first, second = started(readings, 0), started(readings, 1)
    commit(first, 1_000, title_length=300)
    assert scrape(port).items() >= {"drift_detected title_length 0": 1}.items()
    serve(first, "v2")
    assert scrape(port).keys() >= {"model_info v1", "model_info v2"}
    serve(second, "v2")
    assert not [name for name in scrape(port) if "v1" in name or "drift_detected" in name]


def test_a_worker_that_loses_its_partitions_stops_reporting_drift(readings, port):
    monitor = started(readings, 0)
    commit(monitor, 1_000, confidence=0.25)
    assert scrape(port)["estimated_accuracy_ratio 0"] == 0.25
    monitor.assigned(0)
    assert "estimated_accuracy_ratio 0" not in scrape(port)


def test_idle_and_spare_workers_stay_healthy(readings, port, wait):
    assert statuses(port) == (200, 503)
    monitors = started(readings, 0), started(readings, 1, partitions=0)
    wait(1_000)
    for monitor in monitors:
        monitor.idle()
    assert statuses(port) == (200, 200)


def test_polling_in_vain_while_records_wait_is_not_progress(readings, port, wait):
    stuck, spare = started(readings, 0), started(readings, 1, partitions=0)
    stuck.lag(10)
    for seconds, expected in ((100, (200, 503)), (300, (503, 503))):
        wait(seconds)
        stuck.idle()
        spare.idle()
        assert statuses(port) == expected
    assert "worker 0 has made no progress" in get(port, "/healthz")[1]
    commit(stuck, 10)
    assert statuses(port) == (200, 200)


def test_waiting_for_other_workers_partitions_is_no_stall(readings, port, wait):
    monitors = started(readings, 0), started(readings, 1)
    wait(1_000)
    for monitor in monitors:
        monitor.lag(10)
        monitor.idle(held_back=10)
    assert statuses(port) == (200, 200)


def test_a_broker_outage_makes_workers_unready_but_asks_for_no_restart(readings, port, wait):
    wait(1_000)
    monitors = started(readings, 0), started(readings, 1)
    for monitor in monitors:
        monitor.lag(10)
        monitor.connected(False)
        monitor.idle()
    assert statuses(port) == (200, 503)
    assert "cannot reach Kafka" in get(port, "/readyz")[1]


@pytest.mark.parametrize("host", [{}, {"metrics_host": ""}])
def test_the_port_binds_to_loopback_unless_told_otherwise(readings, host):
    with serve_metrics(WorkerMetrics(readings), MetricsSettings(metrics_port=0, **host)) as port:
        sockets = psutil.Process().net_connections()
        assert [each.laddr.ip for each in sockets if each.laddr.port == port] == ["127.0.0.1"]


def test_a_port_in_use_is_explained(readings, port):
    with (
        pytest.raises(UserError, match=f"port {port}.*--metrics-port"),
        serve_metrics(WorkerMetrics(readings), MetricsSettings(metrics_port=port)),
    ):
        pass
