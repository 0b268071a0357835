"""In many columns a chunk is a run of one order, in which rows that are alike lie together.

No boxes keep such chunks apart, so each pair of them is searched once. What that shows about
their distances is kept, and spares Borůvka's rounds from repeating it.
"""

import math
from functools import partial
from typing import Any, cast

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.distributed.chunk import Chunk, Division, Request, Requests
from valleys.search.distributed.pairs import RunTiles
from valleys.search.forest import Forest
from valleys.search.interface import EdgeFinder
from valleys.search.tiles.edges import TileEdges
from valleys.search.tiles.quantiser import SAMPLE, fit_quantiser
from valleys.space.pairs import DenseVectors, all_pairs, make_vectors, tour
from valleys.space.space import Space

# A global index has a row for so many sites, with about so many floors: 64 bytes a site.
STRIDE, _INDEX_WIDTH = 32, 256
MOST_PIVOTS = 1024


class Run(Chunk):
    """Its global index holds floors under distances, by own stride, run and part of that run."""

    def blank_index(self, runs: int) -> Floats:
        index = np.zeros((math.ceil(self.search.sites.size / STRIDE), runs, count_parts(runs)))
        index[:, self.number] = np.inf
        return index

    def clearances(self, index: Floats) -> Floats:
        return index.min(axis=(1, 2)).repeat(STRIDE)[: self.search.sites.size]

    def requests(
        self, index: Floats, points: Any, sites: Integers | None, bounds: Floats
    ) -> Requests:
        if sites is None:
            # Nothing is known about outside points.
            index, sites = (np.zeros((1, index.shape[1], 1)), np.zeros(len(points), INDEX))
        requests: Requests = {}
        strides, least = sites // STRIDE, index.min(axis=2)
        for remote in set(range(index.shape[1])) - {self.number}:
            if len(queries := np.flatnonzero(least[strides, remote] <= bounds)):
                requests[remote] = Request(queries, index[strides[queries], remote])
        return requests

    def edge_finder(self, forest: Forest, points: Any, floors: Floats) -> EdgeFinder:
        search = cast(RunTiles, self.search)
        filter, budget = search.filter.with_floors(floors), search.edge_budget(0) // 4
        return TileEdges(filter, forest, budget, search.job, outside=points)

    def beyond(self, index: Floats, sites: Integers, bounds: Floats) -> Floats:
        floors = np.full(len(sites), np.inf)
        for least in index.min(axis=2).T:
            gaps = least[sites // STRIDE]
            np.minimum(floors, gaps, out=floors, where=gaps > bounds)
        return floors


class Runs(Division):
    """Rows are ordered by their nearest pivot, and then by the distance to it.

    That pair is a complex number, since NumPy sorts those by one part and then by the other.
    """

    def __init__(self, space: Space, sample: Any, wanted: int) -> None:
        quantiser = fit_quantiser(
            DenseVectors(sample, space.known_transform), np.arange(len(sample))[:SAMPLE]
        )
        super().__init__(space, partial(RunTiles, quantiser=quantiser))
        pivots = sample[: min(MOST_PIVOTS, 1 + len(sample) // 8)]
        vectors = make_vectors(pivots, space.known_transform)
        apart = all_pairs(
            np.arange(len(pivots)), lambda one, other: vectors.distances(one, vectors, other)
        )
        self._pivots = space.part(pivots[tour(apart)])
        keys = np.unique(self._keys(sample))
        self._limits = np.unique(keys[np.arange(1, wanted) * len(keys) // wanted])
        self._limits = self._limits[self._limits > keys[0]]
        self.size = len(self._limits) + 1

    def _keys(self, points: Any) -> Any:
        search, keys = self.local(self._pivots, Job(1)), np.empty(len(points), complex)
        for lists in search.neighbour_blocks(1, queries=Space(points, self._pivots.metric)):
            nearest = np.minimum.reduceat(search.sites.rows[lists.sites], lists.starts[:-1])
            keys[lists.owners] = nearest + 1j * lists.radii
        return keys

    def sort(self, points: Any) -> tuple[list[Integers], Any]:
        keys = self._keys(points)
        order = keys.argsort(kind="stable").astype(INDEX)
        return np.split(order, np.searchsorted(keys[order], self._limits)), keys

    def make_chunk(self, number: int, space: Space, rows: Integers) -> Run:
        return Run(number, space, self.local, rows)


def count_parts(runs: int) -> int:
    """Into how many parts a global index cuts each run."""
    return math.ceil(_INDEX_WIDTH / runs)
