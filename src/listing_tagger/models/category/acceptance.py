"""How much of a predicted path can be trusted."""

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.predictions import CANDIDATE_COUNT, CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array, Part


class Acceptance(Part):
    precision_target: float
    whole_path: float | None
    """The confidence from which a path needs no review, or None if every path needs it."""
    node: float | None
    """The probability from which a node is accepted when its whole path is not."""
    before_audits: float | None = None
    """What `whole_path` would have been, where audit labels raised it."""

    def predictions(
        self, shortlist: Shortlist, probabilities: Array, taxonomy: Taxonomy
    ) -> CategoryPredictions:
        candidates, best, depths, needs_review, _ = decide(
            shortlist.paths,
            probabilities,
            shortlist.recognised,
            taxonomy.path_nodes,
            self.whole_path or np.inf,
            self.node or np.inf,
        )
        return CategoryPredictions(
            candidates, best, depths, needs_review, shortlist.unknown_word_rate
        )


@compiled
def decide(
    paths: Array,
    probabilities: Array,
    recognised: Array,
    path_nodes: Array,
    whole_path: float,
    node: float,
) -> tuple[Array, Array, Array, Array, Array]:
    """The first four fields of `CategoryPredictions`, then the probability of each node of the best
    path, for the rows that need review."""
    row_count, size = paths.shape
    candidates = np.full((row_count, CANDIDATE_COUNT), -1, np.int32)
    best = np.zeros((row_count, CANDIDATE_COUNT), np.float32)
    depths, needs_review = np.zeros(row_count, np.uint8), np.ones(row_count, np.bool_)
    node_probabilities = np.zeros((row_count, path_nodes.shape[1]), np.float32)
    for row in range(row_count):
        if not recognised[row]:
            continue
        for index in range(size):
            # For so few, counting the better ones is quicker than sorting. Ties go to the earlier.
            own, rank = probabilities[row, index], 0
            for other in range(size):
                rival = probabilities[row, other]
                rank += (rival > own) | ((rival == own) & (other < index))
            if rank < CANDIDATE_COUNT:
                candidates[row, rank], best[row, rank] = paths[row, index], own
        needs_review[row] = best[row, 0] < whole_path
        for depth, own_node in enumerate(path_nodes[candidates[row, 0]]):
            if own_node < 0:
                break
            for other in range(size if needs_review[row] else 0):
                if path_nodes[paths[row, other], depth] == own_node:
                    node_probabilities[row, depth] += probabilities[row, other]
            if not needs_review[row] or node_probabilities[row, depth] >= node:
                depths[row] = depth + 1
    return candidates, best, depths, needs_review, node_probabilities
