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


@pytest.fixture
def interfere(bucket, monkeypatch):
    """Has the server answer the next conditional writes with an error, after `first()` has run."""
    from moto.s3.responses import S3Response

    put_object = S3Response.put_object

    def arrange(status, code, first=lambda put: None, times=1):
        errors = [(status, {}, f"<Error><Code>{code}</Code></Error>")] * times

        def answer(response):
            if not (errors and response.headers.get("If-None-Match")):
                return put_object(response)
            first(lambda: put_object(response))
            return errors.pop()

        monkeypatch.setattr(S3Response, "put_object", answer)

    return arrange


CONFLICTS = [(412, "PreconditionFailed"), (409, "ConditionalRequestConflict")]


@pytest.mark.parametrize("conflict", CONFLICTS)
def test_a_write_that_landed_counts_once_whatever_the_answer(bucket, trained, interfere, conflict):
    interfere(*conflict, first=lambda put: put(), times=2)

    bucket.promote(version := bucket.save(trained))

    assert (bucket.state().number, bucket.state().live) == (1, version)


@pytest.mark.parametrize("conflict", CONFLICTS)
def test_the_loser_of_a_race_is_told_so_whatever_the_answer(bucket, interfere, conflict):
    storage = bucket.storage
    storage.files.pipe_file(f"{storage.root}/state/1/marker", b"the winner")
    interfere(*conflict)

    with pytest.raises(FileExistsError), storage.create("state/1", "marker") as draft:
        (draft / "marker").write_bytes(b"the loser")

    assert storage.read("state/1/marker") == b"the winner"


def test_a_conflict_that_nobody_won_is_tried_again(bucket, interfere):
    interfere(409, "ConditionalRequestConflict", times=2)
    assert bucket.change(lambda state: state).number == bucket.state().number == 1


def test_a_forbidden_write_is_not_tried_again(bucket, interfere):
    interfere(403, "AccessDenied")
    with pytest.raises(UserError, match="permissions"):
        bucket.change(lambda state: state)
