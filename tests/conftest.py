import logging
import shutil
from pathlib import Path

import pytest

pytest_plugins = ["tests.support.browser", "tests.support.kafka"]


@pytest.fixture(scope="session")
def sample_labels():
    from listing_tagger.catalogues.sample import sample_labels

    return sample_labels()


@pytest.fixture(scope="session")
def sample_store(sample_labels, tmp_path_factory, worker_id):
    """A store whose live version is trained on the sample catalogue. Tests must not change it."""
    from filelock import FileLock

    from listing_tagger.lifecycle.store import ModelStore

    # xdist's workers have sibling folders, so the first to get here trains for all of them.
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "sample-store"
    with FileLock(folder.with_suffix(".lock")):
        store = ModelStore(folder)
        if not folder.exists():
            from listing_tagger.lifecycle.recipe import load_recipe
            from listing_tagger.lifecycle.training import train

            store.promote(store.save(train(sample_labels, load_recipe("fast"))))
    return folder


@pytest.fixture(scope="session")
def trained(sample_store):
    from listing_tagger.lifecycle.recipe import load_recipe
    from listing_tagger.lifecycle.store import ModelStore
    from listing_tagger.lifecycle.training import Trained

    store = ModelStore(sample_store)
    version = store.require_live()
    return Trained(
        model=store.load_model(version),
        recipe=load_recipe("fast"),
        label_rules=store.load_label_rules(version),
        rows=store.load_rows(version),
        held_out=store.load_held_out(version),
        scores=store.manifest(version).scores,
    )


@pytest.fixture(scope="session")
def tagger(sample_store):
    from listing_tagger import Tagger

    return Tagger.load(sample_store)


@pytest.fixture
def models_dir(sample_store, tmp_path):
    """A copy of the sample store that a test may change."""
    return shutil.copytree(sample_store, tmp_path / "models")


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real catalogues are not in {folder}")
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit status."""
    from listing_tagger.cli.app import main

    def run(*arguments, status=0):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            exited = 0
        except SystemExit as stop:
            exited = stop.code
        output = capsys.readouterr()
        assert exited == status, output.err
        return output

    root, own = logging.getLogger(), logging.getLogger("listing_tagger")
    before = root.handlers, root.level, own.level
    root.handlers = []
    yield run
    root.handlers = before[0]
    root.setLevel(before[1])
    own.setLevel(before[2])
