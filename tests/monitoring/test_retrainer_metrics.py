import time

from listing_tagger import Label
from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
from tests.monitoring.support import samples


def test_every_outcome_has_a_series_from_the_start():
    metrics = RetrainerMetrics(["promoted", "failed"])
    metrics.decided("promoted")
    expected = {"retrainings_total promoted": 1, "retrainings_total failed": 0}
    assert samples(metrics.collect()).items() >= expected.items()


def test_audit_accuracy_leaves_corrections_out(tagger, sample_labels):
    title = sample_labels[0].title
    [result] = tagger.tag([Label(id="1", title=title)])
    right = Label(id="1", title=title, category=result.category.path, audit=True)
    wrong = Label(id="2", title=title, category=("Elsewhere",), audit=True)
    correction = Label(id="3", title=title, category=("Elsewhere",))
    only_graded = Label(id="4", title=title, clarity=1, audit=True)
    metrics = RetrainerMetrics([])

    metrics.audit(tagger, [correction, only_graded])
    assert "audit_accuracy_ratio" not in samples(metrics.collect())
    metrics.audit(tagger, [right, right, right, wrong, correction])
    expected = {"audit_accuracy_ratio": 0.75, "audit_labels": 4}
    assert samples(metrics.collect()).items() >= expected.items()


def test_a_long_training_is_healthy_and_a_long_silence_is_not(monkeypatch):
    metrics = RetrainerMetrics([])
    start = time.monotonic()
    with metrics.training():
        monkeypatch.setattr(time, "monotonic", lambda: start + 5_000)
        assert not metrics.why_unhealthy()
    assert not metrics.why_unhealthy()
    monkeypatch.setattr(time, "monotonic", lambda: start + 10_000)
    assert metrics.why_unhealthy()
