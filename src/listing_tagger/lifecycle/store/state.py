"""All that can change in a store. Each change is written whole, as the next numbered record."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store.manifest import Manifest
from listing_tagger.lifecycle.store.migration import FORMAT
from listing_tagger.lifecycle.store.spans import Span, without

ROLLBACK_DEPTH = 5


class SetAside(Struct):
    """Label events that no retraining learns from until they are released."""

    version: str
    """The version that learned from them, and was refused or rolled back."""
    reason: str
    labels: list[Span]


class WaitingCategory(Struct):
    """A category that labels give, and that cannot be learned yet."""

    category: str
    listings: int
    reason: str


class State(Struct):
    format: int
    number: int = 0
    time: datetime | None = None
    live: str | None = None
    earlier: list[str] = []
    """The versions that a rollback returns to, the latest last."""
    set_aside: list[SetAside] = []
    decision: dict[str, Any] | None = None
    """The retrainer's last decision. It is stored with its effect, so it has that effect once."""
    waiting: list[WaitingCategory] = []
    training_since: datetime | None = None
    """Set while the retrainer trains, so that its successor can tell that it was killed."""
    failures: int = 0
    """How many retrainings in a row have failed."""

    @property
    def labels_set_aside(self) -> list[Span]:
        return [span for batch in self.set_aside for span in batch.labels]

    def next(self) -> "State":
        return replace(self, format=FORMAT, number=self.number + 1, time=datetime.now(UTC))

    def promoting(self, version: Manifest) -> "State":
        """Labels that the version has learned are no longer set aside."""
        earlier = [name for name in (*self.earlier, self.live) if name and name != version.version]
        promoted = replace(self, live=version.version, earlier=earlier[-ROLLBACK_DEPTH:])
        return promoted.forgetting(version.labels)

    def forgetting(self, labels: list[Span]) -> "State":
        left = [replace(batch, labels=without(batch.labels, labels)) for batch in self.set_aside]
        return replace(self, set_aside=[batch for batch in left if batch.labels])

    def setting_aside(self, batch: SetAside) -> "State":
        return replace(self, set_aside=[*self.set_aside, batch]) if batch.labels else self

    def releasing(self, version: str) -> "State":
        kept = [batch for batch in self.set_aside if batch.version != version]
        if kept == self.set_aside:
            names = ", ".join(batch.version for batch in kept) or "none"
            raise UserError(f"No labels are set aside under {version}. Set aside: {names}.")
        return replace(self, set_aside=kept)
