"""Whole retrainings on the sample catalogue, without Kafka."""

import json
import random
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from listing_tagger import Tagger, train
from listing_tagger.cli.app import main
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import Span, size
from tests.retraining.support import CATALOGUE, TOYS, Topic, good_labels, live_rows, shuffled_labels


@pytest.fixture
def topic(store):
    return Topic(store)


def accuracy(store, rows):
    results = Tagger.load(store.location).tag(rows)
    right = [a.category.path == b.category for a, b in zip(results, rows, strict=True)]
    return sum(right) / len(rows)


def share_learned(store, labels):
    rows = {(row.id, row.category) for row in live_rows(store)}
    return sum((label.id, label.category) in rows for label in labels) / len(labels)


def test_fifty_corrections_do_not_make_it_forget_the_catalogue(store, topic):
    unseen, pool = good_labels(500, seed=5), good_labels(2_000)
    before = accuracy(store, unseen)
    tagged = zip(pool, Tagger.load(store.location).tag(pool), strict=True)
    corrections = [row for row, result in tagged if result.category.path != row.category][:50]

    decision = topic.retrain(corrections)

    assert (decision.outcome, decision.new_labels) == ("promoted", 50)
    assert live_rows(store) == CATALOGUE + corrections
    assert accuracy(store, unseen) > before - 0.02


def test_labels_follow_the_versions_mapping_and_accumulate_over_retrainings(store, topic):
    origin = store.require_live()
    old_names = [replace(row, category=("Playthings", *row.category[1:])) for row in TOYS]
    assert topic.retrain(old_names).outcome == "promoted"

    decision = topic.retrain([CATALOGUE[0].id])

    assert decision.outcome == "promoted"
    assert live_rows(store) == CATALOGUE[1:] + TOYS
    assert store.manifest(decision.candidate_version).origin == origin
    rows = {comparison.on: comparison.rows for comparison in decision.comparisons}
    assert rows == {"trusted": len(CATALOGUE) - 1, "learned": len(CATALOGUE + TOYS) - 1}


def test_labels_that_change_nothing_train_nothing(store, topic):
    dropped = replace(TOYS[0], category=("Other",), clarity=None, conciseness=None)
    assert topic.retrain([*CATALOGUE[:5], dropped, "unknown"]).outcome == "unchanged"
    assert len(store.manifests()) == 1


def test_slips_are_mended_and_a_new_category_waits_where_it_can_be_seen(store, topic, capsys):
    toys = [replace(row, category=("Toys",), clarity=None, conciseness=None) for row in TOYS[:3]]
    waiting = topic.retrain(toys[:2]).waiting_categories
    assert [(category.category, category.listings) for category in waiting] == [("Toys", 2)]
    main(["models", "list", "--models", store.location])
    assert "'Toys'  2  It is new, and needs 3 listings." in capsys.readouterr().out

    first, second, third = good = [row for row in good_labels(20) if len(row.category) == 3][:3]
    slips = [
        replace(first, category=tuple(map(str.lower, first.category))),
        replace(second, category=second.category[-1:]),
        replace(third, category=("100636",)),
    ]
    decision = topic.retrain([*slips, replace(toys[2], audit=True)])

    learned = live_rows(store)[len(CATALOGUE) :]
    assert learned[:-1] == [*toys[:2], *good[:2], replace(third, category=None)]
    assert learned[-1].audit
    assert [category.category for category in decision.waiting_categories] == ["100636"]


def test_sixty_random_labels_are_told_from_corrections_however_little_they_harm(store, topic):
    decision = topic.retrain(shuffled_labels(60))
    assert (decision.outcome, decision.set_aside_labels) == ("refused", 60)
    assert "top_6_error_against_chance" in [c.measure for c in decision.comparisons if c.worse]


@pytest.mark.parametrize("kind", ["catch-all", pytest.param("random", marks=pytest.mark.slow)])
def test_the_good_labels_of_a_refused_batch_are_learned(store, topic, kind):
    good, bad = good_labels(300), shuffled_labels(150)
    if kind == "catch-all":
        bad = [replace(row, category=("Misc",)) for row in bad]

    decision = topic.retrain(random.Random(0).sample(good + bad, 450))

    assert decision.outcome == "promoted"
    assert share_learned(store, good) > 0.9
    assert share_learned(store, bad) < 0.2
    [batch] = store.state().set_aside
    assert batch.version == decision.refused_version
    assert size(batch.labels) == decision.set_aside_labels == 450 - decision.new_labels
    assert topic.retrain().outcome == "unchanged"


def test_inverted_grades_are_refused_and_a_person_can_overrule_the_gate(store, topic):
    decision = topic.retrain([replace(row, conciseness=1 - row.conciseness) for row in CATALOGUE])
    assert decision.outcome == "refused"
    assert "conciseness" in decision.reason

    store.promote(decision.candidate_version)
    assert store.manifest(store.require_live()).origin == decision.candidate_version


@pytest.mark.slow
def test_a_withdrawal_holds_through_a_refusal_a_rollback_and_the_loss_of_the_topic(store, topic):
    topic.retrain([CATALOGUE[0].id, *shuffled_labels(200)])
    assert live_rows(store) == CATALOGUE[1:]

    for source in (topic, Topic(store, log="made again")):
        store.rollback()
        assert source.retrain().outcome == "promoted"
        assert live_rows(store) == CATALOGUE[1:]


@pytest.mark.slow
def test_a_whole_department_can_be_withdrawn_but_nearly_everything_needs_a_person(store, topic):
    department = CATALOGUE[0].category[0]
    rest = [row for row in CATALOGUE if row.category[0] != department]
    assert topic.retrain(row.id for row in CATALOGUE if row not in rest).outcome == "promoted"
    assert live_rows(store) == rest

    decision = topic.retrain(row.id for row in rest[10:])
    assert (decision.outcome, store.state().set_aside) == ("refused", [])
    assert "Promote it by hand" in decision.reason


@pytest.mark.slow
def test_old_labels_do_not_undo_a_newer_export(store, topic):
    def moved(row):
        return replace(row, category=CATALOGUE[-1].category)

    rows = [row for row in CATALOGUE if moved(row) != row]
    confirmed, corrected = rows[:10], moved(rows[10])
    assert topic.retrain([*confirmed, corrected]).outcome == "promoted"
    export = [moved(row) if row in confirmed else row for row in CATALOGUE]
    train(export, store.location)

    assert topic.retrain().outcome == "promoted"
    assert live_rows(store) == [corrected if row == rows[10] else row for row in export]


@pytest.mark.slow
def test_a_store_of_the_first_format_goes_on_learning_and_frees_its_withdrawals(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "releases" / "format-1.zip", tmp_path)
    store = ModelStore(tmp_path / "models")
    record = tmp_path / "models/state/00000001/state.json"
    batch = {"version": "x", "reason": "refused", "labels": [{"log": "log", "start": 0, "end": 11}]}
    record.write_text(json.dumps(json.loads(record.read_text()) | {"set_aside": [batch]}))
    rows, good = live_rows(store), good_labels(100)

    decision = Topic(store).retrain([*shuffled_labels(10), rows[0].id, *good])

    assert decision.outcome == "promoted"
    assert live_rows(store)[: len(rows) - 1] == rows[1:]
    assert share_learned(store, good) > 0.9
    assert store.state().set_aside[0].labels == [Span("log", 0, 10)]


@pytest.mark.slow
def test_audits_that_show_a_low_precision_go_live_with_stricter_thresholds(store, topic):
    def accepted():
        results = Tagger.load(store.location).tag(good_labels(500, seed=5))
        return sum(not result.category.needs_review for result in results)

    # A quarter of live listings now belong elsewhere, and nothing in their text says so.
    audits = [replace(row, audit=True) for row in good_labels(150) + shuffled_labels(50)]
    before = accepted()

    decision = topic.retrain(random.Random(0).sample(audits, 200))

    assert (decision.outcome, decision.set_aside_labels) == ("promoted", 0)
    assert accepted() < before / 2
