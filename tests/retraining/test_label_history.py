"""Which wins, a label or the file that `train` was given later."""

import dataclasses
import time

import pytest
from msgspec.structs import replace

from listing_tagger.lifecycle.label_rules import LabelRules, Move
from listing_tagger.lifecycle.labels import with_events
from listing_tagger.lifecycle.store import ModelStore
from tests.retraining.support import CATALOGUE, as_events

ROW = CATALOGUE[0]
CORRECTION = replace(ROW, category=("By", "Label"), clarity=1 - ROW.clarity)


@pytest.fixture
def export(store, without_toys):
    """Saves a version whose first row differs. The model does not matter here."""

    def save(rules=None, **changes):
        time.sleep(0.002)
        rows = [replace(ROW, **changes), *CATALOGUE[1:]]
        trained = dataclasses.replace(without_toys, rows=rows, label_rules=rules or LabelRules())
        store.promote(store.save(trained))

    return save


def first_row(store, events):
    live = store.require_live()
    return with_events(store.load_rows(live), store.load_label_history(live).still_valid(events))[0]


def test_a_label_loses_only_the_field_that_a_later_file_changed(store, export):
    events = as_events([CORRECTION])
    export()
    assert first_row(store, events) == CORRECTION
    for _ in range(2):
        export(category=("By", "File"))
        assert first_row(store, events) == replace(CORRECTION, category=("By", "File"))
    assert first_row(store, events + as_events([CORRECTION], start=1)) == CORRECTION


def test_a_label_does_not_bring_back_an_old_title_or_its_grades(store, export):
    events, title = as_events([CORRECTION]), f"{ROW.title} 2-pack"
    export(title=title)
    assert first_row(store, events) == replace(ROW, title=title, category=CORRECTION.category)


def test_what_a_mapping_moved_is_no_change_of_the_files(store, export):
    events = as_events([CORRECTION])
    export(LabelRules(moves=[Move(ROW.category, ("Moved",))]), category=("Moved",))
    assert first_row(store, events) == CORRECTION


def test_a_rollback_to_the_older_files_lets_the_label_win_again(store, export):
    events = as_events([CORRECTION])
    export(category=("By", "File"))
    store.rollback()
    assert first_row(store, events) == CORRECTION


def test_a_damaged_live_version_does_not_stop_a_new_one(store, export, caplog):
    damaged = store.require_live()
    store.storage.fetch(f"versions/{damaged}/rows.jsonl.gz").unlink()
    export()
    assert ModelStore(store.location).require_live() != damaged
    assert "Labels on the topic will win" in caplog.text
