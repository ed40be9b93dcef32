import numpy as np
import pytest

from listing_tagger import UserError
from listing_tagger.lifecycle.drift import SIGNALS, Drift
from listing_tagger.streams.monitoring.alarm import DriftAlarm
from listing_tagger.streams.monitoring.settings import DriftSettings

CALM = Drift(np.zeros(len(SIGNALS)), 0.8)
MOVED = Drift(np.eye(len(SIGNALS))[0] * 0.6, 0.8)
RETRAINING = DriftSettings(retrain_on_drift=True, drift_cooldown_minutes=120)


def minutes_of_triggers(windows, settings=RETRAINING, send=lambda reason: None):
    alarm = DriftAlarm(settings, send)
    return [minute for minute, drift in windows.items() if alarm.update(drift, 60 * minute)]


def test_lasting_drift_sends_one_trigger_in_each_cool_down():
    reasons = []
    windows = dict.fromkeys(range(300), MOVED)
    assert minutes_of_triggers(windows, send=reasons.append) == [30, 150, 270]
    assert ["category_mix 0.60" in reason for reason in reasons] == [True] * 3


def test_a_calm_window_restarts_the_wait():
    assert minutes_of_triggers(dict.fromkeys(range(60), MOVED) | {20: CALM}) == [51]


def test_two_windows_are_not_a_trend_however_far_apart():
    assert minutes_of_triggers(dict.fromkeys([0, 100, 200], MOVED)) == [200]


def test_by_default_drift_only_warns_and_does_not_flood_the_log(caplog):
    assert minutes_of_triggers(dict.fromkeys(range(60), MOVED), DriftSettings()) == []
    assert len(caplog.records) == 6


def test_a_trigger_that_cannot_be_sent_does_not_stop_the_worker(caplog):
    def refuse(reason):
        raise UserError("not allowed to write")

    assert minutes_of_triggers(dict.fromkeys(range(40), MOVED), send=refuse) == []
    assert "not allowed to write" in caplog.text


def test_a_window_too_small_to_judge_is_refused():
    with pytest.raises(UserError, match="at least 1000"):
        DriftSettings(drift_window=50)
