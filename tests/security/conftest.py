import pytest

from listing_tagger.streams.kafka.topics import ensure_topics
from tests.security.secured_kafka import secured_kafka
from tests.support.streams import TOPIC_SETTINGS, fresh_settings


@pytest.fixture(scope="session")
def secured(tmp_path_factory):
    with secured_kafka(tmp_path_factory.mktemp("certificates")) as kafka:
        yield kafka


@pytest.fixture
def settings(secured):
    settings = fresh_settings(secured, partitions=1)
    ensure_topics(settings, *(getattr(settings, name) for name in TOPIC_SETTINGS))
    return settings
