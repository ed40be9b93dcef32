"""Algorithm 5: the paper's ensemble of forests as it serves."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.word_vectors import Representation, WordVectors
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array, Part

_CHUNK_ROWS = 1_000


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

    def familiarity(self, batch: Batch) -> tuple[Array, Array]:
        """The share of each title's words that are unknown, and whether any word is known."""
        numbers = self.words.vocabulary.numbers
        in_title, in_description = (
            np.diff(np.append(0, np.cumsum(numbers(field.hashes) >= 0))[field.rows])
            for field in (batch.titles, batch.descriptions)
        )
        title_words = np.diff(batch.titles.rows)
        unknown = (title_words - in_title) / np.maximum(title_words, 1)
        return unknown.astype(np.float32), in_title + in_description > 0

    @cached_property
    def _word_rows(self) -> Any:
        from listing_tagger.featurizers.gwbowv import REPRESENTATIONS

        rows = REPRESENTATIONS[self.representation](self.words)
        return rows[:, : self.tfidf_words] if self.representation == "tfidf" else rows


class ForestClassifier(Part, tag="forest"):
    forest: Forest
    starts: Array
    """Node `n` holds the classes and shares from `starts[n]` to `starts[n + 1]`."""
    classes: Array
    shares: Array
    class_count: int

    def probabilities(self, features: Array) -> Array:
        leaves = self.forest.leaves(features)
        return _vote(leaves, self.starts, self.classes, self.shares, self.class_count)


class GateAndExperts(Part, tag="experts"):
    """A gate chooses among groups of confused paths, and each group's expert within it."""

    gate: ForestClassifier
    experts: list[ForestClassifier]
    """For the first groups. Each later group is a single path."""
    group_of_path: Array

    def probabilities(self, features: Array) -> Array:
        within = np.tile(self.group_of_path >= len(self.experts), (len(features), 1)).astype("f4")
        for expert in self.experts:
            within += expert.probabilities(features)
        return self.gate.probabilities(features)[:, self.group_of_path] * within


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

    def score(self, batch: Batch, shortlist: Shortlist) -> Shortlist:
        counts = self.documents.counts(batch)
        return self.with_votes(batch, shortlist, lambda rows: self._probabilities(counts[rows]))

    def with_votes(
        self, batch: Batch, shortlist: Shortlist, probabilities: Callable[[Array], Array]
    ) -> Shortlist:
        """The votes, given for some rows at a time, are the one score: a ranker calibrates them."""
        paths, votes = shortlist.paths.copy(), np.empty(shortlist.paths.shape, np.float32)
        for rows in in_chunks(np.arange(len(batch))):
            by_path = probabilities(rows)
            if shortlist.is_blank:
                paths[rows] = most_probable(by_path, paths.shape[1])
            votes[rows] = np.take_along_axis(by_path, paths[rows], axis=1)
        scores = np.log(votes + np.float32(0.01))[:, :, None]
        if shortlist.is_blank:
            return Shortlist(paths, scores, *self.documents.familiarity(batch))
        return shortlist.adding(scores)

    def _probabilities(self, counts: Any) -> Array:
        vectors = self.documents.vectors(counts)
        if self.final is None:
            return self.members[0].probabilities(vectors)
        joined = np.hstack([vectors, *(member.probabilities(vectors) for member in self.members)])
        return self.final.probabilities(joined)


def in_chunks(rows: Array) -> list[Array]:
    """Dense vectors and probabilities are wide, so only a chunk of rows has them at a time."""
    return np.split(rows, range(_CHUNK_ROWS, len(rows), _CHUNK_ROWS))


def most_probable(probabilities: Array, size: int) -> Array:
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :size]


@compiled
def _vote(leaves: Array, starts: Array, classes: Array, shares: Array, class_count: int) -> Array:
    probabilities = np.zeros((len(leaves), class_count), np.float32)
    for row in range(len(leaves)):
        for leaf in leaves[row]:
            for at in range(starts[leaf], starts[leaf + 1]):
                probabilities[row, classes[at]] += shares[at] / leaves.shape[1]
    return probabilities
