"""What a worker does about drift: it warns, and may ask for a retraining when the drift lasts."""

import logging
import math
from collections.abc import Callable

from listing_tagger.lifecycle.drift import SIGNALS, Drift
from listing_tagger.streams.monitoring.settings import DriftSettings

logger = logging.getLogger(__name__)

# In light traffic one window can outlast any period, and one window is not a trend.
LASTING_WINDOWS = 3
SECONDS_BETWEEN_WARNINGS = 600


class DriftAlarm:
    def __init__(
        self, settings: DriftSettings, send_trigger: Callable[[str], object] | None
    ) -> None:
        self._settings = settings
        self._send_trigger = send_trigger if settings.retrain_on_drift else None
        self._warned_at = self._triggered_at = self._since = -math.inf
        self._windows = 0

    def clear(self) -> None:
        self._windows = 0

    def update(self, drift: Drift, now: float) -> bool:
        """Takes the latest window's drift, and says whether it sent a trigger."""
        moved = [
            f"{signal} {distance:.2f}"
            for signal, distance in zip(SIGNALS, drift.distances.tolist(), strict=True)
            if distance > self._settings.drift_threshold
        ]
        if not moved:
            self.clear()
            return False
        if not self._windows:
            self._since = now
        self._windows += 1
        description = f"drift from the training data: {', '.join(moved)}"
        if now - self._warned_at >= SECONDS_BETWEEN_WARNINGS:
            self._warned_at = now
            logger.warning("Listings show %s", description)
        if not (self._send_trigger and self._trigger_is_due(now)):
            return False
        self._triggered_at = now
        try:
            self._send_trigger(description)
        except Exception as error:  # Tagging matters more than the trigger.
            logger.warning("Could not send a retraining trigger: %s", error)
            return False
        return True

    def _trigger_is_due(self, now: float) -> bool:
        return (
            self._windows >= LASTING_WINDOWS
            and now - self._since >= 60 * self._settings.drift_lasting_minutes
            and now - self._triggered_at >= 60 * self._settings.drift_cooldown_minutes
        )
