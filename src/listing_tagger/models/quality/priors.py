"""The Bayesian encoding of categories: each one's pass rate, shrunk towards its parent's."""

import numpy as np

from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array


def category_priors(paths: Array, grades: Array, taxonomy: Taxonomy, strength: float) -> Array:
    """A row for each path and a last one for no path; a column for each target."""
    priors = np.tile(np.nanmean(grades, axis=0), (len(taxonomy) + 1, 1))
    paths, grades = paths[paths >= 0], grades[paths >= 0]
    for nodes in taxonomy.path_nodes.T:
        passes, totals = np.zeros((2, len(taxonomy.nodes) + 1, grades.shape[1]))
        np.add.at(passes, nodes[paths], np.nan_to_num(grades))
        np.add.at(totals, nodes[paths], np.isfinite(grades))
        deep = np.flatnonzero(nodes >= 0)
        priors[deep] = (passes[nodes[deep]] + strength * priors[deep]) / (
            totals[nodes[deep]] + strength
        )
    return priors.astype(np.float32)
