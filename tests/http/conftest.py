from contextlib import ExitStack, contextmanager
from functools import partial
from queue import SimpleQueue

import httpx
import pytest

from listing_tagger.web import server
from listing_tagger.web.api.service import ApiService
from listing_tagger.web.settings import ServerSettings
from tests.support.streams import in_background


@contextmanager
def serving(models, settings=None, **options):
    """A client of a real server, which runs in a thread."""
    service = ApiService(
        models and str(models), ServerSettings(port=0, **settings or {}), **options
    )
    addresses = SimpleQueue()
    with (
        pytest.MonkeyPatch.context() as patch,
        in_background(partial(service.run, announce=addresses.put)),
        httpx.Client(base_url=addresses.get(timeout=60), timeout=120, trust_env=False) as client,
    ):
        patch.setattr(server, "_LAME_DUCK_SECONDS", 0)
        client.get("/healthz")
        yield client


@pytest.fixture(scope="module")
def api(sample_store):
    with serving(sample_store, explain=True) as client:
        yield client


@pytest.fixture
def serve():
    with ExitStack() as running:
        yield lambda *given, **options: running.enter_context(serving(*given, **options))
