import pytest

from tests.security.secured_kafka import secured_kafka


@pytest.fixture(scope="session")
def secured(tmp_path_factory):
    with secured_kafka(tmp_path_factory.mktemp("certificates")) as kafka:
        yield kafka
