"""In many columns a chunk is a run of one order, in which rows that are alike lie together.

No boxes keep such chunks apart, so every pair of them meets once. What that meeting shows about
their distances is kept, and spares Borůvka's rounds from repeating it.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.distributed.chunk import Chunk, Division, Hosts
from valleys.search.forest import Forest
from valleys.search.interface import Neighbours
from valleys.search.tiles.cells import all_pairs, tour
from valleys.search.tiles.dense import DenseSieve
from valleys.search.tiles.search import TileSearch
from valleys.search.tiles.tables import make_table
from valleys.space.embedding import Embedding
from valleys.space.space import Space

STRIDE = 32  # An atlas has one row for so many sites.
MOST_PIVOTS = 1024

# This leaves the rows in their order, which therefore no machine's rounding can change.
_ORDERED: Any = partial(DenseSieve, is_grouped=True)


class Run(Chunk):
    """Its atlas holds floors under the distances from each stride of its sites to each chunk."""

    def make_search(self) -> TileSearch:
        return TileSearch(self.space, self.embedding, Job(1), _ORDERED)

    def clearances(self, atlas: Floats) -> Floats:
        others = np.delete(atlas, self.number, axis=1)
        return others.min(axis=1, initial=np.inf).repeat(STRIDE)[: self.search.sites.size]

    def hosts(self, atlas: Floats, points: Any, sites: Integers | None, bounds: Floats) -> Hosts:
        hosts: Hosts = {}
        for host in set(range(atlas.shape[1])) - {self.number}:
            gaps = np.zeros(len(bounds)) if sites is None else atlas[sites // STRIDE, host]
            if (is_guest := gaps <= bounds).any():
                hosts[host] = np.flatnonzero(is_guest).astype(INDEX)
        return hosts

    def guest_edges(self, points: Any, forest: Forest) -> list[Records]:
        search = Meeting(self, Space(points, self.space.metric))
        return search.edge_finder(forest)(search.all_sites[search.split :])


class Runs(Division):
    """Rows are ordered by their nearest pivot, and then by the distance to it.

    That pair is a complex number, since NumPy sorts those by one part and then by the other.
    """

    def __init__(self, embedding: Embedding, sample: Any, wanted: int) -> None:
        pivots = sample[: min(MOST_PIVOTS, 1 + len(sample) // 3)]
        table = make_table(pivots, embedding)
        apart = all_pairs(
            np.arange(len(pivots)), lambda one, other: table.distances(one, table, other)
        )
        self.embedding, self._pivots = embedding, Space(pivots[tour(apart)], embedding.metric)
        keys = np.unique(self._keys(sample))
        self._limits = np.unique(keys[np.arange(1, wanted) * len(keys) // wanted])
        self._limits = self._limits[self._limits > keys[0]]
        self.size = len(self._limits) + 1

    def _keys(self, points: Any) -> Any:
        search, keys = (
            TileSearch(self._pivots, self.embedding, Job(1)),
            np.empty(len(points), complex),
        )
        for lists in search.neighbour_blocks(1, queries=Space(points, self._pivots.metric)):
            nearest = np.minimum.reduceat(search.sites.rows[lists.sites], lists.starts[:-1])
            keys[lists.owners] = nearest + 1j * lists.radii
        return keys

    def sort(self, points: Any) -> tuple[list[Integers], Any]:
        keys = self._keys(points)
        order = keys.argsort(kind="stable").astype(INDEX)
        return np.split(order, np.searchsorted(keys[order], self._limits)), keys

    def make_chunk(self, number: int, space: Space, rows: Integers) -> Run:
        return Run(number, space, self.embedding, rows)


class Meeting(TileSearch):
    """The sites of a run, and from ``split`` on some others. It looks from each side at the other.

    A few pairs from one side may be found as well.
    """

    sieve: DenseSieve

    def __init__(self, run: Chunk, other: Space) -> None:
        sides = run.space, other
        weights = [np.ones(len(side)) if side.weights is None else side.weights for side in sides]
        points = np.concatenate([side.points for side in sides])
        both = Space(points, other.metric, np.concatenate(weights))
        super().__init__(both, run.embedding, Job(1), _ORDERED)
        self.split, cells = int(np.searchsorted(self.sites.rows, len(run.space))), self.sieve.cells
        # One cell may hold sites of both sides, and is then in neither of these.
        self._before, self._after = self.split // cells.size, math.ceil(self.split / cells.size)
        cells.floors[: self._before, : self._before] = np.inf
        cells.floors[self._after :, self._after :] = np.inf

    def neighbours_within(self, count: int, radius: float, limits: Floats) -> Neighbours:
        """Lists that are sure to be complete only up to each site's own limit."""
        self._limits = np.minimum(limits, radius)
        return self.neighbours(count, radius)

    def first_limits(self, size: int, radius: float) -> Floats:
        return self._limits.copy()

    def gaps(self) -> list[Floats]:
        """For each side, by stride, a floor under the distances to the other side."""
        cells, gaps = self.sieve.cells, []
        for own, others in [
            (slice(self.split), cells.floors[self._before :]),
            (slice(self.split, cells.count), cells.floors[: self._after]),
        ]:
            by_cell = self.sieve.gauge.distances(self.embedding.rule, others.min(axis=0))
            by_site = by_cell.repeat(cells.size)[own]
            gaps.append(np.minimum.reduceat(by_site, np.arange(0, len(by_site), STRIDE)))
        return gaps
