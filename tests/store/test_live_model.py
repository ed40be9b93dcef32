import gc
import weakref
from pathlib import Path

import psutil
import pytest

from listing_tagger.serving import live_model
from listing_tagger.serving.live_model import LiveModel
from tests.store.support import flip_last_bit, overwrite, publish_version
from tests.support.streams import wait_until


def following(store):
    live = LiveModel(store.location)
    live.store.storage.poll_seconds = 0.02
    return live


def test_a_promotion_and_a_rollback_are_followed(store, trained):
    first = publish_version(store, trained)
    with following(store) as live:
        second = publish_version(store, trained)
        wait_until(lambda: live.tagger.version == second)
        assert live.serving.manifest.version == second
        store.rollback()
        wait_until(lambda: live.tagger.version == first)


def test_a_damaged_version_is_refused_until_it_is_repaired(folder, trained, caplog, monkeypatch):
    monkeypatch.setattr(live_model, "RETRY_SECONDS", 0.1)
    good = publish_version(folder, trained)
    live = following(folder)
    bad = publish_version(folder, trained)
    overwrite(folder, f"versions/{bad}/model.safetensors", flip_last_bit)
    with live:
        wait_until(lambda: "does not match its checksum" in caplog.text)
        assert live.failures
        assert live.tagger.tag(trained.rows[:1])[0].category.model_version == good
        overwrite(folder, f"versions/{bad}/model.safetensors", flip_last_bit)
        wait_until(lambda: live.tagger.version == bad)


def test_the_version_in_hand_serves_while_the_store_is_away(folder, trained, caplog, tmp_path):
    first = publish_version(folder, trained)
    with following(folder) as live:
        away = Path(folder.location).rename(tmp_path / "away")
        wait_until(lambda: f"Still serving version {first}" in caplog.text)
        assert live.tagger.tag(trained.rows[:1])[0].category.path
        away.rename(folder.location)
        second = publish_version(folder, trained)
        wait_until(lambda: live.tagger.version == second)


@pytest.fixture
def no_cycle_collection():
    """A worker may go a long time between full collections."""
    gc.disable()
    yield
    gc.enable()


def test_memory_is_flat_over_twenty_swaps(folder, trained, no_cycle_collection):
    versions = [publish_version(folder, trained) for _ in range(2)]
    size = Path(folder.location, "versions", versions[0], "model.safetensors").stat().st_size
    taggers, memory = [], []
    with following(folder) as live:
        for version in versions * 12:
            folder.promote(version)
            wait_until(lambda version=version: live.tagger.version == version)
            live.tagger.tag(trained.rows[:500])
            taggers.append(weakref.ref(live.tagger))
            memory.append(psutil.Process().memory_info().rss)
        mapped = [m.path for m in psutil.Process().memory_maps(False) if folder.location in m.path]

        assert sum(tagger() is not None for tagger in taggers) == 1
        assert sum(path.endswith("model.safetensors") for path in mapped) == 1
        assert memory[-1] - memory[-21] < 3 * size
