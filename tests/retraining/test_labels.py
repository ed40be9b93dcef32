from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple, replace

from listing_tagger.events import Label
from listing_tagger.lifecycle.labels import changed, with_events
from listing_tagger.lifecycle.store.spans import Span
from listing_tagger.streams.retraining.triggers import Schedule, Scheduler
from tests.retraining.support import as_events

MOUSE = Label("1", "Optical mouse", brand="HP", category="Toys", clarity=1, conciseness=0)
KETTLE = Label("2", "Kettle", category="Home")


def accumulate(rows, labels):
    return with_events(rows, as_events(labels))


def test_a_category_correction_keeps_the_grades_and_the_other_listings():
    correction = Label("1", "Optical  mouse ", category="Computers")
    mouse, kettle = accumulate([MOUSE, KETTLE], [correction])
    assert (mouse.category, mouse.clarity, mouse.conciseness) == (("Computers",), 1, 0)
    assert (mouse.brand, kettle) == ("HP", KETTLE)
    assert changed([MOUSE, KETTLE], [mouse, kettle]) == [mouse]


def test_the_latest_label_wins_even_when_it_is_zero():
    grades = [Label("1", MOUSE.title, clarity=grade) for grade in (1, 0)]
    assert accumulate([MOUSE], grades)[0].clarity == 0


def test_a_changed_title_erases_the_grades_but_not_the_category():
    [mouse] = accumulate([MOUSE], [Label("1", "Wireless mouse", clarity=0)])
    assert (mouse.category, mouse.clarity, mouse.conciseness) == (("Toys",), 0, None)


def test_a_tombstone_withdraws_all_that_came_before_it():
    later = Label("1", MOUSE.title, clarity=0)
    assert accumulate([MOUSE, KETTLE], ["1", "3"]) == [KETTLE]
    assert accumulate([MOUSE], ["1", later]) == [later]


def test_of_two_rows_with_one_id_a_label_corrects_the_one_with_its_title():
    namesake = Label("1", "Desk lamp", category="Home")
    mouse, lamp = accumulate([MOUSE, namesake], [Label("1", MOUSE.title, category="Computers")])
    assert (mouse.category, lamp) == (("Computers",), namesake)


SHOE = Label("1", "Trail running shoe", brand="Stride", category="Shoes")
STEEL_KETTLE = Label("1", "Steel kettle", brand="Hob", category="Kettles", conciseness=1)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_rows_with_one_id_an_edited_title_goes_to_its_own_product(order):
    rows = accumulate([STEEL_KETTLE, SHOE][::order], [Label("1", "Steel kettle 1.7 L", clarity=1)])
    edited = Label("1", "Steel kettle 1.7 L", brand="Hob", category="Kettles", clarity=1)
    assert rows == [edited, SHOE][::order]


def test_a_label_takes_nothing_from_another_product_with_its_id():
    kettle = Label("1", "Steel kettle", clarity=1)
    assert accumulate([SHOE], [kettle]) == [SHOE, kettle]


def test_an_edit_is_recognised_in_a_script_without_spaces():
    [row] = accumulate(
        [Label("1", "不锈钢电热水壶", category="水壶")],
        [Label("1", "家用不锈钢电热水壶", clarity=1)],
    )
    assert (row.category, row.clarity) == (("水壶",), 1)


def test_an_audit_of_a_category_outlasts_later_labels_and_one_of_grades_vouches_for_no_category():
    audit, graded = replace(KETTLE, audit=True), Label("2", "Kettle", clarity=1)
    assert accumulate([KETTLE], [audit, graded, replace(KETTLE, category="Kitchen")])[0].audit
    assert not accumulate([KETTLE], [replace(graded, audit=True)])[0].audit


IDS = st.sampled_from("12")
LABELS = st.builds(
    Label,
    id=IDS,
    title=st.sampled_from([MOUSE.title, "Wireless mouse", "Wireless keyboard", "Lamp"]),
    category=st.sampled_from([None, "A", "B"]),
    clarity=st.sampled_from([None, 0, 1]),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(LABELS | IDS), st.integers(0, 8))
def test_reading_the_topic_again_from_its_start_gives_the_same_rows(events, learned):
    live = accumulate([MOUSE, KETTLE], events[:learned])
    once, twice = accumulate([MOUSE, KETTLE], events), accumulate(live, events)
    assert Counter(map(astuple, twice)) == Counter(map(astuple, once))


NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def test_the_schedule_counts_from_the_stores_last_change():
    scheduler = Scheduler(Schedule(retrain_every=timedelta(hours=6)), NOON)
    due = [scheduler.due(NOON + timedelta(hours=hours), []) for hours in (5, 7, 8, 13)]
    assert [trigger and trigger.reason for trigger in due] == [None, "schedule", None, "schedule"]


def test_the_same_labels_are_not_the_cause_of_two_triggers():
    scheduler = Scheduler(Schedule(retrain_after_labels=50), NOON)
    due = [scheduler.due(NOON, [Span("log", 0, end)]) for end in (49, 50, 99, 100)]
    assert [trigger and trigger.reason for trigger in due] == [None, "labels", None, "labels"]


def test_zero_turns_both_off():
    scheduler = Scheduler(Schedule(retrain_every=timedelta(0), retrain_after_labels=0), NOON)
    assert scheduler.due(NOON + timedelta(days=99), [Span("log", 0, 10**6)]) is None
