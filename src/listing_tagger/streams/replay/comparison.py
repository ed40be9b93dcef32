"""The dry run: how a range's tags would change from one version to another."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from listing_tagger.errors import UserError
from listing_tagger.events import CategoryPath, Listing, Result, path_text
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
_PASS_MARK = 0.5


@dataclass
class Comparison:
    before: str
    after: str
    listings: int = 0
    verdicts_changed: int = 0
    moves: Counter[tuple[CategoryPath, CategoryPath]] = field(default_factory=Counter)

    def add(self, before: Result, after: Result) -> None:
        self.listings += 1
        self.verdicts_changed += _verdicts(before) != _verdicts(after)
        if before.category.path != after.category.path:
            self.moves[before.category.path, after.category.path] += 1

    def describe(self) -> list[str]:
        lines = [
            f"From version {self.before} to {self.after}, on {self.listings:,} listings",
            f"Category changed: {self._share(self.moves.total())}",
            f"Clarity or conciseness crossed {_PASS_MARK}: {self._share(self.verdicts_changed)}",
        ]
        moves = [
            f"{count:>10,}  {_name(old)}  ->  {_name(new)}"
            for (old, new), count in self.moves.most_common(_MOVES_SHOWN)
        ]
        return [*lines, "Largest moves:", *moves] if moves else lines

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
    comparison = Comparison(before.version, after.version)
    with counted("Comparing", stretch.size()) as show:
        for batch in scan_batches(kafka, kafka.listings_topic, stretch.start, stretch.end):
            contents = (content_of(message, decoder) for message in stretch.in_time(batch))
            listings = [content for content in contents if isinstance(content, Listing)]
            for pair in zip(before.tag(listings), after.tag(listings), strict=True):
                comparison.add(*pair)
            show(comparison.listings)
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


def _verdicts(result: Result) -> list[bool | None]:
    scores = result.quality.clarity, result.quality.conciseness
    return [None if score is None else score >= _PASS_MARK for score in scores]


def _name(path: CategoryPath) -> str:
    return printable(path_text(path)) or "(no category)"
