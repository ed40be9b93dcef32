"""What the category ensemble learns from: its rows, and the classes that its members predict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.category.recipe import Target
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

DUMMY_SHARE = 0.1


@dataclass(frozen=True)
class TrainingData:
    """The rows given, then a copy of each labelled one without some of its optional fields.

    From the copies the ranker learns which members to believe, and how sure to be, when a listing
    lacks a field that the catalogue had. The members never see them: that costs accuracy.
    """

    taxonomy: Taxonomy
    seed: int
    batch: Batch
    is_given: Array
    origins: Array
    """The given row that each row is, or is a copy of."""
    paths: Array
    """-1 for a row with no category."""
    folds: Array
    families: Array
    weights: Array
    """Lower in a larger family, whose rows all say much the same thing."""
    has_examples: Array
    """Whether the members that scored the row had seen any listing of its path."""

    @classmethod
    def of(
        cls,
        batch: Batch,
        paths: Array,
        folds: Array,
        families: Array,
        taxonomy: Taxonomy,
        seed: int,
    ) -> "TrainingData":
        title_only = np.random.default_rng(seed).random(len(batch)) < 0.5
        copies: dict[int, Listing] = {}
        for row in np.flatnonzero(paths >= 0).tolist():
            full = batch.listings[row]
            if title_only[row] and (full.description or full.brand or full.seller_category):
                copies[row] = Listing(full.id, full.title)
            elif full.brand or full.seller_category:
                copies[row] = replace(full, brand=None, seller_category=None)
        origins = np.array([*range(len(batch)), *copies])
        is_given = np.arange(len(origins)) < len(batch)
        whole = Batch([*batch.listings, *copies.values()]) if copies else batch
        weights = np.bincount(families)[families].astype(np.float32) ** -0.5
        in_fold = np.unique(np.column_stack([paths, folds])[paths >= 0], axis=0)
        has_examples = np.isin(paths, np.flatnonzero(np.bincount(in_fold[:, 0]) > 1))
        # Where the taxonomy has paths with no label, such rows stand for those paths' listings.
        if in_fold.size and len(np.unique(in_fold[:, 0])) < len(taxonomy):
            has_examples = paths >= 0
        copied = (column[origins] for column in (paths, folds, families, weights, has_examples))
        return cls(taxonomy, seed, whole, is_given, origins, *copied)

    def take(self, rows: Array) -> "TrainingData":
        columns = (getattr(self, field.name)[rows] for field in fields(self)[3:])
        return TrainingData(self.taxonomy, self.seed, self.batch.take(rows), *columns)

    @property
    def member_paths(self) -> Array:
        """The paths that members learn from, and -1 for the rows that they only predict."""
        return np.where(self.is_given, self.paths, -1)


class Classes(NamedTuple):
    """How a path-wise, node-wise or depth-wise classifier turns paths into its classes."""

    of_path: Array
    """Paths × slots: the classes that each path belongs to, padded with -1."""
    size: int
    dummy: int | None = None
    """The class of paths that end above a depth-wise classifier's depth."""

    def sample(self, paths: Array, generator: np.random.Generator) -> Array:
        """The rows to learn from: all but nine in ten of the dummy class, which would swamp."""
        is_dummy = self.of_path[paths, 0] == self.dummy
        dummies = generator.permutation(np.flatnonzero(is_dummy))
        is_dummy[dummies[: math.ceil(DUMMY_SHARE * len(dummies))]] = False
        return np.flatnonzero(~is_dummy)


def path_wise(taxonomy: Taxonomy) -> Classes:
    return Classes(np.arange(len(taxonomy), dtype=np.int32)[:, None], len(taxonomy))


def node_wise(taxonomy: Taxonomy) -> Classes:
    return Classes(taxonomy.path_nodes, len(taxonomy.nodes))


def depth_wise(taxonomy: Taxonomy, depth: int) -> Classes:
    nodes, numbers = np.unique(taxonomy.path_nodes[:, depth - 1], return_inverse=True)
    return Classes(numbers.astype(np.int32)[:, None], len(nodes), 0 if nodes[0] < 0 else None)


def classes_of(target: Target, taxonomy: Taxonomy, depths: Iterable[int]) -> list[Classes]:
    """One classifier's classes, or for the depth-wise target one classifier's at each depth."""
    if target == "depth":
        return [depth_wise(taxonomy, depth) for depth in depths if depth <= taxonomy.depth]
    return [path_wise(taxonomy) if target == "path" else node_wise(taxonomy)]
