import pytest

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.bucket import CACHED_VERSIONS
from tests.store.support import flip_last_bit, overwrite


def cached(store):
    return {path.name for path in (store.storage.cache / "versions").iterdir()}


def test_a_second_worker_uses_the_first_ones_download(bucket, trained):
    version = bucket.save(trained)
    bucket.load_model(version)
    overwrite(bucket, f"versions/{version}/model.safetensors", lambda _: None)
    model = ModelStore(bucket.location).load_model(version)
    assert model.category.taxonomy == trained.model.category.taxonomy


def test_the_cache_keeps_only_the_versions_used_last(bucket, trained):
    versions = [bucket.save(trained) for _ in range(CACHED_VERSIONS + 1)]
    for version in versions:
        bucket.load_drift_reference(version)
    assert cached(bucket) == set(versions[1:])


def test_a_damaged_download_is_not_kept(bucket, trained):
    version = bucket.save(trained)
    file = f"versions/{version}/model.safetensors"
    overwrite(bucket, file, flip_last_bit)
    with pytest.raises(UserError, match="damaged"):
        bucket.load_model(version)
    overwrite(bucket, file, flip_last_bit)
    assert bucket.verify(version).version == version


def test_a_missing_bucket_is_reported_and_not_created(bucket, trained):
    with pytest.raises(UserError, match="bucket does not exist"):
        ModelStore("s3://misspelt/models").save(trained)
    assert not bucket.storage.files.exists("misspelt")
