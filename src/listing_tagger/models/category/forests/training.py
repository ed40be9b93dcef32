"""Algorithm 4: trains the paper's two-level ensemble."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from listing_tagger.errors import UserError
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category import targets
from listing_tagger.models.category.confusion import confusion_groups
from listing_tagger.models.category.forests.growing import Grower
from listing_tagger.models.category.forests.level import (
    CHUNK_ROWS,
    Documents,
    FinalClassifier,
    ForestMembers,
    as_shortlist,
    most_probable,
)
from listing_tagger.models.category.recipe import ForestLevel
from listing_tagger.models.category.rows import TrainingRows
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.stacking import cross_fit
from listing_tagger.parts import Array
from listing_tagger.progress import step


class _Votes(NamedTuple):
    """A forest's probabilities, sparsely: few classes get a vote from any tree."""

    classes: Array
    probabilities: Array

    def dense(self, rows: Array, width: int) -> Array:
        table = np.zeros((len(rows), width), np.float32)
        np.put_along_axis(table, self.classes[rows], self.probabilities[rows], axis=1)
        return table


def cross_fit_forests(
    training: TrainingRows, settings: ForestLevel, words: WordVectors, shortlist_size: int
) -> tuple[ForestMembers, Shortlist]:
    batch, paths, folds, taxonomy = (
        training.batch,
        training.taught,
        training.folds,
        training.taxonomy,
    )
    if not len(words.idf) or len(np.unique(folds[paths >= 0])) < 2:
        raise UserError("Too few labelled rows for random forests. Add rows, or use `fast`.")
    documents = Documents(words, settings.representation, settings.tfidf_words)
    counts = documents.counts(batch)
    generator = np.random.default_rng(training.seed)
    grower = Grower(
        lambda rows: documents.vectors(counts[rows]),
        paths,
        settings.trees,
        settings.most_rows,
        generator,
    )
    vote_count = max(2 * settings.trees, shortlist_size)

    def held_out(name: str, grow: Callable, features: Callable) -> tuple[Any, _Votes]:
        def predict(member: Any, rows: Array) -> _Votes:
            chunks = np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
            best = [most_probable(member.probabilities(features(c)), vote_count) for c in chunks]
            return _Votes(*map(np.concatenate, zip(*best, strict=True)))

        with step(f"Categories: growing the {name} forests"):
            return cross_fit(lambda rows: grow(rows[paths[rows] >= 0]), predict, folds)

    def growers() -> Iterator[tuple[str, Callable, int]]:
        for name in settings.members:
            if name == "experts":
                path_wise = partial(grower.forest, classes=targets.path_wise(taxonomy))
                _, weak = held_out("weak", path_wise, grower.features)
                rule = settings.experts.threshold, settings.experts.connectivity
                groups = confusion_groups(paths, weak.classes[:, 0], len(taxonomy), *rule)
                grow = partial(grower.gate_and_experts, groups=groups, path_count=len(taxonomy))
                yield "gate and expert", grow, len(taxonomy)
                continue
            for classes in targets.classes_of(name, taxonomy, range(1, taxonomy.depth + 1)):
                yield f"{name}-wise", partial(grower.forest, classes=classes), classes.size

    fitted = [(*held_out(name, grow, grower.features), width) for name, grow, width in growers()]
    final, answers = None, fitted[0][1]
    if settings.final_classifier:

        def joined(rows: Array) -> Array:
            by_member = [votes.dense(rows, width) for _, votes, width in fitted]
            return np.hstack([grower.features(rows), *by_member])

        def selected_from(rows: Array, selected: Array) -> Array:
            return joined(rows)[:, selected]

        def grow_final(rows: Array) -> FinalClassifier:
            sample = generator.permutation(rows)[: settings.most_rows]
            selected = _select(joined(sample), paths[sample], settings)
            reduced = replace(grower, features=partial(selected_from, selected=selected))
            return FinalClassifier(selected, reduced.forest(rows, targets.path_wise(taxonomy)))

        final, answers = held_out("final", grow_final, joined)
    members = ForestMembers(documents, [member for member, _, _ in fitted], final)
    best = (np.ascontiguousarray(column[:, :shortlist_size]) for column in answers)
    return members, as_shortlist(next(best), next(best), batch, words)


def _select(features: Array, paths: Array, settings: ForestLevel) -> Array:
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
