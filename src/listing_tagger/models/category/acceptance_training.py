"""Finds, on held-out answers, the thresholds that meet the precision target."""

import numpy as np

from listing_tagger.models.category.acceptance import Acceptance, decide
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

# However well the rest do, an answer that is probably wrong is never accepted.
_LOWEST_THRESHOLD = 0.5
_NEVER = 2.0


def fit_acceptance(
    shortlist: Shortlist, probabilities: Array, true_paths: Array, taxonomy: Taxonomy, target: float
) -> Acceptance:
    """The lowest thresholds at which whole paths, and shortened ones, each meet the target."""
    candidates, best, _, _, node_probabilities = decide(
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
