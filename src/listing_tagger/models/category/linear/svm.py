"""One-against-the-rest linear SVMs, each fitted only on its own rows and its hard negatives.

This is liblinear's dual coordinate descent for the squared hinge loss. liblinear itself visits
every row for every class and keeps dense weights, which a million rows and thousands of paths do
not allow. The intercept is fixed at -1, so a row that shares nothing with a class already lies on
its margin and leaving it out changes nothing.
"""

import numpy as np
from scipy import sparse

from listing_tagger.featurizers.compiled import compiled, in_threads
from listing_tagger.parts import Array

_EPOCHS = 6
_SMALLEST_WEIGHT = 0.008


def fit_svms(
    features: sparse.csr_array, labels: sparse.csr_array, cost: float, positive_weight: float
) -> sparse.csr_array:
    """Features × classes. `labels` is classes × rows: +1 in a class, -1 for a hard negative."""
    matrix = features.data, features.indices.view(f"u{features.indices.itemsize}"), features.indptr
    squares = _squared_lengths(features.data, features.indptr)

    def fit(classes: Array) -> list[tuple[Array, Array]]:
        scratch = np.zeros(features.shape[1], np.float32)
        spans = (slice(*labels.indptr[index : index + 2]) for index in classes)
        return [
            _fit_one(*matrix, squares, labels.indices[span], labels.data[span], costs, scratch)
            for span in spans
        ]

    costs = np.array([cost, cost * positive_weight], np.float32)
    groups = np.array_split(np.arange(labels.shape[0]), 32)
    weights, used = zip(*(one for group in in_threads(fit, groups) for one in group), strict=True)
    starts = np.cumsum([0, *map(len, used)])
    parts = np.concatenate(weights), np.concatenate(used), starts.astype(np.int32)
    return sparse.csc_array(parts, (features.shape[1], labels.shape[0])).tocsr()


@compiled
def _squared_lengths(values: Array, starts: Array) -> Array:
    squares = np.zeros(len(starts) - 1, np.float32)
    for row in range(len(squares)):
        for value in values[starts[row] : starts[row + 1]]:
            squares[row] += value * value
    return squares


@compiled
def _fit_one(
    values: Array,
    columns: Array,
    starts: Array,
    squares: Array,
    rows: Array,
    signs: Array,
    costs: Array,
    weights: Array,
) -> tuple[Array, Array]:
    """Returns the class's weights and their features, and leaves `weights` zeroed again."""
    duals, order = np.zeros(len(rows), np.float32), np.arange(len(rows))
    ever_used = np.zeros(len(rows), np.bool_)
    random, active = np.uint64(len(rows)), len(rows)
    for epoch in range(_EPOCHS):
        if epoch == _EPOCHS - 2:
            active = len(rows)  # Rows set aside as easy get one more look.
        for at in range(1, active):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = np.int64((random >> np.uint64(33)) % np.uint64(at + 1))
            order[at], order[other] = order[other], order[at]
        at = 0
        while at < active:
            example = order[at]
            row, sign = rows[example], np.float32(signs[example])
            span = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
            score = np.float32(-1)
            for entry in span:
                score += weights[columns[entry]] * values[entry]
            slack = 0.5 / costs[int(sign > 0)]
            gradient = sign * score - 1 + slack * duals[example]
            if epoch > 0 and duals[example] == 0 and gradient >= 0:
                active -= 1
                order[at], order[active] = order[active], order[at]
                continue
            dual = max(duals[example] - gradient / (squares[row] + slack), 0)
            change = np.float32((dual - duals[example]) * sign)
            duals[example] = dual
            if change != 0:
                ever_used[example] = True
                for entry in span:
                    weights[columns[entry]] += change * values[entry]
            at += 1

    kept_weights, kept = np.empty(len(weights), np.float32), np.empty(len(weights), np.int32)
    count = 0
    for row in rows[ever_used]:
        for column in columns[starts[row] : starts[row + 1]]:
            if abs(weights[column]) > _SMALLEST_WEIGHT:
                kept_weights[count], kept[count] = weights[column], column
                count += 1
            weights[column] = 0
    return kept_weights[:count].copy(), kept[:count].copy()
