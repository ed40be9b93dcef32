"""A real Apache Kafka, shared by all the tests of a session."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from listing_tagger.streams.broker import LocalKafka, runtime

OTHER_VERSIONS = Path(__file__).with_name("kafka_versions")


def pytest_configure():
    """LISTING_TAGGER_TEST_KAFKA names another Kafka version for every broker that tests start."""
    if version := os.environ.get("LISTING_TAGGER_TEST_KAFKA"):
        runtime.PINNED_JARS = OTHER_VERSIONS / f"{version}.txt"
        if not runtime.PINNED_JARS.exists():
            known = ", ".join(sorted(file.stem for file in OTHER_VERSIONS.iterdir()))
            raise pytest.UsageError(f"No jars are pinned for Kafka {version}. Choose from {known}.")


@pytest.fixture(scope="session")
def broker():
    """LISTING_TAGGER_TEST_BROKER names a running broker to use, which saves starting one."""
    if address := os.environ.get("LISTING_TAGGER_TEST_BROKER"):
        yield SimpleNamespace(bootstrap_servers=address)
        return
    with LocalKafka() as kafka:
        yield kafka
