"""The retrainer's options."""

from dataclasses import dataclass
from datetime import timedelta

from listing_tagger.errors import UserError


@dataclass(frozen=True, kw_only=True)
class Schedule:
    retrain_every: timedelta = timedelta(days=1)
    """Send a trigger this often, such as 30m, 6h or 7d. 0s turns it off."""
    retrain_after_labels: int = 1_000
    """Send a trigger once this many new labels wait. 0 turns it off."""

    def __post_init__(self) -> None:
        if self.retrain_every < timedelta(0) or self.retrain_after_labels < 0:
            raise UserError(
                "--retrain-every and --retrain-after-labels cannot be negative. "
                "Give 0s or 0 to turn one off."
            )
