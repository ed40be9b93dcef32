"""One retraining: from the live version and label events to a decision and its effect."""

import logging
from collections.abc import Sequence
from enum import StrEnum

import msgspec
from msgspec.structs import replace

from listing_tagger.events import Label
from listing_tagger.lifecycle.gate import Comparison, judge
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.labels import Withdrawal, accumulate, changed
from listing_tagger.lifecycle.recipe import Recipe
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.lifecycle.store import Lineage, ModelStore
from listing_tagger.lifecycle.store.spans import without
from listing_tagger.lifecycle.store.state import SetAside, State
from listing_tagger.progress import step

logger = logging.getLogger(__name__)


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


def train_candidate(
    store: ModelStore, lineage: Lineage, events: Sequence[Label | Withdrawal]
) -> Decision:
    """Saves the candidate whatever the gate says, and leaves the live version alone."""
    live = store.manifest(lineage.parent)
    rules = store.load_label_rules(live.version)
    incumbent = store.load_scored(live.version)
    rows = accumulate(incumbent.rows, _by_the_rules(events, rules))
    new = changed(incumbent.rows, rows)
    if not new and len(rows) == len(incumbent.rows):
        return unchanged(live.version)

    # These libraries take seconds to load, and the retrainer itself has no use for them.
    from listing_tagger.lifecycle.training import train

    def control() -> ScoredVersion:
        logger.info("Training on the live version's labels alone, to compare like with like")
        known = {(row.id, row.title) for row in incumbent.rows}
        unlabelled = [
            replace(row, category=None, clarity=None, conciseness=None)
            for row in new
            if (row.id, row.title) not in known
        ]
        twin = train([*incumbent.rows, *unlabelled], recipe, rules)
        return ScoredVersion(twin.model, twin.rows, twin.held_out)

    logger.info("Training on %s rows, %s of them new", f"{len(rows):,}", f"{len(new):,}")
    recipe = msgspec.convert(live.recipe, Recipe)
    trained = train(rows, recipe, rules)
    with step("Comparing the candidate with the live version"):
        if live.origin == live.version:
            trusted, standard = incumbent.rows, incumbent.losses(incumbent.rows)
        else:
            trusted = store.load_rows(live.origin)
            standard = store.load_verdict(live.version).standard
        candidate = ScoredVersion(trained.model, rows, trained.held_out)
        verdict = judge(candidate, incumbent, trusted, standard, new, control)

    if verdict.objections:
        outcome, reason = Outcome.REFUSED, f"It is worse: {verdict.objections[0]}."
        lineage = replace(lineage, origin=None)
    else:
        outcome, reason = Outcome.PROMOTED, "It is no worse on any measure."
    return Decision(
        outcome=outcome,
        reason=reason,
        live_version=live.version,
        candidate_version=store.save(trained, lineage, verdict),
        new_labels=len(new),
        rows=len(rows),
        comparisons=verdict.comparisons,
    )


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


def _by_the_rules(
    events: Sequence[Label | Withdrawal], rules: LabelRules
) -> list[Label | Withdrawal]:
    labels, account = rules.apply(event for event in events if isinstance(event, Label))
    for line in account.describe():
        logger.warning("%s", line)
    in_order = iter(labels)
    resolved = (next(in_order) if isinstance(event, Label) else event for event in events)
    return [event for event in resolved if isinstance(event, Withdrawal) or event.is_labelled]
