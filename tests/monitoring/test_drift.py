from types import SimpleNamespace

import numpy as np
import pytest

from listing_tagger import Label, parts
from listing_tagger.lifecycle.drift import SIGNALS, DriftReference, DriftWindow, drift_reference
from listing_tagger.streams.monitoring.settings import DriftSettings
from tests.monitoring.support import traffic

THRESHOLD = DriftSettings().drift_threshold
WINDOW = DriftSettings().drift_window
CATEGORISED = Label(id="1", title="Kettle", category=("Kitchen",))
GRADED = Label(id="2", title="Kettle", clarity=1)


def reference_from(held_out, rows=None):
    rows = rows or [CATEGORISED] * len(held_out.title_length)
    return drift_reference(SimpleNamespace(rows=rows, held_out=held_out, traffic=None))


def distances(reference, live):
    drift = DriftWindow(reference, len(live.title_length)).add(live)
    return dict(zip(SIGNALS, drift.distances, strict=True))


def drifted(reference, live):
    return {signal for signal, far in distances(reference, live).items() if far > THRESHOLD}


@pytest.mark.parametrize("reference_rows", [100, 500, 1_000, 20_000])
def test_chance_raises_no_alarm_in_the_smallest_window_with_3000_paths(reference_rows):
    for seed in range(10):
        reference = reference_from(traffic(reference_rows, seed))
        for window in range(20):
            assert not drifted(reference, traffic(WINDOW, seed=[seed, window, 1]))


def test_a_slight_change_raises_no_alarm_however_large_the_window():
    live = traffic(300_000, seed=1)
    live.title_length += 2
    assert not drifted(reference_from(traffic(20_000)), live)


@pytest.mark.parametrize(
    ("signal", "value"),
    [
        ("category_mix", np.arange(WINDOW)),
        ("confidence", 0.3),
        ("unknown_words", 0.6),
        ("title_length", 15),
        ("clarity", 0.5),
        ("conciseness", 0.1),
    ],
)
def test_a_real_change_is_laid_to_its_own_signal(signal, value):
    live = traffic(WINDOW, seed=1, **{signal: value})
    assert drifted(reference_from(traffic(5_000)), live) == {signal}


def test_listings_that_the_model_knows_better_have_not_drifted():
    live = traffic(WINDOW, seed=1, confidence=0.99, unknown_words=0.0)
    assert not drifted(reference_from(traffic(5_000)), live)


def test_the_distance_is_the_share_of_listings_that_moved():
    reference = reference_from(traffic(5_000, title_length=50))
    live = traffic(WINDOW, title_length=np.repeat([50, 90], [700, 300]))
    assert distances(reference, live)["title_length"] == pytest.approx(0.3)


@pytest.mark.parametrize("unseen", [-1, 2_500])
def test_a_category_missing_from_the_reference_gives_a_finite_score(unseen):
    reference = reference_from(traffic(5_000, path_count=100))
    live = traffic(WINDOW, category_mix=unseen)
    assert distances(reference, live)["category_mix"] == pytest.approx(1)


@pytest.mark.parametrize(("length", "distance"), [(20, 1), (40, 0), (60, 1)])
def test_a_constant_signal_shows_a_change_in_either_direction(length, distance):
    reference = reference_from(traffic(5_000, title_length=40))
    assert distances(reference, traffic(WINDOW, title_length=length))["title_length"] == distance


def test_a_model_without_grades_has_no_drift_in_them():
    reference = reference_from(traffic(5_000, clarity=np.nan))
    assert distances(reference, traffic(WINDOW, clarity=np.nan))["clarity"] == 0


def test_traffic_like_either_of_two_mixed_files_has_not_drifted():
    held_out = traffic(4_000, title_length=np.repeat([30, 90], 2_000))
    reference = reference_from(held_out, [CATEGORISED] * 2_000 + [GRADED] * 2_000)
    assert not drifted(reference, traffic(WINDOW, title_length=30))
    assert not drifted(reference, traffic(WINDOW, title_length=90))
    assert drifted(reference, traffic(WINDOW, title_length=150)) == {"title_length"}


def test_nothing_is_measured_until_the_window_is_full_and_then_it_starts_over():
    window = DriftWindow(reference_from(traffic(5_000)), WINDOW)
    for confidence in (0.9, 0.4):
        assert window.add(traffic(WINDOW - 1, confidence=confidence)) is None
        drift = window.add(traffic(1, confidence=confidence))
        assert drift.estimated_accuracy == pytest.approx(confidence)


def test_a_saved_reference_measures_the_same(tmp_path):
    reference = reference_from(traffic(5_000))
    parts.save(reference, tmp_path / "drift")
    loaded = parts.load(DriftReference, tmp_path / "drift")
    assert distances(loaded, traffic(WINDOW, seed=1)) == distances(reference, traffic(WINDOW, 1))
