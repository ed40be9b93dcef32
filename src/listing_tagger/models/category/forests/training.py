"""Algorithm 4: trains the paper's ensemble of forests."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from listing_tagger.errors import UserError
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.confusion import confusion_groups
from listing_tagger.models.category.forests.members import (
    Documents,
    FinalClassifier,
    ForestClassifier,
    ForestMembers,
    GateAndExperts,
    in_chunks,
    most_probable,
)
from listing_tagger.models.category.recipe import ForestLayer, Target
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.training_data import (
    Classes,
    TrainingData,
    classes_of,
    path_wise,
)
from listing_tagger.models.stacking import cross_fit
from listing_tagger.models.tree_conversion import average, from_scikit_learn
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array
from listing_tagger.progress import step

# scikit-learn keeps nodes × classes densely, so only a few trees exist in that form at a time.
_TREES_AT_ONCE = 2

Features = Callable[[Array], Array]
"""Gives the dense features of some rows. Those of a whole catalogue would not fit in memory."""


def cross_fit_forests(
    data: TrainingData, shortlist: Shortlist, settings: ForestLayer, words: WordVectors
) -> tuple[ForestMembers, Shortlist]:
    if not len(words.idf) or len(np.unique(data.folds[data.member_paths >= 0])) < 2:
        raise UserError("Too few labelled rows for random forests. Add rows, or use `fast`.")
    documents = Documents(words, settings.representation, settings.tfidf_words)
    trainer = _Trainer(data, settings, documents, shortlist.paths.shape[1])
    members = [member for name in settings.members for member in trainer.members(name)]
    final = trainer.final_classifier(members) if settings.final_classifier else None
    forests = ForestMembers(documents, [m.model for m in members], final.model if final else None)
    return forests, forests.with_votes(data.batch, shortlist, (final or members[0]).probabilities)


class _Votes(NamedTuple):
    """Each row's most probable classes, best first. Few classes get a vote from any tree."""

    classes: Array
    shares: Array


class _CrossFitted(NamedTuple):
    model: Any
    class_count: int
    held_out: _Votes

    def probabilities(self, rows: Array) -> Array:
        table = np.zeros((len(rows), self.class_count), np.float32)
        np.put_along_axis(table, self.held_out.classes[rows], self.held_out.shares[rows], axis=1)
        return table


class _Trainer:
    def __init__(
        self, data: TrainingData, settings: ForestLayer, documents: Documents, shortlist_size: int
    ) -> None:
        self.folds, self.paths, self.taxonomy = data.folds, data.member_paths, data.taxonomy
        self.settings, self.vote_count = settings, max(2 * settings.trees, shortlist_size)
        self.documents, self.counts = documents, documents.counts(data.batch)
        self.generator, self.path_wise = np.random.default_rng(data.seed), path_wise(data.taxonomy)

    def members(self, name: Target | Literal["experts"]) -> list[_CrossFitted]:
        if name == "experts":
            grow = partial(self._gate_and_experts, self._confused_paths())
            return [self._cross_fit("gate and expert", grow, self._vectors, len(self.taxonomy))]
        each = classes_of(name, self.taxonomy, range(1, self.taxonomy.depth + 1))
        return [self._member(f"{name}-wise", classes) for classes in each]

    def final_classifier(self, members: list[_CrossFitted]) -> _CrossFitted:
        joined = partial(self._joined, members)
        return self._cross_fit("final", partial(self._final, joined), joined, len(self.taxonomy))

    def _member(self, name: str, classes: Classes) -> _CrossFitted:
        grow = partial(self._forest, self._vectors, classes)
        return self._cross_fit(name, grow, self._vectors, classes.size)

    def _confused_paths(self) -> list[list[int]]:
        predicted = self._member("weak", self.path_wise).held_out.classes[:, 0]
        rule = self.settings.experts.threshold, self.settings.experts.connectivity
        return confusion_groups(self.paths, predicted, len(self.taxonomy), *rule)

    def _vectors(self, rows: Array) -> Array:
        return self.documents.vectors(self.counts[rows])

    def _joined(self, members: list[_CrossFitted], rows: Array) -> Array:
        return np.hstack([self._vectors(rows), *(m.probabilities(rows) for m in members)])

    def _final(self, joined: Features, rows: Array) -> FinalClassifier:
        sample = self.generator.permutation(rows)[: self.settings.most_rows]
        selected = _select(joined(sample), self.paths[sample], self.settings)
        forest = self._forest(lambda some: joined(some)[:, selected], self.path_wise, rows)
        return FinalClassifier(selected, forest)

    def _gate_and_experts(self, groups: list[list[int]], rows: Array) -> GateAndExperts:
        group_of_path = np.full(len(self.taxonomy), -1, np.int32)
        experts: list[ForestClassifier] = []
        for group in groups:
            # A path that joins two bi-connected groups stays with the larger.
            free = [path for path in group if group_of_path[path] < 0]
            own_rows = rows[np.isin(self.paths[rows], free)]
            if len(free) > 1 and len(own_rows):
                group_of_path[free] = len(experts)
                experts.append(self._forest(self._vectors, self.path_wise, own_rows))
        alone = group_of_path < 0
        group_of_path[alone] = len(experts) + np.arange(alone.sum())
        classes = Classes(group_of_path[:, None], int(group_of_path.max()) + 1)
        return GateAndExperts(self._forest(self._vectors, classes, rows), experts, group_of_path)

    def _forest(self, features: Features, classes: Classes, rows: Array) -> ForestClassifier:
        """A row that belongs to several classes, as in the node-wise member, teaches each."""
        rows = rows[classes.sample(self.paths[rows], self.generator)]
        memberships = classes.of_path[self.paths[rows]]
        rows, labels = rows[np.nonzero(memberships >= 0)[0]], memberships[memberships >= 0]
        batches = range(0, self.settings.trees, _TREES_AT_ONCE)
        groves = [self._grove(features, rows, labels, classes.size) for _ in batches]
        shares = sparse.vstack([shares for _, shares in groves], format="csr")
        forest = average([forest for forest, _ in groves])
        return ForestClassifier(forest, shares.indptr, shares.indices, shares.data, classes.size)

    def _grove(
        self, features: Features, rows: Array, labels: Array, width: int
    ) -> tuple[Forest, sparse.csr_array]:
        sample = self.generator.permutation(len(rows))[: self.settings.most_rows]
        seed = self.generator.integers(2**31)
        grove = RandomForestClassifier(_TREES_AT_ONCE, n_jobs=-1, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            grove.fit(features(rows[sample]), labels[sample])
        trees = [estimator.tree_ for estimator in grove.estimators_]
        shares = sparse.vstack(
            [sparse.csr_array(t.value[:, 0] * (t.children_left < 0)[:, None]) for t in trees],
            format="csr",
        )
        parts = shares.data.astype(np.float32), grove.classes_[shares.indices], shares.indptr
        return from_scikit_learn(grove), sparse.csr_array(parts, (shares.shape[0], width))

    def _cross_fit(self, name: str, grow: Callable, features: Features, width: int) -> _CrossFitted:
        with step(f"Categories: growing the {name} forests"):
            model, votes = cross_fit(
                lambda rows: grow(rows[self.paths[rows] >= 0]),
                partial(self._votes, features),
                self.folds,
            )
        return _CrossFitted(model, width, votes)

    def _votes(self, features: Features, model: Any, rows: Array) -> _Votes:
        classes, votes = [], []
        for chunk in in_chunks(rows):
            probabilities = model.probabilities(features(chunk))
            classes.append(most_probable(probabilities, self.vote_count).astype(np.int32))
            votes.append(np.take_along_axis(probabilities, classes[-1], axis=1))
        return _Votes(np.concatenate(classes), np.concatenate(votes))


def _select(features: Array, paths: Array, settings: ForestLayer) -> Array:
    """The columns that say most about the path."""
    varied = np.flatnonzero(np.ptp(features, axis=0) > 0)
    if not len(varied):
        return np.zeros(1, np.int64)
    if settings.selection == "anova":
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = f_classif(features[:, varied], paths)[0]
    else:
        # Most values are zero, so each column is read as zero, below zero or above it.
        scores = np.array([mutual_info_score(paths, np.sign(features[:, c])) for c in varied])
    return np.sort(varied[np.argsort(-scores)[: settings.selected_features]])
