"""The edges between components: the graph's own, and a search for shorter ones across gaps.

Where two clusters come closest, neither end need be among the other's neighbours. An exact search
among a sample shows roughly where that is, and stepping from neighbour to neighbour closes in.
"""

from typing import Any, cast

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.sampling import sample_indices
from valleys.search.approximate.connectivity import search_among
from valleys.search.forest import Forest, join_edges, offer_edges
from valleys.search.interface import Search
from valleys.search.tiles.search import TileSearch

_SAMPLE = 8192
# The sample searches in subsets, each of which may find another cluster to be the nearest.
_SUBSETS = 10
_FIRST_HOPS = 8  # The neighbours through which a step goes. More than these found no shorter edges.
_BLOCK = 128


class Bridges:
    def __init__(
        self, exact: Search, graph: Any, candidates: Integers, reach: Floats, forest: Forest
    ) -> None:
        self.exact, self.graph, self.candidates, self.forest = exact, graph, candidates, forest
        entries = graph.tocoo(copy=False)
        self.edges = [*(ends.astype(INDEX, copy=False) for ends in entries.coords), entries.data]
        self.reach = reach  # By site, how far its candidates go.
        self.among, self.sample = search_among(exact, sample_indices(exact.sites.size, _SAMPLE))
        core = forest.core[self.sample]
        self.coarse = Forest(np.empty(len(core), INDEX), core, core.copy(), np.empty(len(core)))
        self.search_sample = self.among.edge_finder(self.coarse)

    def __call__(self, queries: Integers) -> list[Records]:
        forest, component = self.forest, self.forest.component
        is_open = component[self.edges[0]] != component[self.edges[1]]
        self.edges = [field[is_open] for field in self.edges]
        known = offer_edges(forest, *self.edges)
        # A component lies behind a gap if its best edge is beyond the candidates of many sites.
        short = queries[self.reach[queries] < forest.best[component[queries]]]
        is_apart = (
            np.bincount(component[short], minlength=len(component)) >= self.candidates.shape[1]
        )
        if not is_apart.any():
            return [known]
        guesses, lengths = self._cross_sample(is_apart)
        # On Dask each step would fetch rows from all chunks, so the sample's edges must do.
        if not self.exact.space.is_chunked:
            exact = cast(TileSearch, self.exact)
            guesses = join_edges(
                [_cheapest(known[is_apart[component[known["source"]]]], forest), guesses]
            )
            exact.job.map(
                lambda start, stop: self._shorten(exact, guesses[start:stop]), len(guesses), _BLOCK
            )
            lengths = exact.between(guesses["source"], guesses["target"])
        sources, targets = guesses["source"], guesses["target"]
        # The walk takes an edge within a core distance only from the lists, which are settled.
        is_long = lengths > np.maximum(forest.core[sources], forest.core[targets])
        return [known, offer_edges(forest, sources[is_long], targets[is_long], lengths[is_long])]

    def _cross_sample(self, is_apart: Any) -> tuple[Records, Floats]:
        """The sample's cheapest edges that lead out of some components, and their lengths."""
        coarse, roots = self.coarse, self.forest.component[self.sample]
        _, firsts, numbers = np.unique(roots, return_index=True, return_inverse=True)
        coarse.component[:] = firsts[numbers]
        queries, parts = np.flatnonzero(is_apart[roots] & (coarse.core < np.inf)).astype(INDEX), []
        for subset in range(_SUBSETS):
            coarse.best[:] = np.inf
            edges = join_edges(self.search_sample(queries[subset::_SUBSETS]))
            parts.append(_cheapest(edges, coarse))
        edges = join_edges(parts)
        lengths = self.among.between(edges["source"], edges["target"])
        edges["source"] = self.sample[edges["source"]]
        edges["target"] = self.sample[edges["target"]]
        return edges, lengths

    def _shorten(self, exact: TileSearch, edges: Records) -> None:
        """Move each end of some edges in turn, for as long as that makes them cheaper."""
        moving = np.arange(len(edges))
        while len(moving):
            some = edges[moving]
            self._step(exact, some, "source", "target")
            self._step(exact, some, "target", "source")
            is_better = some["cost"] < edges["cost"][moving]
            edges[moving], moving = some, moving[is_better]

    def _step(self, exact: TileSearch, edges: Records, end: str, other: str) -> None:
        """Move one end to the best site within two hops of it in its component.

        The second hop goes both ways along the graph, since few lists hold a site on the fringe.
        """
        forest, hops = self.forest, self.candidates[edges[end], :_FIRST_HOPS]
        around = self.graph[hops.ravel()]
        numbers = np.arange(len(edges)).repeat(np.diff(around.indptr[:: hops.shape[1]]))
        keys = np.sort(numbers * len(forest.core) + around.indices)
        numbers, sites = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(forest.core))
        is_inside = forest.component[sites] == forest.component[edges[end]][numbers]
        numbers, sites = numbers[is_inside], sites[is_inside]
        partners = edges[other][numbers]
        cores = np.maximum(forest.core[sites], forest.core[partners])
        costs, before = np.maximum(exact.between(partners, sites), cores), edges["cost"].copy()
        np.minimum.at(edges["cost"], numbers, costs)
        is_best = (costs == edges["cost"][numbers]) & (costs < before[numbers])
        edges[end][numbers[is_best]] = sites[is_best]


def _cheapest(edges: Records, forest: Forest) -> Records:
    """One cheapest edge out of each component that has any."""
    edges = edges[edges["cost"].argsort(kind="stable")]
    return edges[np.unique(forest.component[edges["source"]], return_index=True)[1]]
