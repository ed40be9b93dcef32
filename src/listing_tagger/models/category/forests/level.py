"""Algorithm 5: the paper's two-level ensemble as it serves."""

from functools import cached_property
from typing import Any

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.kinds import Representation
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.forests.members import ForestClassifier, GateAndExperts
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.parts import Array, Part

CHUNK_ROWS = 1_000


class Documents(Part):
    """Listings as the vectors that the forests read."""

    words: WordVectors
    representation: Representation
    tfidf_words: int

    def counts(self, batch: Batch) -> Any:
        # Imported here so that a worker with a linear model never loads SciPy.
        from listing_tagger.featurizers.gwbowv import word_counts

        return word_counts(batch, self.words)

    def vectors(self, counts: Any) -> Array:
        vectors = (counts @ self._word_rows).toarray()
        if self.representation == "average_vectors":
            vectors /= np.maximum(counts.sum(axis=1), 1)[:, None]
        return vectors

    @cached_property
    def _word_rows(self) -> Any:
        from listing_tagger.featurizers.gwbowv import REPRESENTATIONS

        rows = REPRESENTATIONS[self.representation](self.words)
        return rows[:, : self.tfidf_words] if self.representation == "tfidf" else rows


class FinalClassifier(Part):
    selected: Array
    """The columns that it reads of the vector joined to every member's probabilities."""
    forest: ForestClassifier

    def probabilities(self, joined: Array) -> Array:
        return self.forest.probabilities(joined[:, self.selected])


class ForestMembers(Part, tag="forests"):
    documents: Documents
    members: list[ForestClassifier | GateAndExperts]
    final: FinalClassifier | None
    """Without one, the first member answers."""

    def shortlist(self, batch: Batch, size: int) -> Shortlist:
        counts = self.documents.counts(batch)
        best = [
            most_probable(self._probabilities(counts[start : start + CHUNK_ROWS]), size)
            for start in range(0, len(batch) or 1, CHUNK_ROWS)
        ]
        paths, probabilities = map(np.concatenate, zip(*best, strict=True))
        return as_shortlist(paths, probabilities, batch, self.documents.words)

    def _probabilities(self, counts: Any) -> Array:
        vectors = self.documents.vectors(counts)
        if self.final is None:
            return self.members[0].probabilities(vectors)
        joined = np.hstack([vectors, *(member.probabilities(vectors) for member in self.members)])
        return self.final.probabilities(joined)


def most_probable(probabilities: Array, size: int) -> tuple[Array, Array]:
    paths = np.argsort(-probabilities, axis=1, kind="stable")[:, :size].astype(np.int32)
    return paths, np.take_along_axis(probabilities, paths, axis=1)


def as_shortlist(paths: Array, probabilities: Array, batch: Batch, words: WordVectors) -> Shortlist:
    """A forest's votes are its only opinion, so the ranker has just to calibrate them."""
    known_in_title, known_in_description = (
        np.diff(np.append(0, np.cumsum(words.vocabulary.numbers(field.hashes) >= 0))[field.rows])
        for field in (batch.titles, batch.descriptions)
    )
    title_words = np.diff(batch.titles.rows)
    return Shortlist(
        paths,
        np.log(probabilities + np.float32(0.01))[:, :, None],
        ((title_words - known_in_title) / np.maximum(title_words, 1)).astype(np.float32),
        known_in_title + known_in_description > 0,
    )
