from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import Span, without
from listing_tagger.lifecycle.store.state import SetAside
from tests.store.support import publish_version


def note(name):
    return lambda state: state.setting_aside(SetAside(name, "refused", [Span(name, 0, 1)]))


def test_a_change_that_loses_the_race_is_made_again_on_the_winners_state(store):
    seen = []

    def overtaken(state):
        seen.append(state.number)
        if state.number == 0:
            ModelStore(store.location).change(note("winner"))
        return note("loser")(state)

    store.change(overtaken)
    assert seen == [0, 1]
    assert [batch.version for batch in store.state().set_aside] == ["winner", "loser"]


def test_no_change_is_lost_among_many_writers(folder):
    names = [str(number) for number in range(40)]
    with ThreadPoolExecutor(8) as writers:
        list(writers.map(folder.change, map(note, names)))
    assert sorted(batch.version for batch in folder.state().set_aside) == sorted(names)


def test_each_rollback_goes_one_version_further_back(store, trained):
    first, second, _ = (publish_version(store, trained) for _ in range(3))
    assert [store.rollback(), store.rollback()] == [second, first]
    with pytest.raises(UserError, match="no earlier version"):
        store.rollback()
    assert store.require_live() == first


def test_going_back_sets_labels_aside_and_going_forward_frees_them(folder, trained):
    origin = publish_version(folder, trained)
    publish_version(folder, trained, labels=10, origin=origin)
    latest = publish_version(folder, trained, labels=25, origin=origin)

    folder.rollback()
    assert folder.state().set_aside == [SetAside(latest, "rolled back", [Span("log", 10, 25)])]
    folder.promote(origin)
    assert sorted(folder.state().labels_set_aside) == [Span("log", 0, 10), Span("log", 10, 25)]
    folder.promote(latest)
    assert folder.state().set_aside == []


def test_training_from_files_again_sets_nothing_aside(folder, trained):
    publish_version(folder, trained, labels=10, origin=publish_version(folder, trained))
    publish_version(folder, trained)
    assert folder.state().set_aside == []


def test_pruning_keeps_the_newest_those_that_were_live_and_their_origin(
    store, trained, monkeypatch
):
    monkeypatch.setattr("listing_tagger.lifecycle.store.store.NEWEST_KEPT", 2)
    monkeypatch.setattr("listing_tagger.lifecycle.store.state.ROLLBACK_DEPTH", 1)
    origin = publish_version(store, trained)
    promoted = [publish_version(store, trained, count, origin) for count in (1, 2, 3)]
    never_live = [store.save(trained) for _ in range(3)]

    kept = [origin, *promoted[1:], *never_live[1:]]
    assert [manifest.version for manifest in store.manifests()] == kept
    assert store.storage.names("versions") == sorted(kept)


def test_a_pinned_version_is_kept_until_its_last_pin_goes_or_expires(store, trained, monkeypatch):
    pinned, expired, newest = (store.save(trained) for _ in range(3))
    monkeypatch.setattr("listing_tagger.lifecycle.store.store.NEWEST_KEPT", 1)
    first, second = (datetime.now(UTC) + timedelta(days=days) for days in (1, 2))
    for until in (first, first, second):
        store.pin(pinned, until)
    store.pin(expired, datetime.now(UTC) - timedelta(seconds=2))

    store.unpin(pinned, first)
    store.prune()
    assert set(store.storage.names("versions")) == {pinned, newest}
    store.unpin(pinned, second)
    store.prune()
    assert (store.storage.names("versions"), store.storage.names("pins")) == ([newest], [])


def test_a_store_that_cannot_be_pinned_gives_a_warning(folder, caplog):
    Path(folder.location).touch()
    folder.pin("20270101-000000-abcd", datetime.now(UTC))
    assert "could be pruned" in caplog.text


def test_pruning_clears_what_a_crash_left_but_not_a_write_under_way(folder, trained):
    under_way = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-abcd.1.partial"
    for name in ("20200101-000000-abcd.1.partial", "20200101-000000-abcd", under_way, "00-notes"):
        Path(folder.location, "versions", name).mkdir(parents=True)
    version = folder.save(trained)
    assert set(folder.storage.names("versions")) == {version, under_way, "00-notes"}


SPANS = st.lists(st.builds(Span, st.sampled_from("ab"), st.integers(0, 9), st.integers(10, 19)))


@settings(derandomize=True, deadline=None)
@given(SPANS, SPANS, st.integers(-10, 10))
def test_spans_subtract_as_sets_do(spans, removed, shift):
    def positions(spans):
        return {(span.log, offset) for span in spans for offset in range(span.start, span.end)}

    removed = [Span(span.log, span.start + shift, span.end + shift) for span in removed]
    assert positions(without(spans, removed)) == positions(spans) - positions(removed)
