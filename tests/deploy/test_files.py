import json
import re

import pytest

from listing_tagger.streams.monitoring.readings import Readings
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from listing_tagger.streams.monitoring.workers import WorkerMetrics
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.web.api.metrics import ApiMetrics
from tests.deploy.support import DEPLOY, ROOT, alert_rules, load, run

ALERTS = {rule["alert"] for rule in alert_rules()}


def test_prometheus_accepts_its_configuration_and_the_alerts_pass_their_tests():
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yml")


@pytest.mark.parametrize("firing", [True, False])
def test_every_alert_is_tested_both_firing_and_quiet(firing):
    tests = load("prometheus/alerts.test.yml")["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if bool(check["exp_alerts"]) == firing} == ALERTS


def test_every_alert_has_a_runbook_entry():
    runbook = (ROOT / "docs/runbook.md").read_text("utf-8")
    assert set(re.findall(r"^### (\w+)$", runbook, re.MULTILINE)) == ALERTS


def test_every_metric_is_documented():
    manual = (ROOT / "docs/monitoring.md").read_text("utf-8")
    families = [*WorkerMetrics(Readings()).collect(), *RetrainerMetrics([]).collect()]
    names = [family.name.removeprefix("listing_tagger_") for family in families]
    assert [name for name in names if f"`{name}" not in manual] == []


def test_every_metric_of_the_http_api_is_documented():
    manual = (ROOT / "docs/http.md").read_text("utf-8")
    names = [family.name.removeprefix("listing_tagger_") for family in ApiMetrics(1).collect()]
    assert [name for name in names if f"`{name}" not in manual] == []


def test_compose_is_valid_and_publishes_ports_on_loopback_alone():
    options = "-f", DEPLOY / "compose.yaml", "--profile", "api"
    compose = run("docker-compose", *options, "config", "--format", "json")
    services = json.loads(compose)["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


def test_the_kubernetes_manifests_are_valid():
    report = run("kubernetes-validate", "--strict", *(DEPLOY / "kubernetes").rglob("*.yaml"))
    assert report.count("passed for resource") == 5


def test_scaling_follows_the_workers_group_and_topic():
    scaling = load("kubernetes/scaling.yaml")["spec"]
    lag = scaling["triggers"][0]["metadata"]
    assert scaling["scaleTargetRef"]["name"] == load("kubernetes/worker.yaml")["metadata"]["name"]
    assert lag["consumerGroup"] == KafkaSettings().group
    assert lag["topic"] == KafkaSettings().listings_topic
    assert lag["bootstrapServersFromEnv"] in load("kubernetes/settings.yaml")["data"]


def test_the_brokers_have_a_name_that_keda_can_resolve_from_its_own_namespace():
    servers = load("kubernetes/settings.yaml")["data"]["LISTING_TAGGER_BOOTSTRAP_SERVERS"]
    assert re.fullmatch(r"\w+\.\w+\.svc\.cluster\.local:\d+", servers)
