"""Fits the linear first level."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from sklearn.preprocessing import normalize

from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.kinds import SPELLING
from listing_tagger.featurizers.term_training import learn_terms
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category import targets
from listing_tagger.models.category.linear.expansion import expansion
from listing_tagger.models.category.linear.folding import best_classes, fold, pack
from listing_tagger.models.category.linear.level import LinearMembers
from listing_tagger.models.category.linear.svm import fit_svms
from listing_tagger.models.category.recipe import LinearLevel, LinearMember
from listing_tagger.models.category.rows import TrainingRows
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.targets import Classes
from listing_tagger.models.stacking import cross_fit
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array
from listing_tagger.progress import step

_BAYES_SMOOTHING = 30
_USUAL_GRAM_WEIGHT = 0.15
_DRAFT_ROWS = 300_000
# With many rows, each path meets enough rivals even when each row names only a few.
_MOST_LESSONS, _FEWEST_RIVALS = 10_000_000, 4
_FIRST_GUESS = LinearMember(
    learner="centroid",
    features={"tfidf": 1, "pairs": 0.5},
    weights_per_term=64,
    smallest_effect=0.0,
)


def cross_fit_linear(
    rows: TrainingRows, settings: LinearLevel, words: WordVectors | None, shortlist_size: int
) -> tuple[LinearMembers, Shortlist]:
    paths, round_count = rows.taught, len(np.unique(rows.folds)) + 1
    rounds = iter(range(1, round_count + 1))

    def fit(some: Array) -> LinearMembers:
        some = some[paths[some] >= 0]
        with step(f"Categories: fitting the first level, round {next(rounds)} of {round_count}"):
            return fit_linear_members(
                rows.batch.take(some), paths[some], rows.taxonomy, settings, words, rows.seed
            )

    def predict(members: LinearMembers, some: Array) -> Shortlist:
        return members.shortlist(rows.batch.take(some), shortlist_size)

    return cross_fit(fit, predict, rows.folds)


def fit_linear_members(
    batch: Batch,
    paths: Array,
    taxonomy: Taxonomy,
    settings: LinearLevel,
    words: WordVectors | None,
    seed: int,
) -> LinearMembers:
    counts = np.bincount(paths, minlength=len(taxonomy))
    # Each path's own name is one more example of it: the best evidence for a rare path.
    names = [Listing("name", path[-1][:200], " ".join(path[:-1])) for path in taxonomy.paths]
    batch = Batch([*batch.listings, *names])
    paths = np.concatenate([paths, np.arange(len(taxonomy), dtype=np.int32)])
    learned = learn_terms(
        batch, settings.most_terms, settings.description_words, settings.rarity_power
    )
    rows = _Examples(learned.matrix(batch), paths, np.zeros((len(paths), 0), np.int32))
    usual_weight = np.maximum(rows.terms.sum(axis=0) / learned.counts, 0.01)
    usual_weight[learned.kinds == SPELLING] = _USUAL_GRAM_WEIGHT
    generator = np.random.default_rng(seed)

    def fit(member: LinearMember) -> list[tuple[Classes, sparse.csr_array]]:
        expand = expansion(member.features, learned, words)
        taught = rows.for_member(member, len(taxonomy), generator)
        features = taught.terms @ expand
        # A term seen in few listings says something about few classes.
        kept = np.minimum(member.weights_per_term, member.weights_per_term // 4 + learned.counts)
        tables = []
        depths = member.depths or range(1, taxonomy.depth)
        for classes in targets.classes_of(member.target, taxonomy, depths):
            weights = _learn(member, features, taught, classes, generator)
            tables.append(
                (classes, fold(expand, weights, kept, member.smallest_effect / usual_weight))
            )
        return tables

    # SVMs learn against the paths that a rougher model confuses with each row's own: first by
    # nearest centroid, then by a draft of the first member.
    first = next(iter(settings.members.values()))
    most_rivals = max(member.rivals for member in settings.members.values())
    rough = best_classes(fit(_FIRST_GUESS)[0][1], rows.terms, most_rivals)
    rows.rivals = rough
    draft = best_classes(fit(replace(first, most_rows=_DRAFT_ROWS))[0][1], rows.terms, most_rivals)
    rows.rivals = np.stack([draft, rough], axis=2).reshape(len(paths), -1)

    fitted = [(name, *one) for name, member in settings.members.items() for one in fit(member)]
    columns = np.full((len(taxonomy), len(fitted), taxonomy.depth), -1, np.int32)
    offset = 0
    for opinion, (_, classes, _) in enumerate(fitted):
        slots = classes.of_path
        columns[:, opinion, : slots.shape[1]] = np.where(slots >= 0, slots + offset, -1)
        offset += classes.size
    priors = np.column_stack([np.log1p(counts), (taxonomy.path_nodes >= 0).sum(axis=1)])
    return LinearMembers(
        learned.terms,
        pack([table for _, _, table in fitted]),
        columns,
        priors.astype(np.float32),
        [name for name, _, _ in fitted] + ["examples", "path_length"],
    )


@dataclass
class _Examples:
    """Training rows. The last ones are the paths' names."""

    terms: sparse.csr_array
    paths: Array
    rivals: Array

    def for_member(
        self, member: LinearMember, name_count: int, generator: np.random.Generator
    ) -> "_Examples":
        examples = len(self.paths) - name_count
        if member.most_rows is None or member.most_rows >= examples:
            return self
        sample = np.sort(generator.choice(examples, member.most_rows, replace=False))
        kept = np.concatenate([sample, np.arange(examples, len(self.paths))])
        return _Examples(self.terms[kept], self.paths[kept], self.rivals[kept])


def _learn(
    member: LinearMember,
    features: sparse.csr_array,
    rows: _Examples,
    classes: Classes,
    generator: np.random.Generator,
) -> sparse.csr_array:
    """Features × classes."""
    taught = classes.sample(rows.paths, generator)
    members = _membership(classes, rows.paths[taught, None], taught, len(rows.paths))
    if member.learner == "svm":
        rival_count = min(member.rivals, max(_MOST_LESSONS // len(rows.paths), _FEWEST_RIVALS))
        rivals = rows.rivals[taught, : 2 * rival_count]
        lessons = (2 * members - _membership(classes, rivals, taught, len(rows.paths))).sign()
        return fit_svms(features, lessons, member.cost, member.positive_weight)
    totals = members.astype(np.float32) @ features
    if member.learner == "bayes":
        # How much likelier a feature is in a class than overall, shrunk for thin evidence.
        totals.data = np.maximum(totals.data, 0)
        overall = totals.sum(axis=0) + 0.01
        sizes = np.repeat(totals.sum(axis=1) + _BAYES_SMOOTHING, np.diff(totals.indptr))
        expected = sizes * (overall / overall.sum())[totals.indices]
        totals.data = np.log1p(totals.data / expected).astype(np.float32)
        return totals.T.tocsr()
    return (normalize(totals) if totals.shape[1] else totals).T.tocsr()


def _membership(classes: Classes, paths: Array, rows: Array, row_count: int) -> sparse.csr_array:
    """Classes × rows: 1 where any of a row's `paths` belongs to the class."""
    numbers = classes.of_path[paths].reshape(len(rows), -1)
    present = numbers >= 0
    sizes = np.zeros(row_count + 1, np.int64)
    sizes[rows + 1] = present.sum(axis=1)
    parts = np.ones(sizes.sum(), np.bool_), numbers[present], np.cumsum(sizes).astype(np.int32)
    by_row = sparse.csc_array(parts, (classes.size, row_count))
    matrix = by_row.tocsr()
    matrix.sum_duplicates()
    return matrix.astype(np.int8)
