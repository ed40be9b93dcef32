"""Scores and advice for titles."""

from collections import Counter

import numpy as np

from listing_tagger.events import Issue
from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.quality.rules import TitleRules
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array, Part


def features(batch: Batch) -> Array:
    titles = [listing.title.lower().split() for listing in batch.listings]
    rows = [(len(words), sum(map(len, words)), len(words) - len(set(words))) for words in titles]
    return np.array(rows, np.float32).reshape(-1, 3)


class QualityModel(Part):
    forests: list[Forest | None]

    def predict(self, batch: Batch, categories: CategoryPredictions) -> tuple[Array, Array]:
        table = features(batch)
        clarity, conciseness = (
            forest.predict(table).clip(0, 1) if forest else np.full(len(batch), np.nan, np.float32)
            for forest in self.forests
        )
        return clarity, conciseness

    def advise(self, batch: Batch, rules: TitleRules) -> tuple[list[list[Issue]], list[str | None]]:
        issues = [
            [
                Issue("repeated_word", f'"{word}" appears {count} times', (word,))
                for word, count in Counter(listing.title.lower().split()).items()
                if count > 2
            ]
            for listing in batch.listings
        ]
        return issues, [None] * len(batch)
