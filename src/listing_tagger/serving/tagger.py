"""Listings in, events out: the one serving path behind Python, the command line and Kafka."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from listing_tagger.advice.advisor import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.errors import UserError
from listing_tagger.events import CategoryEvent, Listing, QualityEvent, Result, Source, path_text
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.serving.decoding.fields import Event, FieldReader
from listing_tagger.serving.event_maker import EventMaker
from listing_tagger.serving.rules import Categories, CategoryRules, Rule, read_rules

logger = logging.getLogger(__name__)

_encoder = msgspec.json.Encoder()


class Tagged(NamedTuple):
    """One batch's events as JSON, with the arrays behind them."""

    category: list[bytes]
    quality: list[bytes]
    predictions: Predictions
    """The model's own, except that `needs_review` is as the events have it."""
    overruled: list[int]
    """The rows whose path a rule or a person decided."""


class Tagger:
    """One model version, ready to tag. Threads may share it."""

    def __init__(
        self,
        model: Model,
        version: str,
        title_rules: TitleRules | None = None,
        label_rules: LabelRules | None = None,
    ) -> None:
        self.model = model
        self.version = version
        self.title_rules = title_rules or TitleRules.load(None)
        self.label_rules = label_rules or LabelRules()
        self.rules: CategoryRules | None = None
        # Once glibc has freed a block this large, it keeps a batch's memory for the next batch.
        # Otherwise a tenth of the time goes on handing pages back and faulting them in again.
        np.empty(30_000_000, np.uint8)

    @classmethod
    def load(
        cls,
        models: str | Path,
        version: str | None = None,
        title_rules: str | Path | None = None,
        rules: str | Path | None = None,
    ) -> Self:
        """The live version, or a named one, from a folder or an object-store URL."""
        from listing_tagger.lifecycle.store import ModelStore

        store = ModelStore(models)
        version = version or store.require_live()
        advice_rules = TitleRules.load(Path(title_rules) if title_rules else None)
        tagger = cls(
            store.load_model(version), version, advice_rules, store.load_label_rules(version)
        )
        tagger.follow(read_rules(Path(rules)) if rules else None)
        return tagger

    def follow(self, rules: list[Rule] | None) -> None:
        """Applies these category rules from the next batch on."""
        self.rules = None if rules is None else CategoryRules(rules, self.categories)

    @cached_property
    def categories(self) -> Categories:
        return Categories(self.model.category.taxonomy, self.label_rules)

    def tag(self, listings: Iterable[Listing | Any]) -> list[Result]:
        """A result for each listing, in order.

        A listing may also be a dict, a dataclass or a pydantic model with a listing's fields.
        """
        results: list[Result] = []
        for chunk in chunks_of(read_objects(Listing, listings)):
            categories, qualities, *_ = self._events(chunk, None, self._plain_maker)
            results += map(Result, [listing.id for listing in chunk], categories, qualities)
        return results

    def tag_as_json(
        self, listings: Sequence[Listing], sources: Sequence[Source] | None = None
    ) -> Tagged:
        """For one batch. It is faster than encoding the events that `tag` gives."""
        categories, qualities, predictions, overruled = self._events(
            listings, sources, self._json_maker
        )
        return Tagged(_encode_each(categories), _encode_each(qualities), predictions, overruled)

    def encoded_results(self, listings: Sequence[Listing]) -> list[Result]:
        """For one batch: results whose events are JSON already, and so are quick to encode."""
        categories, qualities, *_ = self.tag_as_json(listings)
        events: Any = map(msgspec.Raw, categories), map(msgspec.Raw, qualities)
        return list(map(Result, [listing.id for listing in listings], *events))

    def table_events(
        self, listings: Sequence[Listing]
    ) -> tuple[list[CategoryEvent], list[QualityEvent]]:
        """For one batch, with only what a table holds: each path is text, and has no candidates."""
        categories, qualities, *_ = self._events(listings, None, self._table_maker)
        return list(categories), list(qualities)

    def _events(
        self, listings: Sequence[Listing], sources: Sequence[Source] | None, maker: EventMaker
    ) -> tuple[Iterable[CategoryEvent], Iterable[QualityEvent], Predictions, list[int]]:
        batch, ids = Batch(listings), [listing.id for listing in listings]
        predictions = self.model.predict(batch)
        advice = advise(listings, predictions, self.model, self.title_rules)
        categories: Iterable[CategoryEvent] = maker.category_events(
            ids, predictions.category, sources
        )
        overruled = []
        if rules := self.rules:
            categories = list(categories)
            for row, outcome in rules.outcomes(
                batch, predictions.category.candidates[:, 0]
            ).items():
                categories[row] = event = rules.applied(categories[row], outcome, maker.prepare)
                predictions.category.needs_review[row] = event.needs_review
                overruled += [row] if event.decided_by else []
        return (
            categories,
            maker.quality_events(ids, predictions, advice, sources),
            predictions,
            overruled,
        )

    @cached_property
    def _plain_maker(self) -> EventMaker:
        return EventMaker(self.model.category.taxonomy, self.version)

    @cached_property
    def _table_maker(self) -> EventMaker:
        def as_cell(value: object) -> object:
            return path_text(value) if isinstance(value, tuple) else value

        taxonomy = self.model.category.taxonomy
        return EventMaker(taxonomy, self.version, as_cell, with_candidates=False)

    @cached_property
    def _json_maker(self) -> EventMaker:
        taxonomy = self.model.category.taxonomy
        return EventMaker(taxonomy, self.version, lambda value: msgspec.Raw(_encoder.encode(value)))


def read_objects(kind: type[Event], objects: Iterable[Any]) -> list[Event]:
    """Python objects as listings or as labels, by the rules that files and events follow."""
    if hasattr(objects, "columns"):
        raise UserError("tag takes a list of listings. Give a table to tag_frame.")
    if isinstance(objects, str | bytes | Mapping) or not isinstance(objects, Iterable):
        raise UserError(
            f"tag takes a list of listings, not one {type(objects).__name__}. "
            'For example: tagger.tag([{"id": "A17", "title": "Optical Mouse"}])'
        )
    reader = FieldReader(kind, derive_ids=True)
    read: list[Event] = []
    try:
        # Labels are copied, because training merges them in place.
        read.extend(o if type(o) is kind is Listing else reader.read(o) for o in objects)
    except ValueError as error:
        raise UserError(f"The listing at index {len(read):,} cannot be used: {error}.") from error
    for sentence in reader.describe_unread():
        logger.warning("%s", sentence)
    return read


def _encode_each(events: Iterable[object]) -> list[bytes]:
    # One buffer for all, since `encode` would grow a new one several times for each event.
    buffer, encoded = bytearray(), []
    for event in events:
        _encoder.encode_into(event, buffer)
        encoded.append(bytes(buffer))
    return encoded
