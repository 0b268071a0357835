"""Edges that join the parts into which a graph of nearest neighbours falls.

A *sink* is a strongly connected component that no edge leads out of. Every other site leads to a
sink, so joining the sinks joins everything.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.sampling import sample_indices
from valleys.search.forest import Forest, join_edges
from valleys.search.interface import Search
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.search import TileSearch

_SAMPLE = 4096  # Sites in sinks at which an edge can end, beside one from each sink.


def connecting_edges(whole: Search, candidates: Integers) -> tuple[Integers, Integers, Floats]:
    """Return the ends and the lengths of some edges that make the candidates' graph connected."""
    labels, is_in_sink = _find_sinks(candidates)
    in_sink = np.flatnonzero(is_in_sink)
    firsts = in_sink[np.unique(labels[in_sink], return_index=True)[1]]
    pairs: list[Integers] = [np.empty((2, 0), INDEX)]
    if len(firsts) == 1:
        return pairs[0][0], pairs[0][1], np.empty(0)
    search, sites = search_among(
        whole, np.union1d(firsts, in_sink[sample_indices(len(in_sink), _SAMPLE)])
    )
    labels = np.unique(labels[sites], return_inverse=True)[1]
    while len(queries := np.unique(labels, return_index=True)[1].astype(INDEX)) > 1:
        # One site from each sink searches. Borůvka's rounds will improve on its edge.
        core = np.zeros(len(sites))  # So that an edge costs its length.
        forest = Forest(queries[labels], core, core.copy(), np.full(len(core), np.inf))
        edges = join_edges(search.edge_finder(forest)(np.sort(queries)))
        edges = edges[np.unique(labels[edges["source"]], return_index=True)[1]]
        pairs.append(np.stack([edges["source"], edges["target"]]))
        links = coo_array((np.ones(len(edges)), labels[pairs[-1]]), shape=(len(queries),) * 2)
        labels = connected_components(links, directed=False)[1][labels]
    one, other = np.hstack(pairs)
    return sites[one], sites[other], search.between(one, other)


def search_among(whole: Search, sites: Integers) -> tuple[TileSearch, Integers]:
    """An exact search among a few sites, on this machine, and which of them each of its own is."""
    sites = sites[whole.sites.rows[sites].argsort()]
    points = whole.space.take(whole.sites.rows[sites]).points
    search = TileSearch(whole.space.part(points), whole.job, DenseFilter)
    return search, sites[search.sites.rows].astype(INDEX)


def _find_sinks(candidates: Integers) -> tuple[Integers, Integers]:
    """Label the strongly connected components, and flag the sites in sinks."""
    size, width = candidates.shape
    starts = np.arange(size + 1) * width
    graph = csr_array((np.ones(candidates.size), candidates.flatten(), starts), shape=(size, size))
    graph.sum_duplicates()  # SciPy's search needs each edge to be there only once.
    count, labels = connected_components(graph, connection="strong")
    is_closed = np.ones(count, bool)
    is_closed[labels[(labels[candidates] != labels[:, None]).any(axis=1)]] = False
    return labels, is_closed[labels]
