"""Listings in, events out: the one serving path behind Python, the command line and Kafka."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from listing_tagger.events import (
    Candidate,
    CategoryEvent,
    Listing,
    QualityEvent,
    Result,
    Source,
)
from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import CategoryPredictions, Predictions
from listing_tagger.models.quality.rules import TitleRules
from listing_tagger.parts import Array

# Bounds the working memory of one call, whatever it is given.
CHUNK_SIZE = 2_048


class Tagged(NamedTuple):
    """One batch's events, with the arrays behind them."""

    category: list[CategoryEvent]
    quality: list[QualityEvent]
    predictions: Predictions


class Tagger:
    """One model version, ready to tag. Threads may share it."""

    def __init__(self, model: Model, version: str, title_rules: TitleRules | None = None) -> None:
        self.model = model
        self.version = version
        self.title_rules = title_rules or TitleRules.load(None)
        # Once glibc has freed a block this large, it keeps a batch's memory for the next batch.
        # Otherwise a tenth of the time goes on handing pages back and faulting them in again.
        np.empty(30_000_000, np.uint8)

    @classmethod
    def load(
        cls, models: str | Path, version: str | None = None, title_rules: Path | None = None
    ) -> "Tagger":
        """The live version, or a named one, from a folder or an object-store URL."""
        from listing_tagger.models.store import ModelStore

        store = ModelStore(models)
        version = version or store.require_live()
        return cls(store.load_model(version), version, TitleRules.load(title_rules))

    def tag(self, listings: Sequence[Listing]) -> list[Result]:
        """A result for each listing, in order."""
        results: list[Result] = []
        for start in range(0, len(listings), CHUNK_SIZE):
            categories, qualities, _ = self.tag_batch(listings[start : start + CHUNK_SIZE])
            results += map(Result, [event.id for event in categories], categories, qualities)
        return results

    def tag_batch(
        self, listings: Sequence[Listing], sources: Sequence[Source] | None = None
    ) -> Tagged:
        batch = Batch(listings)
        predictions = self.model.predict(batch)
        ids = [listing.id for listing in listings]
        origins: Sequence[Source | None] = sources or [None] * len(ids)
        issues, suggestions = self.model.quality.advise(batch, self.title_rules)
        quality = map(
            QualityEvent,
            ids,
            _rounded(predictions.clarity),
            _rounded(predictions.conciseness),
            issues,
            suggestions,
            [self.version] * len(ids),
            origins,
        )
        category = self._category_events(ids, predictions.category, origins)
        return Tagged(category, list(quality), predictions)

    def explain(self, listing: Listing) -> list[tuple[str, float]]:
        """The words that spoke most for the listing's best path, strongest first."""
        return self.model.category.explain(listing)

    def _category_events(
        self, ids: list[str], predicted: CategoryPredictions, sources: Sequence[Source | None]
    ) -> list[CategoryEvent]:
        taxonomy = self.model.category.taxonomy
        present = predicted.candidates >= 0
        paths = map(taxonomy.paths.__getitem__, predicted.candidates[present].tolist())
        every = list(map(Candidate, paths, _rounded(predicted.probabilities[present])))
        events = []
        start = 0
        for listing_id, end, best, depth, review, source in zip(
            ids,
            present.sum(axis=1).cumsum().tolist(),
            predicted.candidates[:, 0].tolist(),
            predicted.accepted_depth.tolist(),
            predicted.needs_review.tolist(),
            sources,
            strict=True,
        ):
            top = every[start] if best >= 0 else _NO_CANDIDATE
            events.append(
                CategoryEvent(
                    listing_id,
                    top.path,
                    top.probability,
                    top.path[:depth],
                    review,
                    every[start:end],
                    self.version,
                    source,
                    taxonomy.ids[best] if best >= 0 else None,
                )
            )
            start = end
        return events


_NO_CANDIDATE = Candidate((), 0.0)


def _rounded(probabilities: Array) -> list:
    """Four places keep events short. A model that cannot give a score gives NaN for all."""
    if len(probabilities) and np.isnan(probabilities[0]):
        return [None] * len(probabilities)
    return probabilities.astype(np.float64).round(4).tolist()
