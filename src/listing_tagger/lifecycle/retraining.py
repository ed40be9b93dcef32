"""One retraining: from the live version and the label events to a saved and judged candidate."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from listing_tagger.events import CategoryPath, Label
from listing_tagger.lifecycle import gate
from listing_tagger.lifecycle.comparison import shortfalls
from listing_tagger.lifecycle.decision import Decision, Outcome
from listing_tagger.lifecycle.harmful_labels import find_harmful
from listing_tagger.lifecycle.labels import LabelEvent, changed, with_events, withdrawn_ids
from listing_tagger.lifecycle.recipe import Recipe
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.lifecycle.slips import LISTINGS_FOR_A_NEW_CATEGORY, without_slips
from listing_tagger.lifecycle.store import Lineage, ModelStore
from listing_tagger.lifecycle.store.migration import FORMAT
from listing_tagger.lifecycle.store.spans import Positions, Span, without
from listing_tagger.lifecycle.store.state import SetAside, State, WaitingCategory
from listing_tagger.progress import step

if TYPE_CHECKING:
    from listing_tagger.lifecycle.training import Trained

logger = logging.getLogger(__name__)

# How many times a refused batch is searched for harmful labels, and tried again without them.
_SEARCHES = 2
# If all but a handful of a large batch is harmful, that handful is no safer.
_FEWEST_SAVED = 20
_MOST_WITHDRAWN_UNCHECKED = 1 / 3


class Selection(NamedTuple):
    """The rows that a candidate would learn from, if it left out some labels."""

    left_out: list[LabelEvent]
    rows: list[Label]
    new: list[Label]
    """The rows that the live version lacks, in the order of their labels."""
    withdrawn: set[str]
    waiting: list[WaitingCategory]


class Candidate(NamedTuple):
    selection: Selection
    trained: "Trained"
    scored: ScoredVersion
    verdict: gate.Verdict


class Retraining:
    """Saves its candidates whatever the gate says, and leaves the store's state to `enact`."""

    def __init__(
        self, store: ModelStore, state: State, events: Sequence[LabelEvent], extent: list[Span]
    ) -> None:
        """`events` are all those of the topic, oldest first, and `extent` is where they lie."""
        self._store = store
        self._manifest = live = store.manifest(str(state.live))
        self._rules = store.load_label_rules(live.version)
        self._history = store.load_label_history(live.version)
        self._live = store.load_scored(live.version)
        withdrawn = withdrawn_ids(events).union(self._history.withdrawn)
        self._unlabelled = [r for r in store.load_unlabelled(live.version) if r.id not in withdrawn]
        is_origin = live.origin == live.version
        self._trusted = self._live.rows if is_origin else store.load_rows(live.origin)
        self._standard = {} if is_origin else store.load_verdict(live.version).standard
        self._reference = self._live

        # A withdrawal is never set aside, so neither a refusal nor a rollback undoes it.
        withdrawals = _spans([event for event in events if event.label is None])
        set_aside = without(state.labels_set_aside, withdrawals)
        self._extent = without(extent, set_aside)
        self._new_spans = without(self._extent, [*live.labels, *withdrawals])
        usable, is_new = Positions(self._extent).holds, Positions(self._new_spans).holds
        self._batch = [event for event in events if is_new(event.log, event.offset)]
        # Those already learned too, so that released labels do not undo later corrections.
        self._events = [
            *(LabelEvent("", 0, 0, listing_id, None) for listing_id in self._history.withdrawn),
            *self._history.still_valid(e for e in events if usable(e.log, e.offset)),
        ]

    def run(self) -> tuple[Decision, SetAside | None]:
        everything = self._select([])
        if not self._changes_anything(everything):
            reason = "No label adds or changes anything, so nothing was trained."
            return self._decision(Outcome.UNCHANGED, reason, everything), None
        reference = comparable(self._store, self._manifest.version, self._live)
        if reference is not self._live:
            self._compare_with(reference)

        whole = self._try(everything)
        if objection := self._too_much_withdrawn(whole):
            return self._refuse(whole, objection), None
        if not whole.verdict.objections:
            return self._promote(whole, "It is no worse on any measure."), None

        # Withdrawals need not pass the gate, and the labels are not blamed for what they cost.
        baseline = None
        if self._changes_anything(without_batch := self._select(self._batch)):
            is_same = without_batch.rows == everything.rows
            baseline = whole if is_same else self._try(without_batch)
            if baseline.verdict.objections:
                self._compare_with(baseline.scored)
                baseline = self._judge(baseline.selection, baseline.trained)
                whole = self._judge(everything, whole.trained)
                if not whole.verdict.objections:
                    return self._promote(whole, "It is worse only for what was withdrawn."), None
        refusal = self._refuse(whole, f"It is worse: {whole.verdict.objections[0]}.")
        if part := self._without_harmful(whole) or baseline:
            return self._promote_part(part, refusal)
        refusal.set_aside_labels = len(self._batch)
        refusal.waiting_categories = without_batch.waiting
        return refusal, SetAside(str(refusal.refused_version), "refused", self._new_spans)

    def _too_much_withdrawn(self, candidate: Candidate) -> str | None:
        """A flood of tombstones, as from a wrong topic name, must not ruin the live model."""
        gone = sum(row.id in candidate.selection.withdrawn for row in self._live.rows)
        if gone <= _MOST_WITHDRAWN_UNCHECKED * len(self._live.rows):
            return None
        grades = [g for g in ("clarity", "conciseness") if f"{g}_rmse" in self._manifest.scores]
        if faults := shortfalls(candidate.scored, self._reference, self._rules, grades):
            return (
                f"{gone:,} rows were withdrawn, and it is much worse without them. {faults[0]} "
                "Promote it by hand, or publish those listings again as labels."
            )
        return None

    def _without_harmful(self, candidate: Candidate) -> Candidate | None:
        """A candidate that passes the gate with a part of the batch, if one can be found."""
        for _ in range(_SEARCHES):
            before = candidate.selection
            harmful = find_harmful(before.new, candidate.scored, self._reference, candidate.verdict)
            ids = {row.id for row in harmful} | {event.id for event in before.left_out}
            rest = self._select([event for event in self._batch if event.id in ids])
            is_worth_it = len(rest.new) >= min(_FEWEST_SAVED, len(before.new) / 4)
            if len(rest.left_out) == len(before.left_out) or not rest.new or not is_worth_it:
                return None
            logger.info("Trying again without %s labels", f"{len(rest.left_out):,}")
            if not (candidate := self._try(rest)).verdict.objections:
                return candidate
        return None

    def _promote_part(self, part: Candidate, refusal: Decision) -> tuple[Decision, SetAside]:
        harmful, version = part.selection.left_out, str(refusal.refused_version)
        reason = (
            f"{len(harmful):,} of the {len(self._batch):,} new labels are set aside under "
            f"{version}, which learned from them and was refused. {refusal.reason}"
        )
        promotion = self._promote(part, reason)
        decision = replace(promotion, refused_version=version, set_aside_labels=len(harmful))
        return decision, SetAside(version, "refused", _spans(harmful))

    def _select(self, left_out: list[LabelEvent]) -> Selection:
        is_left_out = Positions(_spans(left_out)).holds
        events = [event for event in self._events if not is_left_out(event.log, event.offset)]
        events, waiting = without_slips(events, self._known_categories(), self._rules)
        events = [event for event in events if event.label is None or event.label.is_labelled]
        rows = with_events(self._live.rows, events)
        order = {event.id: number for number, event in enumerate(events)}
        new = sorted(changed(self._live.rows, rows), key=lambda row: order.get(row.id, -1))
        return Selection(left_out, rows, new, withdrawn_ids(events), waiting)

    def _known_categories(self) -> Collection[CategoryPath]:
        listings = Counter(row.category for row in self._live.rows)
        established = (p for p, count in listings.items() if count >= LISTINGS_FOR_A_NEW_CATEGORY)
        known = *established, *(row.category for row in self._trusted)
        official = self._rules.official_paths() if self._unlabelled else set()
        return {path for path in known if path} | official

    def _changes_anything(self, selection: Selection) -> bool:
        return bool(selection.new) or len(selection.rows) != len(self._live.rows)

    def _try(self, selection: Selection) -> Candidate:
        rows, new = selection.rows, selection.new
        logger.info("Training on %s rows, %s of them new", f"{len(rows):,}", f"{len(new):,}")
        return self._judge(selection, self._train(rows))

    def _train(self, rows: Sequence[Label]) -> "Trained":
        # These libraries take seconds to load, and a retraining may have nothing to train.
        from listing_tagger.lifecycle.training import train

        # Corrections are picked for being hard, and would make the thresholds too strict.
        sample = {(row.id, row.category) for row in self._trusted}
        chosen = np.array([(row.id, row.category) not in sample for row in rows], np.bool_)
        recipe = msgspec.convert(self._manifest.recipe, Recipe)
        was_accepted = self._reference.accepted_at_target(rows)
        return train(rows, recipe, self._rules, chosen, was_accepted, self._unlabelled)

    def _judge(self, selection: Selection, trained: "Trained") -> Candidate:
        reference, scored = self._reference, ScoredVersion.of(trained)

        def control() -> ScoredVersion:
            logger.info("Training on the live version's labels alone, to compare like with like")
            unlabelled = [
                replace(row, category=None, clarity=None, conciseness=None)
                for row, place in zip(selection.new, reference.places(selection.new), strict=True)
                if place < 0
            ]
            return ScoredVersion.of(self._train([*reference.rows, *unlabelled]))

        with step("Comparing the candidate with the live version"):
            standard = self._standard or reference.losses(self._trusted)
            verdict = gate.judge(
                scored,
                reference,
                self._trusted,
                standard,
                selection.new,
                control,
                selection.withdrawn,
            )
        return Candidate(selection, trained, scored, verdict)

    def _compare_with(self, reference: ScoredVersion) -> None:
        """It stands in for the live version, and its losses become the standard."""
        self._reference, self._standard = reference, {}

    def _promote(self, candidate: Candidate, reason: str) -> Decision:
        return self._save(candidate, Outcome.PROMOTED, reason, self._manifest.origin)

    def _refuse(self, candidate: Candidate, reason: str) -> Decision:
        decision = self._save(candidate, Outcome.REFUSED, reason, origin=None)
        return replace(decision, refused_version=decision.candidate_version)

    def _save(
        self, candidate: Candidate, outcome: Outcome, reason: str, origin: str | None
    ) -> Decision:
        live, selection = self._manifest, candidate.selection
        labels = without(self._extent, _spans(selection.left_out))
        version = self._store.save(
            candidate.trained,
            Lineage(live.version, origin, labels, live.from_files),
            candidate.verdict,
            replace(self._history, withdrawn=sorted(selection.withdrawn)),
        )
        return replace(
            self._decision(outcome, reason, selection),
            candidate_version=version,
            new_labels=len(selection.new),
            rows=len(selection.rows),
            comparisons=candidate.verdict.comparisons,
        )

    def _decision(self, outcome: Outcome, reason: str, selection: Selection) -> Decision:
        return Decision(
            outcome=outcome,
            reason=reason,
            live_version=self._manifest.version,
            waiting_categories=selection.waiting,
        )


def comparable(store: ModelStore, version: str, scored: ScoredVersion) -> ScoredVersion:
    """Another format's held-out scores and thresholds mean something else, so it trains again."""
    manifest = store.manifest(version)
    if manifest.format == FORMAT:
        return scored
    from listing_tagger.lifecycle.training import train

    logger.info("Training the live version's rows again, to score both versions in the same way")
    recipe = msgspec.convert(manifest.recipe, Recipe)
    return ScoredVersion.of(train(scored.rows, recipe, store.load_label_rules(version)))


def _spans(events: Sequence[LabelEvent]) -> list[Span]:
    return Positions(Span(event.log, event.offset, event.offset + 1) for event in events).spans()
