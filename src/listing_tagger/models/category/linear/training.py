"""Fits the linear members."""

from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.term_training import learn_terms
from listing_tagger.featurizers.terms import SPELLING
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.linear.expansion import expansion
from listing_tagger.models.category.linear.folding import best_classes, fold, pack
from listing_tagger.models.category.linear.members import LinearMembers
from listing_tagger.models.category.linear.model_training import MODELS, Examples
from listing_tagger.models.category.recipe import LinearLayer, LinearMember
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.training_data import Classes, TrainingData, classes_of
from listing_tagger.models.stacking import cross_fit
from listing_tagger.parts import Array
from listing_tagger.progress import step

PRIOR_NAMES = ["examples", "path_length"]

_USUAL_GRAM_WEIGHT = 0.15
_DRAFT_ROWS = 300_000
_NEAREST_CENTROID = LinearMember(
    model="centroid", features={"tfidf": 1, "pairs": 0.5}, weights_per_term=64, smallest_effect=0.0
)


def cross_fit_linear(
    data: TrainingData, shortlist: Shortlist, settings: LinearLayer, words: WordVectors | None
) -> tuple[LinearMembers, Shortlist]:
    return cross_fit(
        partial(_fit_round, data, settings, words),
        lambda members, rows: members.score(data.batch.take(rows), shortlist.take(rows)),
        data.folds,
    )


def _fit_round(
    data: TrainingData, settings: LinearLayer, words: WordVectors | None, rows: Array
) -> LinearMembers:
    # There is a round for each fold that is left out, and a last one with them all.
    is_read = [*np.isin(np.unique(data.folds), data.folds[rows]), False]
    round_name = f"round {is_read.index(False) + 1} of {len(is_read)}"
    with step(f"Categories: fitting the first layer, {round_name}"):
        return fit_linear(data, rows[data.member_paths[rows] >= 0], settings, words)


def fit_linear(
    data: TrainingData, rows: Array, settings: LinearLayer, words: WordVectors | None
) -> LinearMembers:
    taxonomy, trainer = data.taxonomy, _Trainer(data, rows, settings, words)
    trainer.mine_hard_negatives()
    fitted = [one for item in settings.members.items() for one in trainer.fit(*item)]

    columns = np.full((len(taxonomy), len(fitted), taxonomy.depth), -1, np.int32)
    offset = 0
    for index, classifier in enumerate(fitted):
        slots = classifier.classes.of_path
        columns[:, index, : slots.shape[1]] = np.where(slots >= 0, slots + offset, -1)
        offset += classifier.classes.size
    # Scaled to the whole catalogue. Otherwise every path would have more examples when it is
    # served than when its thresholds were set, and the ranker would be surer than it was then.
    scale = np.count_nonzero(data.member_paths >= 0) / max(len(rows), 1)
    counts = scale * np.bincount(data.paths[rows], minlength=len(taxonomy))
    priors = np.column_stack([np.log1p(counts), (taxonomy.path_nodes >= 0).sum(axis=1)])
    return LinearMembers(
        trainer.learned.terms,
        pack([classifier.weights for classifier in fitted]),
        columns,
        priors.astype(np.float32),
        [classifier.member for classifier in fitted] + PRIOR_NAMES,
    )


class _Classifier(NamedTuple):
    """A member has one, or one for each depth."""

    member: str
    classes: Classes
    weights: sparse.csr_array
    """Terms × classes."""


class _Trainer:
    """Holds what the members fitted on one set of rows share."""

    def __init__(
        self, data: TrainingData, rows: Array, settings: LinearLayer, words: WordVectors | None
    ) -> None:
        self.taxonomy, self.members, self.words = data.taxonomy, settings.members, words
        self.generator = np.random.default_rng(data.seed)
        # Each path's own name is one more example of it: the best evidence for a rare path.
        names = [
            Listing("name", f"{path[-1][:200]} {text[:2_000]}".rstrip(), " ".join(path[:-1]))
            for path, text in self.taxonomy.described()
        ]
        batch = Batch([*data.batch.take(rows).listings, *names])
        self.paths = np.concatenate([data.paths[rows], np.arange(len(names), dtype=np.int32)])
        self.learned = learn_terms(
            batch, settings.most_terms, settings.description_words, settings.idf_power
        )
        self.terms = self.learned.matrix(batch)
        self.usual_weight = np.maximum(self.terms.sum(axis=0) / self.learned.counts, 0.01)
        self.usual_weight[self.learned.kinds == SPELLING] = _USUAL_GRAM_WEIGHT
        self.negatives = np.zeros((len(batch), 0), np.int32)

    def mine_hard_negatives(self) -> None:
        """Finds the paths that each row could be mistaken for, which the SVMs learn against.

        They come first from the nearest centroids, and then also from a draft of the first member.
        """
        rough = self.negatives = self._best_paths(_NEAREST_CENTROID)
        first = next(iter(self.members.values()))
        draft = self._best_paths(replace(first, most_rows=_DRAFT_ROWS))
        self.negatives = np.stack([draft, rough], axis=2).reshape(len(self.paths), -1)

    def fit(self, name: str, member: LinearMember) -> list[_Classifier]:
        expand = expansion(member.features, self.learned, self.words)
        terms, paths, negatives = self._sample(member.most_rows)
        features = terms @ expand
        # A term seen in few listings says something about few classes.
        most = member.weights_per_term
        kept = np.minimum(most, most // 4 + self.learned.counts)
        smallest = member.smallest_effect / self.usual_weight
        classifiers = []
        depths = member.depths or range(1, self.taxonomy.depth)
        for classes in classes_of(member.target, self.taxonomy, depths):
            rows = classes.sample(paths, self.generator)
            examples = Examples(features, paths, negatives, rows, classes)
            weights = MODELS[member.model](examples, member)
            classifiers.append(_Classifier(name, classes, fold(expand, weights, kept, smallest)))
        return classifiers

    def _best_paths(self, member: LinearMember) -> Array:
        [path_wise] = self.fit("draft", member)
        count = max(other.hard_negatives for other in self.members.values())
        return best_classes(path_wise.weights, self.terms, count)

    def _sample(self, most_rows: int | None) -> tuple[sparse.csr_array, Array, Array]:
        """At most so many listings, and the names of all the paths."""
        listings = len(self.paths) - len(self.taxonomy)
        if most_rows is None or most_rows >= listings:
            return self.terms, self.paths, self.negatives
        sample = np.sort(self.generator.choice(listings, most_rows, replace=False))
        rows = np.concatenate([sample, np.arange(listings, len(self.paths))])
        return self.terms[rows], self.paths[rows], self.negatives[rows]
