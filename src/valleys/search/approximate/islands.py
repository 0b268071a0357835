"""Edges that join the parts into which a graph of nearest neighbours falls.

An *island* is a set of sites that all lead to each other and to no site outside. Every other site
leads to an island, so joining the islands joins everything.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from valleys.runtime.arrays import INDEX, Integers
from valleys.search.forest import Forest, join_edges
from valleys.search.tiles.search import TileSearch


def join_islands(exact: TileSearch, candidates: Integers) -> Integers:
    """Return pairs of sites, as two rows, with which the candidates' graph is connected."""
    labels, is_ashore = _find_islands(candidates)
    pairs: list[Integers] = [np.empty((2, 0), INDEX)]
    ashore = np.flatnonzero(is_ashore)
    while len(firsts := np.unique(labels[ashore], return_index=True)[1]) > 1:
        roots = np.zeros(labels.max() + 1, INDEX)
        # One site from each island searches exactly. Borůvka's rounds will improve on its edge.
        scouts = np.sort(ashore[firsts]).astype(INDEX)
        roots[labels[scouts]] = scouts
        # With these cores an edge costs its length, and cannot end at sea.
        core = np.where(is_ashore, 0, np.inf)
        forest = Forest(roots[labels], core, core.copy(), np.full(len(core), np.inf))
        edges = join_edges(exact.edge_finder(forest)(scouts))
        edges = edges[np.unique(labels[edges["source"]], return_index=True)[1]]
        pairs.append(np.stack([edges["source"], edges["target"]]))
        links = coo_array((np.ones(len(edges)), labels[pairs[-1]]), shape=(len(roots),) * 2)
        labels = connected_components(links, directed=False)[1][labels]
    return np.hstack(pairs)


def _find_islands(candidates: Integers) -> tuple[Integers, Integers]:
    """Label the strongly connected parts, and flag the sites of those that nothing leads out of."""
    size, width = candidates.shape
    starts = np.arange(size + 1) * width
    graph = csr_array((np.ones(candidates.size), candidates.flatten(), starts), shape=(size, size))
    graph.sum_duplicates()  # SciPy's search needs each edge to be there only once.
    count, labels = connected_components(graph, connection="strong")
    is_closed = np.ones(count, bool)
    is_closed[labels[(labels[candidates] != labels[:, None]).any(axis=1)]] = False
    return labels, is_closed[labels]
