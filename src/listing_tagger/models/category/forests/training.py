"""Algorithm 4: trains the paper's ensemble of forests."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from listing_tagger.errors import UserError
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.confusion import confusion_groups
from listing_tagger.models.category.forests.growing import Grower
from listing_tagger.models.category.forests.members import (
    Documents,
    FinalClassifier,
    ForestMembers,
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
from listing_tagger.parts import Array
from listing_tagger.progress import step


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
        counts = documents.counts(data.batch)
        self.grower = Grower(
            lambda rows: documents.vectors(counts[rows]),
            self.paths,
            settings.trees,
            settings.most_rows,
            np.random.default_rng(data.seed),
        )

    def members(self, name: Target | Literal["experts"]) -> list[_CrossFitted]:
        if name == "experts":
            return [self._gate_and_experts()]
        each = classes_of(name, self.taxonomy, range(1, self.taxonomy.depth + 1))
        return [self._forest(f"{name}-wise", classes) for classes in each]

    def final_classifier(self, members: list[_CrossFitted]) -> _CrossFitted:
        joined = partial(self._joined, members)
        grow = partial(self._grow_final, joined)
        return self._cross_fit("final", grow, joined, len(self.taxonomy))

    def _forest(self, name: str, classes: Classes) -> _CrossFitted:
        grow = partial(self.grower.forest, classes=classes)
        return self._cross_fit(name, grow, self.grower.features, classes.size)

    def _gate_and_experts(self) -> _CrossFitted:
        path_count, experts = len(self.taxonomy), self.settings.experts
        predicted = self._forest("weak", path_wise(self.taxonomy)).held_out.classes[:, 0]
        rule = experts.threshold, experts.connectivity
        groups = confusion_groups(self.paths, predicted, path_count, *rule)
        grow = partial(self.grower.gate_and_experts, groups=groups, path_count=path_count)
        return self._cross_fit("gate and expert", grow, self.grower.features, path_count)

    def _joined(self, members: list[_CrossFitted], rows: Array) -> Array:
        return np.hstack([self.grower.features(rows), *(m.probabilities(rows) for m in members)])

    def _grow_final(self, joined: Callable[[Array], Array], rows: Array) -> FinalClassifier:
        sample = self.grower.generator.permutation(rows)[: self.settings.most_rows]
        selected = _select(joined(sample), self.paths[sample], self.settings)
        grower = replace(self.grower, features=lambda some: joined(some)[:, selected])
        return FinalClassifier(selected, grower.forest(rows, path_wise(self.taxonomy)))

    def _cross_fit(
        self, name: str, grow: Callable, features: Callable, class_count: int
    ) -> _CrossFitted:
        with step(f"Categories: growing the {name} forests"):
            model, votes = cross_fit(
                lambda rows: grow(rows[self.paths[rows] >= 0]),
                partial(self._votes, features),
                self.folds,
            )
        return _CrossFitted(model, class_count, votes)

    def _votes(self, features: Callable, model: Any, rows: Array) -> _Votes:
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
