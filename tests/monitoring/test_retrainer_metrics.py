import time

from msgspec.structs import replace

from listing_tagger import Label, Tagger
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


def test_audit_precision_counts_what_needed_no_review_under_the_live_version(tagger, sample_labels):
    results = zip(sample_labels, tagger.tag(sample_labels), strict=True)
    row, result = next(pair for pair in results if not pair[1].category.needs_review)
    right = replace(row, category=result.category.path, audit=True)
    wrong = replace(right, category=("Elsewhere",))
    reviewed = Label(id="1", title="zzqx", category=("Elsewhere",), audit=True)
    metrics = RetrainerMetrics([])

    def shown(*labels, by=tagger):
        metrics.audit(by, labels)
        return samples(metrics.collect())

    few, many = shown(*[right] * 8, wrong, wrong, reviewed), shown(*[right] * 80, *[wrong] * 20)
    assert (few["audit_precision_ratio"], few["audit_accepted_labels"]) == (0.8, 10)
    assert many["audit_precision_high_ratio"] < many["precision_target_ratio"] == 0.95
    assert few["audit_precision_high_ratio"] > 0.95
    successor = Tagger(tagger.model, "another", tagger.title_rules)
    assert "audit_precision_ratio" not in shown(by=successor)


def test_a_long_training_is_healthy_and_a_long_silence_is_not(monkeypatch):
    metrics = RetrainerMetrics([])
    start = time.monotonic()
    with metrics.training():
        monkeypatch.setattr(time, "monotonic", lambda: start + 5_000)
        assert not metrics.why_unhealthy()
    assert not metrics.why_unhealthy()
    monkeypatch.setattr(time, "monotonic", lambda: start + 10_000)
    assert metrics.why_unhealthy()
