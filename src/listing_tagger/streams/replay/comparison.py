"""The dry run: how a range's tags would change from one version to another."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from listing_tagger.errors import UserError
from listing_tagger.events import CategoryPath, Listing, QualityEvent, Result, path_text
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.progress import counted
from listing_tagger.serving.decoding import Decoder
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.scan import scan_batches
from listing_tagger.streams.replay.jobs import Request
from listing_tagger.streams.replay.ranges import resolve
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.loop import content_of
from listing_tagger.terminal import printable

_MOVES_SHOWN = 15
_EXAMPLES_OF_A_MOVE = 2
_EXAMPLES_OF_VERDICTS = 5
_EXAMPLE_WIDTH = 90
_PASS_MARK = 0.5

Move = tuple[CategoryPath, CategoryPath]


@dataclass
class Comparison:
    before: str
    after: str
    listings: int = 0
    verdicts_changed: int = 0
    moves: Counter[Move] = field(default_factory=Counter)
    move_examples: dict[Move, dict[str, str]] = field(default_factory=dict)
    verdict_examples: dict[str, str] = field(default_factory=dict)
    """Examples are kept by id, so that a listing with many edits is shown once."""

    def add(self, listing: Listing, before: Result, after: Result) -> None:
        self.listings += 1
        if crossed := _crossed(before.quality, after.quality):
            self.verdicts_changed += 1
            if len(self.verdict_examples) < _EXAMPLES_OF_VERDICTS:
                self.verdict_examples[listing.id] = f"{_example(listing)}  ({crossed})"
        if before.category.path != after.category.path:
            move = before.category.path, after.category.path
            self.moves[move] += 1
            if len(examples := self.move_examples.setdefault(move, {})) < _EXAMPLES_OF_A_MOVE:
                examples[listing.id] = _example(listing)

    def describe(self) -> list[str]:
        lines = [
            f"From version {self.before} to {self.after}, on {self.listings:,} listings",
            f"Category changed: {self._share(self.moves.total())}",
            f"Clarity or conciseness crossed {_PASS_MARK}: {self._share(self.verdicts_changed)}",
        ]
        if self.moves:
            lines.append("Largest moves, with example listings:")
        for (old, new), count in self.moves.most_common(_MOVES_SHOWN):
            lines.append(f"{count:>10,}  {_name(old)}  ->  {_name(new)}")
            lines += [" " * 14 + example for example in self.move_examples[old, new].values()]
        if self.verdict_examples:
            lines.append(f"Example titles that crossed {_PASS_MARK}:")
            lines += [f"  {example}" for example in self.verdict_examples.values()]
        return lines

    def _share(self, count: int) -> str:
        return f"{count:,} ({count / max(self.listings, 1):.1%})"


def compare(
    kafka: KafkaSettings,
    models: str | Path,
    request: Request,
    against: str | None,
    decoder: Decoder[Listing],
) -> Comparison:
    """Reads the range and writes nothing to Kafka."""
    store = ModelStore(models)
    version = request.model_version or store.require_live()
    before, after = (
        Tagger.load(models, against or _baseline(store, version)),
        Tagger.load(models, version),
    )
    connect(kafka)
    stretch = resolve(kafka, request.since, request.until, request.allow_partial)
    comparison, read = Comparison(before.version, after.version), 0
    with counted("Comparing", stretch.size()) as show:
        for batch in scan_batches(kafka, kafka.listings_topic, stretch.start, stretch.end):
            contents = (content_of(message, decoder) for message in stretch.in_time(batch))
            listings = [content for content in contents if isinstance(content, Listing)]
            for tagged in zip(listings, before.tag(listings), after.tag(listings), strict=True):
                comparison.add(*tagged)
            show(read := read + len(batch))
    return comparison


def _baseline(store: ModelStore, version: str) -> str:
    """The live version or, for the live one itself, the one that was live before it."""
    state = store.state()
    if other := state.live if state.live != version else next(reversed(state.earlier), None):
        return other
    raise UserError(
        f"A dry run compares two versions, and only {version} has been live. "
        "Name another with --model-version or --against; `listing-tagger models list` shows them."
    )


def _crossed(before: QualityEvent, after: QualityEvent) -> str:
    """The scores that went from one side of the pass mark to the other, in words."""
    scores = {
        "clarity": (before.clarity, after.clarity),
        "conciseness": (before.conciseness, after.conciseness),
    }
    return ", ".join(
        f"{name} {_score(old)} -> {_score(new)}"
        for name, (old, new) in scores.items()
        if _passes(old) != _passes(new)
    )


def _passes(score: float | None) -> bool | None:
    return None if score is None else score >= _PASS_MARK


def _score(score: float | None) -> str:
    return "none" if score is None else f"{score:.2f}"


def _example(listing: Listing) -> str:
    text = f"{listing.id}: {listing.title}"
    return printable(text if len(text) <= _EXAMPLE_WIDTH else f"{text[:_EXAMPLE_WIDTH]}…")


def _name(path: CategoryPath) -> str:
    return printable(path_text(path)) or "(no category)"
