"""A start from a taxonomy and unlabelled listings, and the way on from there."""

import json

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import listing_tagger
from listing_tagger import Label, Listing, Tagger
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.errors import UserError
from listing_tagger.events import path_text
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.decision import Outcome
from listing_tagger.lifecycle.drift import DriftWindow
from listing_tagger.lifecycle.label_rules import LabelRules, Move, OfficialCategory
from listing_tagger.lifecycle.labels import LabelEvent
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.retraining import Retraining
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import Span
from listing_tagger.lifecycle.training import train
from listing_tagger.models.category.linear.members import LinearMembers


def ungraded(count, seed):
    return [replace(row, clarity=None, conciseness=None) for row in sample_labels(count, seed)]


POOL, UNSEEN = ungraded(700, 3), ungraded(300, 4)
PATHS = sorted({row.category for row in POOL})
RULES = LabelRules([OfficialCategory(path) for path in PATHS])


def write(path, rows):
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    return path


def top_1(tagger):
    pairs = zip(tagger.tag(UNSEEN), UNSEEN, strict=True)
    return np.mean([result.category.path == row.category for result, row in pairs])


def fit(rows, rules=RULES, unlabelled=POOL):
    return train(rows, load_recipe("fast"), rules, unlabelled=unlabelled)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few-labels")
    (folder / "taxonomy.txt").write_text("\n".join(map(path_text, PATHS)))
    return folder / "taxonomy.txt", write(folder / "pool.jsonl", POOL)


@pytest.fixture(scope="module")
def start():
    return fit([])


@pytest.fixture
def store(start, tmp_path):
    store = ModelStore(tmp_path / "models")
    store.promote(store.save(start))
    return store


def retrain(store, labels):
    events = [
        LabelEvent("labels/0", offset, 0, *((x, None) if isinstance(x, str) else (x.id, x)))
        for offset, x in enumerate(labels)
    ]
    return Retraining(store, store.state(), events, [Span("labels/0", 0, len(events))]).run()[0]


def test_a_shop_goes_from_no_labels_to_chosen_ones(cli, files, tmp_path):
    models, truth = ("--models", tmp_path / "models"), {row.id: row.category for row in POOL}
    command = "train", "--taxonomy", files[0], "--unlabelled", files[1], *models
    assert "add: --recipe accurate" in cli(*command).err
    store, tagger = ModelStore(models[1]), Tagger.load(models[1])
    assert (before := top_1(tagger)) > 0.4
    events = [result.category for result in tagger.tag(UNSEEN)]
    assert all(event.needs_review and not event.accepted_path for event in events)
    manifest = store.manifest(tagger.version)
    assert "no category labels" in manifest.notes[0]
    assert "top_1" not in manifest.scores
    assert store.load_rows(tagger.version) == []
    assert not any(row.is_labelled for row in store.load_unlabelled(tagger.version))
    why_not = "--why-not", path_text(PATHS[0])
    assert "only its name" in cli("explain", "--title", UNSEEN[0].title, *why_not, *models).out

    lines = cli("select", files[1], "--count", 150, *models).out.splitlines()
    filled = [row | {"category": truth[row["id"]]} for row in map(json.loads, lines)]
    assert "select --audit" in cli(*command, write(tmp_path / "labels.jsonl", filled)).err
    tagger = Tagger.load(models[1])
    assert top_1(tagger) > before + 0.2
    assert all(result.category.needs_review for result in tagger.tag(UNSEEN))
    report = listing_tagger.evaluate(UNSEEN, models[1], against=manifest.version)
    assert report.against.other.top_1 == pytest.approx(before)

    assert "much worse" in cli(*command, status=1).err


def test_labels_in_unlabelled_listings_are_ignored(start):
    relabelled = fit([], unlabelled=[replace(row, category=PATHS[0]) for row in POOL])
    one, other = (t.model.category.predict(Batch(UNSEEN)) for t in (start, relabelled))
    assert (one.probabilities == other.probabilities).all()


def test_a_rows_label_does_not_reach_its_own_held_out_answer():
    rows = POOL[:100]
    wrong = next(path for path in PATHS if path != rows[0].category)
    one, other = (
        fit(labels).held_out.category
        for labels in (rows, [replace(rows[0], category=wrong), *rows[1:]])
    )
    assert (one.candidates[0] == other.candidates[0]).all()
    assert (one.probabilities != other.probabilities).any()


def test_a_listing_gets_one_answer_alone_and_in_a_batch(store):
    tagger = Tagger.load(store.location)
    odd = [Listing("1", ""), Listing("2", "!!!", price=5), Listing("3", "жжж 漢字")]
    together = tagger.tag([*odd, *UNSEEN])
    assert together[:20] == [tagger.tag([row])[0] for row in [*odd, *UNSEEN][:20]]
    assert [result.category.path for result in together[:3]] == [()] * 3


def test_drift_is_measured_against_the_unlabelled_listings(store, start):
    def drift(rows):
        window = DriftWindow(store.load_drift_reference(store.require_live()), len(rows))
        return window.add(start.model.predict(Batch(rows))).distances.max()

    assert drift(UNSEEN) < 0.2
    assert drift([row for row in POOL if row.category == PATHS[0]]) > 0.3


def test_the_retrainer_carries_it_on_and_forgets_withdrawn_listings(store):
    decision = retrain(store, [*POOL[:120], POOL[-1].id])
    assert decision.outcome == Outcome.PROMOTED
    assert decision.rows == 120  # No official category waits for a third listing.
    kept = store.load_unlabelled(decision.candidate_version)
    assert [row.id for row in kept] == [row.id for row in POOL[120:-1]]
    store.promote(decision.candidate_version)
    assert retrain(store, [*POOL[:120], POOL[-1].id, *POOL[120:400]]).outcome == Outcome.PROMOTED


def test_the_ensemble_takes_over_as_labels_arrive(store):
    store.promote(retrain(store, POOL[:400]).candidate_version)
    decision = retrain(store, POOL[:600])
    assert decision.outcome == Outcome.PROMOTED
    [stage] = store.load_model(decision.candidate_version).category.stack.stages
    assert isinstance(stage.member, LinearMembers)


def test_the_gate_refuses_shuffled_first_labels(store):
    pairs = zip(POOL[:100], POOL[100:200], strict=True)
    decision = retrain(store, [replace(row, category=other.category) for row, other in pairs])
    assert decision.refused_version


def test_random_labels_can_prove_the_precision_target():
    tagger = Tagger(fit(POOL[:400]).model, "any")
    pairs = zip(tagger.tag(UNSEEN), UNSEEN, strict=True)
    right = [r.category.path == row.category for r, row in pairs if not r.category.needs_review]
    assert len(right) > 100
    assert np.mean(right) > 0.93


@pytest.mark.parametrize("labels", [0, 510])
def test_a_category_with_no_example_is_found_by_its_keywords(tmp_path, labels):
    taxonomy = tmp_path / "taxonomy.csv"
    lines = [f'"{path_text(path)}",' for path in PATHS]
    taxonomy.write_text("\n".join(["category,keywords", *lines, 'Z9,"kayak, canoe, paddle"']))
    tagger = listing_tagger.train(
        sample_labels(labels, seed=8), tmp_path / "models", taxonomy=taxonomy, unlabelled=POOL
    )
    assert tagger.tag([Listing("1", "Kayak paddle")])[0].category.path == ("Z9",)


def test_without_unlabelled_listings_only_labelled_categories_are_candidates():
    rules = LabelRules([OfficialCategory(path) for path in (*PATHS, ("Z9",))])
    assert ("Z9",) not in train(POOL[:60], load_recipe(), rules).model.category.taxonomy.paths


def test_a_category_that_the_mapping_moves_is_no_candidate():
    official = [OfficialCategory((name,)) for name in ("Old", "New", "Uncategorized")]
    assert LabelRules(official, [Move(("Old",), ("New",))]).official_paths() == {("New",)}


def test_one_listing_and_one_category_are_enough():
    trained = fit([], LabelRules([OfficialCategory(("Mice",))]), [Label("1", "Mice")])
    assert Tagger(trained.model, "any").tag([Listing("2", "mice")])[0].category.path == ("Mice",)


def test_what_is_missing_is_named(files, tmp_path):
    for given in {}, {"taxonomy": files[0]}, {"unlabelled": files[1]}:
        with pytest.raises(UserError, match="both --taxonomy FILE and --unlabelled FILE"):
            listing_tagger.train(models=tmp_path, **given)
    with pytest.raises(UserError, match="holds no listing"):
        listing_tagger.train(models=tmp_path, taxonomy=files[0], unlabelled=[])
