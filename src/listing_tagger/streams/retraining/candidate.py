"""One retraining: from the live version and the labels topic to a saved and judged candidate."""

import logging
import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from listing_tagger.events import Label
from listing_tagger.lifecycle.gate import judge
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.lifecycle.store import Lineage, ModelStore
from listing_tagger.models.recipe import Recipe
from listing_tagger.progress import step
from listing_tagger.streams.kafka.failures import explained
from listing_tagger.streams.retraining.decision import Decision, Outcome, unchanged
from listing_tagger.streams.retraining.label_topic import LabelTopic
from listing_tagger.streams.retraining.labels import Withdrawal, accumulate, changed
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

# Workers on the same machine come first.
_NICENESS = 10


def retrain(kafka: KafkaSettings, models: str, lineage: Lineage) -> Decision:
    """Meant for a process of its own."""
    os.nice(_NICENESS)
    with explained():
        # Those already learned too, so that released labels do not undo later corrections.
        events = LabelTopic(kafka).read(lineage.labels)
    return train_candidate(ModelStore(models), lineage, events)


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


def _by_the_rules(
    events: Sequence[Label | Withdrawal], rules: LabelRules
) -> list[Label | Withdrawal]:
    labels, account = rules.apply(event for event in events if isinstance(event, Label))
    for line in account.describe():
        logger.warning("%s", line)
    in_order = iter(labels)
    resolved = (next(in_order) if isinstance(event, Label) else event for event in events)
    return [event for event in resolved if isinstance(event, Withdrawal) or event.is_labelled]
