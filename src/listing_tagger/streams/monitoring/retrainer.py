"""The retrainer's metrics and health."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Metric
from prometheus_client.core import GaugeMetricFamily

from listing_tagger.events import Label
from listing_tagger.models.category.precision import AUDIT_WINDOW, precision_interval
from listing_tagger.parts import Array
from listing_tagger.streams.monitoring.workers import UNHEALTHY_AFTER_SECONDS

if TYPE_CHECKING:
    from listing_tagger.serving.tagger import Tagger


class RetrainerMetrics:
    def __init__(self, outcomes: Sequence[str]) -> None:
        """Each outcome starts at zero, or Prometheus would not see its first increase."""
        self._registry = CollectorRegistry()
        self._retrainings = Counter(
            "listing_tagger_retrainings",
            "Retrainings, by how they ended.",
            ["outcome"],
            registry=self._registry,
        )
        for outcome in outcomes:
            self._retrainings.labels(outcome)
        self._started = self._gauge("retraining_start_timestamp_seconds", "0 between trainings.")
        self._duration = self._gauge("retraining_duration_seconds", "Of the latest training.")
        self._new = self._gauge("new_labels", "Labels that the live version has not learned.")
        self._set_aside = self._gauge("set_aside_labels", "Labels of refused candidates.")
        self._waiting = self._gauge("waiting_categories", "Categories that cannot be learned yet.")
        self._failures = self._gauge("retraining_failures", "Failed retrainings in a row.")
        self._target = self._gauge("precision_target_ratio", "What `needs_review: false` promises.")
        self._audits: deque[bool] = deque(maxlen=AUDIT_WINDOW)
        self._accepted_audits: deque[bool] = deque(maxlen=AUDIT_WINDOW)
        self._audited_version = ""
        self._training = False
        self._unready = "the retrainer has not polled yet"
        self._progressed_at = time.monotonic()

    def polled(self, failures: int = 0) -> None:
        self._failures.set(failures)
        self._unready = ""
        self._progressed_at = time.monotonic()

    def interrupted(self, cause: str) -> None:
        """The retrainer is unready until it polls again."""
        self._unready = cause

    @contextmanager
    def training(self) -> Iterator[None]:
        """The retrainer stays healthy inside this block, however long it takes."""
        self._training = True
        self._started.set_to_current_time()
        try:
            with self._duration.time():
                yield
        finally:
            self._started.set(0)
            self._progressed_at = time.monotonic()
            self._training = False

    def decided(self, outcome: str) -> None:
        self._retrainings.labels(outcome).inc()

    def labels(self, new: int, set_aside: int, waiting_categories: int) -> None:
        self._waiting.set(waiting_categories)
        self._new.set(new)
        self._set_aside.set(set_aside)

    def audit(self, tagger: "Tagger", labels: Sequence[Label]) -> None:
        """Scores those marked `audit`. The tagger must not have learned from them."""
        if tagger.version != self._audited_version:
            # Each version has thresholds of its own, so its precision is measured afresh.
            self._audited_version = tagger.version
            self._accepted_audits.clear()
            stack = tagger.model.category.stack
            self._target.set(stack.acceptance.precision_target if stack else 0)
        # Corrections are made because the model was wrong, so they would read near zero.
        sample = [label for label in labels if label.audit and label.category][-AUDIT_WINDOW:]
        for label, result in zip(sample, tagger.tag(sample), strict=True):
            self._audits.append(result.category.path == label.category)
            if not result.category.needs_review:
                self._accepted_audits.append(self._audits[-1])

    def collect(self) -> Iterator[Metric]:
        yield from self._registry.collect()
        audits, accepted = np.array(self._audits.copy()), np.array(self._accepted_audits.copy())
        for name, meaning, value in (
            ("labels", "Labels behind the audit accuracy.", len(audits)),
            ("accuracy_ratio", "The share of them that the live version had right.", _mean(audits)),
            ("accepted_labels", "The live version's audits that needed no review.", len(accepted)),
            ("precision_ratio", "The share of those that it had right.", _mean(accepted)),
            (
                "precision_high_ratio",
                "The top of its 95% interval.",
                precision_interval(accepted)[1],
            ),
        ):
            yield GaugeMetricFamily(f"listing_tagger_audit_{name}", meaning, value)

    def why_unhealthy(self) -> list[str]:
        seconds = time.monotonic() - self._progressed_at
        stalled = seconds > UNHEALTHY_AFTER_SECONDS and not self._training
        return [f"the retrainer has not polled for {seconds:.0f} s"] if stalled else []

    def why_unready(self) -> list[str]:
        return [self._unready] if self._unready else self.why_unhealthy()

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"listing_tagger_{name}", meaning, registry=self._registry)


def _mean(right: Array) -> float | None:
    return float(right.mean()) if len(right) else None
