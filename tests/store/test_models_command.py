import json

import pytest

from listing_tagger.cli.app import main
from tests.store.support import publish_version


@pytest.fixture
def models(store, capsys):
    def run(*arguments):
        main(["models", *arguments, "--models", store.location])
        return capsys.readouterr().out

    return run


def statuses(listing):
    table = listing.split("\n\n")[0].splitlines()[1:]
    return {line.split()[0]: line.split("  ")[1].strip() for line in table}


def test_versions_are_listed_shown_rolled_back_released_and_promoted(models, store, trained):
    first = publish_version(store, trained)
    second = publish_version(store, trained, labels=1_200, origin=first)
    assert statuses(models("list")) == {first: "earlier", second: "live"}
    shown = json.loads(models("show"))
    assert (shown["version"], shown["lineage"]["parent"]) == (second, first)
    assert json.loads(models("show", first))["scores"] == trained.scores

    assert models("rollback") == f"{first}\n"
    assert statuses(models("list")) == {first: "live", second: "rolled back"}
    assert f"{second}  rolled back  1,200" in models("list")

    models("release", second)
    assert "set aside" not in models("list")
    assert models("promote", second) == f"{second}\n"
    assert store.require_live() == second


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["list"], "no live model"),
        (["rollback"], "no earlier version"),
        (["promote", "v2"], "has no version v2"),
        (["release", "v2"], "No labels are set aside under v2"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(arguments, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["models", *arguments, "--models", str(tmp_path)])
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
