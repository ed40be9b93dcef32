"""What a retraining decided, and its effect on the store."""

from enum import StrEnum

import msgspec
from msgspec.structs import replace

from listing_tagger.lifecycle.gate import Comparison
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.state import SetAside, State, WaitingCategory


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
    refused_version: str | None = None
    """The candidate that learned from the whole batch, if the gate refused it."""
    new_labels: int = 0
    """Listings whose labels were added or changed."""
    set_aside_labels: int = 0
    rows: int = 0
    waiting_categories: list[WaitingCategory] = msgspec.field(default_factory=list)
    comparisons: list[Comparison] = msgspec.field(default_factory=list)
    triggers: dict[str, int] = msgspec.field(default_factory=dict)
    """How many it answers, by their reason."""
    last_trigger: str = ""

    def __str__(self) -> str:
        candidate = f" {self.candidate_version}" if self.candidate_version else ""
        return f"{self.outcome.capitalize()}{candidate}. {self.reason}"


def enact(
    store: ModelStore, began_at: State, decision: Decision, set_aside: SetAside | None = None
) -> Decision:
    """Stores the decision with its effect, unless someone has changed what it rests on."""

    def edit(state: State) -> State:
        final = decision
        if (state.live, state.set_aside) != (began_at.live, began_at.set_aside):
            reason = "The store changed during the training. Its labels wait for the next trigger."
            final = replace(decision, outcome=Outcome.SUPERSEDED, reason=reason, set_aside_labels=0)
        else:
            if decision.outcome == Outcome.PROMOTED:
                state = state.promoting(store.manifest(str(decision.candidate_version)))
            if set_aside:
                state = state.setting_aside(set_aside)
            state = replace(state, waiting=decision.waiting_categories)
        return replace(state, decision=msgspec.to_builtins(final), training_since=None, failures=0)

    return msgspec.convert(store.change(edit).decision, Decision)
