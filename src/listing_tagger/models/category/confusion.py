"""Algorithm 2: groups of categories that are mistaken for each other."""

import networkx
import numpy as np

from listing_tagger.models.category.recipe import Connectivity
from listing_tagger.parts import Array


def confusion_groups(
    true: Array,
    predicted: Array,
    path_count: int,
    threshold: float,
    connectivity: Connectivity = "weak",
) -> list[list[int]]:
    """Groups of two or more paths, largest first. Bi-connected groups can share a path.

    An edge runs from one path to another that takes at least `threshold` of its listings.
    Rows where either number is -1 make no edge.
    """
    totals = np.bincount(true[true >= 0], minlength=path_count)
    mistaken = (true >= 0) & (predicted >= 0) & (true != predicted)
    pairs = np.column_stack([true[mistaken], predicted[mistaken]])
    edges, counts = np.unique(pairs, axis=0, return_counts=True)
    graph = networkx.DiGraph()
    graph.add_edges_from(edges[counts / totals[edges[:, 0]] >= threshold].tolist())
    if connectivity == "weak":
        components = networkx.weakly_connected_components(graph)
    elif connectivity == "strong":
        components = networkx.strongly_connected_components(graph)
    else:
        components = networkx.biconnected_components(graph.to_undirected())
    groups = sorted(sorted(component) for component in components if len(component) > 1)
    return sorted(groups, key=len, reverse=True)
