"""In many columns a chunk is a run of one order, in which rows that are alike lie together.

No boxes keep such chunks apart, so every pair of them meets once. What that meeting shows about
their distances is kept, and spares Borůvka's rounds from repeating it.
"""

import math
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.distributed.chunk import Chunk, Division, Hosts, Visit
from valleys.search.interface import Search
from valleys.space.pairs import all_pairs, make_vectors, tour
from valleys.space.space import Space

# An atlas has a row for so many sites, and in each about so many floors: 64 bytes a site in all.
STRIDE, _ATLAS_WIDTH = 32, 256
MOST_PIVOTS = 1024


class Run(Chunk):
    """Its atlas holds floors under distances, by own stride, by run and by part of that run."""

    def blank_atlas(self, runs: int) -> Floats:
        atlas = np.zeros((math.ceil(self.search.sites.size / STRIDE), runs, count_parts(runs)))
        atlas[:, self.number] = np.inf
        return atlas

    def clearances(self, atlas: Floats) -> Floats:
        return atlas.min(axis=(1, 2)).repeat(STRIDE)[: self.search.sites.size]

    def hosts(self, atlas: Floats, points: Any, sites: Integers | None, bounds: Floats) -> Hosts:
        if sites is None:
            # Nothing is known about outside points.
            atlas, sites = np.zeros((1, atlas.shape[1], 1)), np.zeros(len(points), INDEX)
        hosts: Hosts = {}
        strides, least = sites // STRIDE, atlas.min(axis=2)
        for host in set(range(atlas.shape[1])) - {self.number}:
            if len(guests := np.flatnonzero(least[strides, host] <= bounds)):
                hosts[host] = Visit(guests, atlas[strides[guests], host])
        return hosts

    def beyond(self, atlas: Floats, sites: Integers, bounds: Floats) -> Floats:
        floors = np.full(len(sites), np.inf)
        for least in atlas.min(axis=2).T:
            gaps = least[sites // STRIDE]
            np.minimum(floors, gaps, out=floors, where=gaps > bounds)
        return floors


class Runs(Division):
    """Rows are ordered by their nearest pivot, and then by the distance to it.

    That pair is a complex number, since NumPy sorts those by one part and then by the other.
    """

    def __init__(self, space: Space, local: type[Search], sample: Any, wanted: int) -> None:
        super().__init__(space, local, sample)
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
    """Into how many parts an atlas cuts each run."""
    return math.ceil(_ATLAS_WIDTH / runs)
