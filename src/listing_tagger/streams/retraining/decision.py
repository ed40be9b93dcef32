"""What a retraining decided, and its effect on the store."""

from enum import StrEnum

import msgspec
from msgspec.structs import replace

from listing_tagger.lifecycle.gate import Comparison
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import without
from listing_tagger.lifecycle.store.state import SetAside, State


class Outcome(StrEnum):
    PROMOTED = "promoted"
    REFUSED = "refused"
    UNCHANGED = "unchanged"
    SUPERSEDED = "superseded"
    FAILED = "failed"


class Decision(msgspec.Struct, kw_only=True):
    """An event on the models topic."""

    outcome: Outcome
    reason: str
    live_version: str | None = None
    """The version that was live when the retraining began."""
    candidate_version: str | None = None
    new_labels: int = 0
    """Listings whose labels were added or changed."""
    rows: int = 0
    comparisons: list[Comparison] = msgspec.field(default_factory=list)
    triggers: dict[str, int] = msgspec.field(default_factory=dict)
    """How many it answers, by their reason."""
    last_trigger: str = ""

    def __str__(self) -> str:
        candidate = f" {self.candidate_version}" if self.candidate_version else ""
        return f"{self.outcome.capitalize()}{candidate}. {self.reason}"


def unchanged(live_version: str) -> Decision:
    reason = "There are no new labels, so nothing was trained."
    return Decision(outcome=Outcome.UNCHANGED, reason=reason, live_version=live_version)


def enact(store: ModelStore, began_at: int, decision: Decision) -> Decision:
    """Promotes the candidate or sets its labels aside, if the store is still at that state."""
    if decision.candidate_version is None:
        return decision
    candidate = store.manifest(decision.candidate_version)

    def edit(state: State) -> State:
        final = decision
        if state.number != began_at:
            reason = "The store changed during the training. Its labels wait for the next trigger."
            final = replace(decision, outcome=Outcome.SUPERSEDED, reason=reason)
        elif decision.outcome == Outcome.PROMOTED:
            state = state.promoting(candidate)
        else:
            new = without(candidate.labels, store.manifest(str(state.live)).labels)
            state = state.setting_aside(SetAside(candidate.version, "refused", new))
        return replace(state, decision=msgspec.to_builtins(final))

    return msgspec.convert(store.change(edit).decision, Decision)
