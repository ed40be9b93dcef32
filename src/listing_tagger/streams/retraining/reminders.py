"""When the retrainer sends itself a trigger."""

from datetime import datetime

from listing_tagger.lifecycle.store.spans import Span, size, without
from listing_tagger.streams.retraining.settings import Schedule
from listing_tagger.streams.retraining.triggers import Trigger


class Reminders:
    def __init__(self, schedule: Schedule, last_change: datetime) -> None:
        """The clock starts at the store's last change, so that restarts do not put it off."""
        self._schedule = schedule
        self._last_scheduled = last_change
        self._asked_about: list[Span] = []

    def due(self, now: datetime, new_labels: list[Span]) -> Trigger | None:
        every, enough = self._schedule.retrain_every, self._schedule.retrain_after_labels
        count = size(without(new_labels, self._asked_about))
        if every and now - self._last_scheduled >= every:
            self._last_scheduled = now
            trigger = Trigger("schedule")
        elif enough and count >= enough:
            trigger = Trigger("labels", f"{count:,} new labels")
        else:
            return None
        self._asked_about = new_labels
        return trigger
