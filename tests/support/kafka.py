"""A real Apache Kafka, shared by all the tests of a session."""

import os
from types import SimpleNamespace

import pytest

from listing_tagger.streams.broker import LocalKafka


@pytest.fixture(scope="session")
def broker():
    """LISTING_TAGGER_TEST_BROKER names a running broker to use, which saves starting one."""
    if address := os.environ.get("LISTING_TAGGER_TEST_BROKER"):
        yield SimpleNamespace(bootstrap_servers=address)
        return
    with LocalKafka() as kafka:
        yield kafka
