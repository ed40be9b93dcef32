"""A real Prometheus beside two workers, a retrainer and the HTTP API, on Apache Kafka."""

import json
import math
import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace
from urllib.parse import urlencode
from urllib.request import urlopen

import psutil
import pytest
from msgspec.structs import replace as changed

from listing_tagger import Listing
from listing_tagger.catalogues.sample import sample_labels, sample_listings
from listing_tagger.streams.broker import free_ports
from listing_tagger.streams.kafka.publish import publish
from tests.deploy.support import DEPLOY, alert_rules, dashboard_queries, program
from tests.monitoring.support import get, scrape
from tests.support.streams import (
    await_records,
    cli_args,
    command,
    events,
    fresh_settings,
    produce,
    wait_until,
)

FIRING = 'ALERTS{alertstate="firing"}'


@contextmanager
def prometheus(folder, port, targets):
    jobs = [
        {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}
        for job, target in targets.items()
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(DEPLOY / "prometheus/alerts.yml")],
        "scrape_configs": jobs,
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    arguments = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen([*arguments, f"--web.listen-address=127.0.0.1:{port}"], cwd=folder) as it:
        try:
            yield
        finally:
            it.kill()


def await_ok(port, path):
    def answers():
        with suppress(OSError):
            return get(port, path)[0] == 200

    wait_until(answers)


@pytest.fixture
def system(broker, models_dir, tmp_path):
    kafka = fresh_settings(broker)
    # The retrainer reads other triggers, or a swap would clear the drift in mid-test.
    unprompted = replace(kafka, retrain_topic=f"{kafka.group}.unused")
    port, retrainer_port, prometheus_port, api_port, api_metrics_port = free_ports(5)
    targets = {"listing-tagger": port, "listing-tagger-retrainer": retrainer_port}
    targets["listing-tagger-api"] = api_metrics_port
    run = ["run", "--workers=2", "--retrain-on-drift", "--drift-lasting-minutes=0"]

    def start(arguments, settings, port):
        options = [f"--models={models_dir}", f"--metrics-port={port}", *cli_args(settings)]
        process = running.enter_context(command(*arguments, *options))
        running.callback(process.wait, 60)
        running.callback(process.terminate)
        return process

    def query(expression):
        parameters = urlencode({"query": expression.replace("$__rate_interval", "5m")})
        return json.loads(get(prometheus_port, f"/api/v1/query?{parameters}")[1])["data"]["result"]

    with ExitStack() as running:
        running.enter_context(prometheus(tmp_path, prometheus_port, targets))
        supervisor = start(run, kafka, port)
        start(["retrainer"], unprompted, retrainer_port)
        api = f"--models={models_dir}", f"--port={api_port}", f"--metrics-port={api_metrics_port}"
        running.enter_context(command("serve", *api))
        await_ok(api_port, "/readyz")
        await_ok(port, "/readyz")
        await_ok(retrainer_port, "/readyz")
        await_ok(prometheus_port, "/-/ready")
        # A rate needs a sample from before the traffic.
        wait_until(lambda: query("listing_tagger_listings_total"))
        wait_until(lambda: query("listing_tagger_http_listings_total"))
        urlopen(f"http://127.0.0.1:{api_port}/v1/tag", b'{"title": "Mug"}').close()
        yield SimpleNamespace(kafka=kafka, port=port, supervisor=supervisor, query=query)


def test_prometheus_follows_traffic_a_workers_death_and_drift(system):
    kafka, query = system.kafka, system.query

    def stream(listings, total):
        publish(kafka, kafka.listings_topic, listings)
        counted = f"listing_tagger_listings_total == {total} and listing_tagger_lag_records == 0"
        wait_until(lambda: query(counted))

    def has_data(expression):
        series = query(expression)
        return series and all(math.isfinite(float(each["value"][1])) for each in series)

    produce(kafka, [{"key": b"1", "value": b"not JSON"}, {"key": b"2", "value": None}])
    audits = [changed(label, audit=True) for label in sample_labels(30, seed=7)]
    publish(kafka, kafka.labels_topic, audits)
    stream(islice(sample_listings(), 3_000), total=3_000)
    for expression in dashboard_queries():
        wait_until(lambda expression=expression: has_data(expression))
    for name in set(re.findall(r"listing_tagger_\w+", str(alert_rules()))):
        assert query(name), f"an alert reads {name}, which nothing exports"
    assert query("listing_tagger_dead_letters_total{reason='malformed'} == 1")
    assert not query(f"listing_tagger_drift_detected == 1 or {FIRING}")

    children = psutil.Process(system.supervisor.pid).children()
    next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
    wait_until(lambda: scrape(system.port)["worker_exits_total"] == 1)
    await_ok(system.port, "/readyz")

    stream((Listing(id=n, title=f"Гречка ядрица {n} г") for n in range(14_000)), total=17_000)
    firing = wait_until(lambda: query(FIRING))
    assert {alert["metric"]["alertname"] for alert in firing} == {"TaggerDrift"}
    assert events(await_records(kafka, kafka.retrain_topic, 1))[0]["reason"] == "drift"
    assert scrape(system.port)["assigned_partitions"] == kafka.partitions
