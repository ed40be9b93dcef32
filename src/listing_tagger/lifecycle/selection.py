"""Which listings are most worth labelling, and random samples for audits.

A label helps with every listing that is like its own, the more so the less sure the model is of
them. Each pick is the listing that adds most to that total. This is greedy facility location,
weighted by uncertainty, and it spreads the picks out because a pick earns nothing for listings
that an earlier one has covered.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from listing_tagger.events import Label, Listing
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.featurizers.text import tokenize
from listing_tagger.lifecycle.labels import is_same_product, title_key
from listing_tagger.models.category.model import abstentions
from listing_tagger.models.families import find_families
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.stacking import assign_folds
from listing_tagger.parts import Array

# A kind of listing that a sample of this size misses is too rare to be worth an early label.
_SMALLEST_SAMPLE, _SAMPLED_PER_PICK = 20_000, 10
# Listings are compared with each other in blocks, which keeps the work linear.
_BLOCK = 5_000
# How much of two listings' similarity comes from their candidates, and not from their words.
_CANDIDATES_SHARE = 0.5
# Even a listing that the model is sure of is worth a little.
_LEAST_DOUBT = 0.05


def select(
    model: Model,
    listings: Sequence[Listing],
    count: int,
    labelled: Sequence[Listing] = (),
    seed: int = 0,
) -> list[int]:
    """The places of up to `count` listings, those most worth labelling first.

    No two are variants of one product, and none is among the `labelled`.
    """
    unseen = _in_random_order(listings, labelled, seed)
    places = list(islice(unseen, max(_SMALLEST_SAMPLE, _SAMPLED_PER_PICK * count)))
    if not places or count < 1:
        return []
    while True:
        families = _products([listings[place] for place in places])
        firsts, sizes = np.unique(families, return_counts=True)
        if len(firsts) >= count or not (more := list(islice(unseen, len(places)))):
            break
        places += more

    # One listing stands for each family. Only the latest labels count as cover: where there are
    # more, the model's confidence already shows what they have taught.
    places = [places[first] for first in firsts.tolist()]
    rows = [*(listings[place] for place in places), *labelled[-_BLOCK:]]
    predicted = abstentions(len(rows))
    for chunk in chunks_of(np.arange(len(rows))):
        predicted[chunk] = model.category.predict(Batch(rows).take(chunk))
    vectors = _vectors(rows, predicted)
    margins = predicted.probabilities[:, 0] - predicted.probabilities[:, 1]
    worth = (sizes * (1 + _LEAST_DOUBT - margins[: len(places)])).astype(np.float32)

    # Paths are numbered in tree order, so like listings fall into one block.
    in_tree_order = np.argsort(predicted.candidates[: len(places), 0], kind="stable")
    picks: list[tuple[float, int]] = []
    for block in np.array_split(in_tree_order, math.ceil(len(places) / _BLOCK)):
        covered = _similarity(vectors[block], vectors[len(places) :]).max(axis=1, initial=0)
        greedy = _greedy(_similarity(vectors[block], vectors[block]), worth[block], covered)
        picks += ((-gain, places[block[row]]) for gain, row in islice(greedy, count))
    return [place for _, place in heapq.nsmallest(count, picks)]


def sample_for_audit(
    listings: Sequence[Listing],
    count: int,
    labelled: Sequence[Listing] = (),
    seed: int | None = None,
) -> list[int]:
    """The places of up to `count` listings at random. Variants stay, as they do in traffic."""
    return list(islice(_in_random_order(listings, labelled, seed), count))


def _in_random_order(
    listings: Sequence[Listing], labelled: Sequence[Listing], seed: int | None
) -> Iterator[int]:
    """Each listing that has no label, once. Two files may give one id to different products."""
    titles = defaultdict(list)
    for row in labelled:
        titles[row.id].append(row.title)
    met = set()
    for place in map(int, np.random.default_rng(seed).permutation(len(listings))):
        listing = listings[place]
        key = listing.id, title_key(listing.title)
        is_labelled = any(is_same_product(listing.title, t) for t in titles.get(listing.id, ()))
        if not is_labelled and key not in met:
            met.add(key)
            yield place


def _products(listings: list[Listing]) -> Array:
    """For each listing, the first of its product family."""
    rows = [x if isinstance(x, Label) else Label(x.id, x.title, x.description) for x in listings]
    # Families rest on rare words, so they miss a product that fills most of the file. Its titles
    # differ only in their numbers, and such titles always share a fold.
    keys = assign_folds(Batch(rows).titles, 2**31 - 1)
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    links = np.tile(np.arange(len(rows)), 2), np.append(find_families(rows), firsts[numbers])
    graph = sparse.coo_array((np.ones(2 * len(rows)), links), (len(rows), len(rows)))
    _, groups = connected_components(graph, directed=False)
    return np.unique(groups, return_index=True)[1][groups]


def _vectors(rows: Sequence[Listing], predicted: CategoryPredictions) -> sparse.csr_array:
    """Of unit length: the TF-IDF of each title and brand, beside its candidates."""
    tokens = tokenize([f"{row.title} {row.brand or ''}" for row in rows])
    _, columns, counts = np.unique(tokens.hashes, return_inverse=True, return_counts=True)
    idf = np.log1p(len(rows) / counts)
    words = sparse.csr_array((idf[columns], columns, tokens.rows), (len(rows), len(counts) + 1))
    words.sum_duplicates()
    owners, ranks = np.nonzero(predicted.candidates >= 0)
    candidates = sparse.csr_array(
        (predicted.probabilities[owners, ranks], (owners, predicted.candidates[owners, ranks])),
        (len(rows), predicted.candidates.max(initial=0) + 1),
    )
    parts = (
        part * np.sqrt(share / (part * part).sum(axis=1).clip(1e-12))[:, None]
        for part, share in ((words, 1 - _CANDIDATES_SHARE), (candidates, _CANDIDATES_SHARE))
    )
    return sparse.hstack(list(parts), format="csr", dtype=np.float32)


def _similarity(these: sparse.csr_array, those: sparse.csr_array) -> Array:
    # Squared, since a label says little about a listing that is only somewhat like its own.
    return (these @ those.T).toarray() ** 2


def _greedy(similarity: Array, worth: Array, covered: Array) -> Iterator[tuple[float, int]]:
    """Each row with what it gains, best first. Gains only fall, so few need to be renewed."""

    def gain_of(row: int) -> float:
        return float(np.maximum(similarity[row] - covered, 0) @ worth)

    queue = [(-gain_of(row), row) for row in range(len(worth))]
    heapq.heapify(queue)
    while queue:
        _, row = heapq.heappop(queue)
        gain = gain_of(row)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            covered = np.maximum(covered, similarity[row])
            yield gain, row
