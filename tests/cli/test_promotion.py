"""`train` beside a live version, and staging a version before it goes live."""

import json
import random
import shutil

import msgspec
import pytest
from msgspec.structs import replace

import listing_tagger
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.store import ModelStore


def ungraded(count, seed=0):
    return [replace(row, clarity=None, conciseness=None) for row in sample_labels(count, seed)]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    listing_tagger.train(ungraded(600), folder)
    return folder


@pytest.fixture
def store(first, tmp_path):
    return ModelStore(shutil.copytree(first, tmp_path / "store"))


@pytest.fixture
def run(cli, store, tmp_path):
    def run(command, rows, *options, models=store, status=0):
        (tmp_path / "rows.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
        return cli(command, tmp_path / "rows.jsonl", "--models", models, *options, status=status)

    return run


def shuffled():
    rows = ungraded(300)
    paths = random.Random(0).sample([row.category for row in rows], len(rows))
    return [replace(row, category=path) for row, path in zip(rows, paths, strict=True)]


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(lambda: ungraded(600)[:3], id="three rows"),
        pytest.param(lambda: [replace(r, category=None) for r in sample_labels(60)], id="grades"),
        pytest.param(shuffled, id="a shuffled column"),
        pytest.param(lambda: [replace(r, category=("All",)) for r in ungraded(600)], id="one path"),
    ],
)
def test_a_much_worse_version_is_saved_but_refused(run, store, rows):
    live = store.require_live()
    refused = run("train", rows(), status=1)
    assert store.require_live() == live
    assert "much worse" in refused.err and "--force" in refused.err
    assert f"models promote {store.manifests()[-1].version}" in refused.err


def test_force_makes_it_live_and_says_that_the_rows_are_too_few(run, store):
    forced = run("train", ungraded(3), "--force")
    assert forced.out.strip() == store.require_live()
    assert "too few" in forced.err
    # Three rows are no standard to hold the next version to.
    assert run("train", ungraded(100, seed=3)).out.strip() == store.require_live()


def test_an_export_without_the_grades_does_not_end_quality_scores(run, models_dir):
    refused = run("train", ungraded(600), models=models_dir, status=1)
    assert "no clarity score" in refused.err


def test_a_fresh_export_goes_live(run, store):
    rows = [replace(row, id=f"new-{row.id}") for row in ungraded(600, seed=1)]
    assert run("train", rows).out.strip() == store.require_live()


def test_renamed_categories_go_live_with_their_mapping(run, store, tmp_path):
    old = store.require_live()
    rows = [replace(r, category=(f"New {r.category[0]}", *r.category[1:])) for r in ungraded(600)]
    departments = {row.category[0] for row in ungraded(600)}
    (tmp_path / "mapping.csv").write_text("".join(f"{d},New {d}\n" for d in departments))
    trained = run("train", rows, "--mapping", tmp_path / "mapping.csv")
    assert trained.out.strip() == store.require_live()

    against = json.loads(run("evaluate", rows, "--against", old, "--json").out)["against"]
    assert against["other"]["top_1"] == pytest.approx(store.manifest(old).scores["top_1"])


def test_a_damaged_live_version_does_not_block_its_replacement(run, store, tmp_path):
    (tmp_path / "store" / "versions" / store.require_live() / "model.json").write_text("{")
    assert run("train", ungraded(30)).out.strip() == store.require_live()


def test_a_staged_version_is_compared_row_by_row(run, store, tmp_path):
    live = store.require_live()
    staged = run("train", ungraded(120, seed=2), "--no-promote").out.strip()
    assert store.require_live() == live != staged

    rows = [replace(row, id=f"new-{row.id}") for row in ungraded(300, seed=9)]
    right = {}
    for version in (live, staged):
        results = listing_tagger.Tagger.load(store.location, version).tag(rows)
        pairs = zip(rows, results, strict=True)
        right[version] = {row.id for row, tags in pairs if tags.category.path == row.category}
    options = "--model-version", staged, "--against", "live"
    against = json.loads(run("evaluate", rows, *options, "--json").out)["against"]
    assert against["this"]["alone_right"] == len(right[staged] - right[live])
    assert against["other"]["alone_right"] == len(right[live] - right[staged]) > 10
    assert {row["id"] for row in against["other"]["examples"]} < right[live] - right[staged]
    low, high = against["top_1_interval"]
    assert low < (len(right[staged]) - len(right[live])) / 300 < high < 0

    shown = run("evaluate", rows, *options, "--report", tmp_path / "report.html").out
    assert against["other"]["examples"][0]["title"] in shown
    assert f"Only {live} is right" in (tmp_path / "report.html").read_text()
    assert "itself" in run("evaluate", rows, "--against", live, status=1).err
