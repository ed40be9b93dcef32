"""How much of a predicted path can be trusted."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.models.category.shortlist import Shortlist, pick_best, room_for_leaders
from listing_tagger.models.predictions import CANDIDATE_COUNT, CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array, Part

# However well the rest do, an answer that is probably wrong is never accepted.
_LOWEST_THRESHOLD = 0.5
_NEVER = 2.0


class Acceptance(Part):
    precision_target: float
    whole_path: float
    """The confidence from which a path needs no review."""
    node: float
    """The probability from which a node is accepted when its whole path is not."""

    def predictions(
        self, shortlist: Shortlist, probabilities: Array, taxonomy: Taxonomy
    ) -> CategoryPredictions:
        candidates, best, depths, needs_review, _ = _decide(
            shortlist.paths,
            probabilities,
            shortlist.recognised,
            taxonomy.path_nodes,
            self.whole_path,
            self.node,
        )
        return CategoryPredictions(
            candidates, best, depths, needs_review, shortlist.unknown_word_rate
        )


def fit_acceptance(
    shortlist: Shortlist, probabilities: Array, true_paths: Array, taxonomy: Taxonomy, target: float
) -> Acceptance:
    """The lowest thresholds at which whole paths, and shortened ones, each meet the target."""
    candidates, best, _, _, node_probabilities = _decide(
        shortlist.paths, probabilities, shortlist.recognised, taxonomy.path_nodes, _NEVER, _NEVER
    )
    thresholds = np.linspace(_LOWEST_THRESHOLD, 1, 251)

    def lowest(outcomes: list[Array]) -> float:
        # One imagined miss keeps a handful of lucky rows from setting a threshold.
        meets = [right.sum() / (len(right) + 1) >= target for right in outcomes]
        return float(thresholds[np.argmax(meets)]) if any(meets) else _NEVER

    right = candidates[:, 0] == true_paths
    whole_path = lowest([right[best[:, 0] >= cut] for cut in thresholds])

    rest = best[:, 0] < whole_path
    nodes = node_probabilities[rest]
    agrees = taxonomy.path_nodes[candidates[rest, 0]] == taxonomy.path_nodes[true_paths[rest]]

    def shortened(cut: float) -> Array:
        depths = (nodes >= cut).sum(axis=1)
        return agrees[depths > 0, depths[depths > 0] - 1]

    return Acceptance(target, whole_path, lowest([shortened(cut) for cut in thresholds]))


@compiled
def _decide(
    paths: Array,
    probabilities: Array,
    recognised: Array,
    path_nodes: Array,
    whole_path: float,
    node: float,
) -> tuple[Array, Array, Array, Array, Array]:
    row_count, size = paths.shape
    candidates = np.full((row_count, CANDIDATE_COUNT), -1, np.int32)
    best = np.zeros((row_count, CANDIDATE_COUNT), np.float32)
    depths, needs_review = np.zeros(row_count, np.uint8), np.ones(row_count, np.bool_)
    node_probabilities = np.zeros((row_count, path_nodes.shape[1]), np.float32)
    order, leaders = np.empty(min(size, CANDIDATE_COUNT), np.int32), room_for_leaders(size)
    for row in range(row_count):
        if not recognised[row]:
            continue
        pick_best(probabilities[row], order, leaders)
        for rank, index in enumerate(order):
            candidates[row, rank], best[row, rank] = paths[row, index], probabilities[row, index]
        needs_review[row] = best[row, 0] < whole_path
        for depth, own_node in enumerate(path_nodes[candidates[row, 0]]):
            if own_node < 0:
                break
            for other in range(size):
                if path_nodes[paths[row, other], depth] == own_node:
                    node_probabilities[row, depth] += probabilities[row, other]
            if not needs_review[row] or node_probabilities[row, depth] >= node:
                depths[row] = depth + 1
    return candidates, best, depths, needs_review, node_probabilities
