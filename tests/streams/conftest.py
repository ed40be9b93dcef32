from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from listing_tagger.streams.broker import free_ports
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.streams.worker.service import Service
from tests.support.streams import fresh_settings, in_background


class Endpoints:
    def __init__(self):
        [self.port] = free_ports(1)

    def metric(self, name):
        """Summed over its labels. None while nothing serves it."""
        try:
            with urlopen(f"http://127.0.0.1:{self.port}/metrics") as response:
                families = text_string_to_metric_families(response.read().decode())
        except OSError:
            return None
        samples = [sample for family in families for sample in family.samples]
        values = [sample.value for sample in samples if sample.name == f"listing_tagger_{name}"]
        return sum(values) if values else None

    def status(self, path):
        return self.get(path)[0]

    def get(self, path):
        try:
            with urlopen(f"http://127.0.0.1:{self.port}{path}") as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""


@pytest.fixture
def kafka(broker):
    return fresh_settings(broker)


@pytest.fixture
def endpoints():
    return Endpoints()


@pytest.fixture
def worker(sample_store):
    """`with worker(kafka) as endpoints` runs one in a thread."""

    @contextmanager
    def start(kafka, models=sample_store, **options):
        endpoints = Endpoints()
        metrics = MetricsSettings(metrics_port=endpoints.port)
        with in_background(Service(kafka, models, metrics=metrics, **options).run):
            yield endpoints

    return start
