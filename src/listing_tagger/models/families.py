"""Product families: the rows that are sizes, colours or repeats of one product.

A model that has seen one of them knows the others, so they are held out together and count as one
piece of evidence. No list of colours or sizes is used, so every language is treated alike: the
rare words of a title name the product, and the common ones are its options.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from listing_tagger.events import Label
from listing_tagger.featurizers.batch import chunks_of
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import DIGIT, HASH_SEED, character_tables, mix, tokenize
from listing_tagger.parts import Array

# Two rows are near-duplicates from this similarity.
_LEAST_SIMILARITY = 0.65
# What all of a family's rows share must be worth this much of a title, which stops chains.
_LEAST_CORE = 0.5
# Options tend to follow a separator, late in the title. A difference there counts for less.
_SEPARATOR = re.compile(r"[-–—,(\[|/:;，、（【،]|(?<=[\u0e00-\u0eff\u3040-\u9fff])\s")
_EARLIEST_OPTIONS, _OPTION_COST = 0.3, 0.25
_SKETCH_SIZE = 8
# A passage is boilerplate when more rows have it than this number, or this share of them.
_BOILERPLATE_ROWS, _BOILERPLATE_SHARE = 200, 0.2
_ORDERINGS, _NEIGHBOURS = 10, 2


class _Features(NamedTuple):
    """Each row's title words and description passages, sorted by hash within the row."""

    hashes: Array
    gains: Array
    """What a feature adds to the similarity of two rows that both have it."""
    costs: Array
    """What it takes away when only one has it."""
    rows: Array


def find_families(rows: Sequence[Label]) -> Array:
    """For each row, the number of the first row of its family. Labels play no part."""
    if not rows:
        return np.zeros(0, np.int64)
    features = _features(rows)
    found = [_similar_pairs(features, _ordering(features, seed)) for seed in range(_ORDERINGS)]
    pairs, similarities = map(np.concatenate, zip(*found, strict=True))
    closest_first = pairs[np.argsort(-similarities, kind="stable")]
    return _join(features, _first_of_group(rows), closest_first)


def _first_of_group(rows: Sequence[Label]) -> Array:
    """A parent row often has no group id of its own, and its variants name it by its id."""
    named = {row.group_id for row in rows}
    firsts: dict[str | int, int] = {}
    groups = (row.group_id or (row.id if row.id in named else at) for at, row in enumerate(rows))
    return np.array([firsts.setdefault(group, at) for at, group in enumerate(groups)])


def _features(rows: Sequence[Label]) -> _Features:
    parts = [_features_of_chunk(chunk) for chunk in chunks_of(rows)]
    hashes, cost_shares, is_passage, sizes = map(np.concatenate, zip(*parts, strict=True))
    _, numbers, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    counts, owners = counts[numbers], np.repeat(np.arange(len(rows)), sizes)

    weights = np.where(is_passage, 0, np.log((len(rows) + 1) / counts) ** 2)
    # A whole description weighs as much as its title.
    passage_weights = np.bincount(owners, weights, len(rows))[owners] / _SKETCH_SIZE
    is_boilerplate = counts > min(_BOILERPLATE_ROWS, _BOILERPLATE_SHARE * len(rows))
    gains = np.where(is_passage & ~is_boilerplate, passage_weights, weights) * (counts > 1)
    costs = weights * cost_shares
    return _Features(hashes, gains.astype("f4"), costs.astype("f4"), np.append(0, sizes.cumsum()))


def _features_of_chunk(rows: Sequence[Label]) -> tuple[Array, Array, Array, Array]:
    titles = tokenize([row.title for row in rows])
    stem_sizes = np.diff(tokenize([_stem(row.title) for row in rows]).rows)
    kinds, _ = character_tables()
    digits = np.append(0, np.cumsum(kinds.take(titles.letters, mode="clip") == DIGIT))
    has_digit = np.diff(digits[titles.starts]) > 0
    title_of = np.repeat(np.arange(len(rows)), np.diff(titles.rows))
    is_option = np.arange(len(title_of)) - titles.rows[title_of] >= stem_sizes[title_of]
    # Rows may differ freely in their numbers, which are sizes and stock codes.
    cost_shares = np.where(has_digit, 0, np.where(is_option, _OPTION_COST, 1))

    descriptions = tokenize([row.description for row in rows])
    described = np.flatnonzero(np.diff(descriptions.rows) >= 3)
    passages = _sketches(descriptions.hashes, descriptions.rows)[described].ravel()

    hashes = np.append(titles.hashes, passages)
    owners = np.append(title_of, described.repeat(_SKETCH_SIZE))
    order = np.lexsort((hashes, owners))
    kept = order[
        (np.diff(owners[order], prepend=-1) > 0) | (hashes[order] != np.roll(hashes[order], 1))
    ]
    cost_shares = np.pad(cost_shares, (0, len(passages)))
    sizes = np.bincount(owners[kept], minlength=len(rows))
    return hashes[kept], cost_shares[kept], kept >= len(title_of), sizes


def _stem(title: str) -> str:
    """The title without what looks like its options."""
    if separator := _SEPARATOR.search(title, int(_EARLIEST_OPTIONS * len(title))):
        return title[: separator.start()]
    # In a script without spaces, nothing need mark where the options begin.
    return title if " " in title or title.isascii() else title[: -(len(title) // 3) or None]


@compiled
def _sketches(words: Array, rows: Array) -> Array:
    """MinHash of each text's runs of three words: like texts agree in most of the values."""
    sketches = np.full((len(rows) - 1, _SKETCH_SIZE), ~np.uint64(0))
    for row in range(len(sketches)):
        for at in range(rows[row], rows[row + 1] - 2):
            passage = mix(mix(mix(HASH_SEED, words[at]), words[at + 1]), words[at + 2])
            for seed in range(_SKETCH_SIZE):
                sketches[row, seed] = min(sketches[row, seed], mix(mix(passage, seed), seed))
    return sketches


def _ordering(features: _Features, seed: int) -> Array:
    return np.argsort(_sort_keys(features, seed), kind="stable")


@compiled
def _sort_keys(features: _Features, seed: int) -> Array:
    """Three features of each row, drawn by weighted MinHash, so that like rows sort together."""
    hashes, gains, _, rows = features
    keys = np.zeros(len(rows) - 1, np.uint64)
    draws = np.empty(len(hashes))
    for at in range(len(hashes)):
        draws[at] = -np.log((mix(mix(hashes[at], seed), seed) + 1.0) / 2.0**64) / gains[at]
    for row in range(len(keys)):
        for _ in range(3 if rows[row + 1] > rows[row] else 0):
            first = rows[row] + draws[rows[row] : rows[row + 1]].argmin()
            bits = hashes[first] & np.uint64(2**21 - 1) if draws[first] < np.inf else np.uint64(0)
            keys[row], draws[first] = keys[row] << np.uint64(21) | bits, np.inf
    return keys


@compiled
def _similar_pairs(features: _Features, order: Array) -> tuple[Array, Array]:
    """Each row is compared with a few neighbours only, which keeps the work linear."""
    hashes, gains, costs, rows = features
    pairs = np.empty((_NEIGHBOURS * len(order), 2), np.int32)
    similarities, count = np.empty(len(pairs), np.float32), 0
    for place, one in enumerate(order):
        for other in order[place + 1 : place + 1 + _NEIGHBOURS]:
            gain, at = 0.0, rows[other]
            cost = costs[rows[one] : rows[one + 1]].sum() + costs[at : rows[other + 1]].sum()
            for own in range(rows[one], rows[one + 1]):
                while at < rows[other + 1] and hashes[at] < hashes[own]:
                    at += 1
                if at < rows[other + 1] and hashes[at] == hashes[own]:
                    gain += gains[own] + gains[at]
                    cost -= costs[own] + costs[at]
            pairs[count, 0], pairs[count, 1] = one, other
            # The constant keeps apart rows that share only what nearly all rows have.
            similarities[count] = gain / (gain + cost + 0.1)
            count += similarities[count] >= _LEAST_SIMILARITY
    return pairs[:count].copy(), similarities[:count].copy()


@compiled
def _join(features: _Features, groups: Array, pairs: Array) -> Array:
    """Union-find. A family's core, the features that all its rows have, is marked on its first."""
    hashes, gains, costs, rows = features
    firsts, in_core = np.arange(len(groups)), np.ones(len(hashes), np.bool_)
    shared = np.zeros(len(hashes), np.bool_)

    def first_of(row: int) -> int:
        while firsts[row] != row:
            firsts[row] = firsts[firsts[row]]
            row = firsts[row]
        return row

    def unite(one: int, other: int, least_core: float) -> None:
        core, at = 0.0, rows[other]
        for own in range(rows[one], rows[one + 1]):
            while at < rows[other + 1] and hashes[at] < hashes[own]:
                at += 1
            in_both = at < rows[other + 1] and hashes[at] == hashes[own]
            shared[own] = in_both and in_core[own] and in_core[at]
            core += gains[own] * shared[own]
        own_cost = costs[rows[one] : rows[one + 1]].sum()
        if core >= least_core * max(own_cost, costs[rows[other] : rows[other + 1]].sum()):
            firsts[other] = one
            for own in range(rows[one], rows[one + 1]):
                in_core[own] = shared[own]

    for row in range(len(groups)):
        unite(groups[row], row, 0.0)
    for pair in range(len(pairs)):
        one, other = first_of(pairs[pair, 0]), first_of(pairs[pair, 1])
        if one != other:
            unite(min(one, other), max(one, other), _LEAST_CORE)
    for row in range(len(firsts)):
        firsts[row] = first_of(row)
    return firsts
