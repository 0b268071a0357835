"""A search that knows only a sparse graph, and is exact about that."""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy.sparse import coo_array

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.approximate.bridges import Bridges
from valleys.search.approximate.candidates import Candidates, find_candidates
from valleys.search.approximate.islands import join_islands
from valleys.search.costs import Survey, tile_seconds
from valleys.search.forest import Forest
from valleys.search.gathering import join_neighbours
from valleys.search.interface import Ability, EdgeFinder, Neighbours, Outside, Search
from valleys.search.settle import settle
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.pivots import drawn
from valleys.search.tiles.search import TileSearch
from valleys.space.space import UNIT, Space

_SPARE = 4  # Candidates beyond a list's length. They mend the index's order, and carry long edges.
_LEAST_WIDTH = 20  # NN-descent finds neighbours through neighbours, and needs enough of them.
_RECALL_SAMPLE = 256
_BYTES_PER_CANDIDATE = 64  # At the peak, while the graph is built.
_BOUNDS_PER_ROW = 20_000  # The tiles' bounds that take as long as NN-descent does for a row.
_BLOCK = 1 << 16


class ApproximateSearch(Search):
    """For dense rows under a Euclidean rule. Outside points still get exact answers.

    The graph is symmetric, so a site lists every site within its radius that it has an edge with.
    The walk relies on that: it is given only the listed edges and the longer ones.
    """

    name, abilities = "approximate", Ability.EDGES

    @classmethod
    def serves(cls, space: Space) -> bool:
        return space.embedding is not None and space.embedding.is_euclidean and not space.is_sparse

    @classmethod
    def seconds(cls, survey: Survey) -> float:
        return tile_seconds(replace(survey, bounds=min(survey.bounds, _BOUNDS_PER_ROW)))

    def __init__(self, space: Space, job: Job) -> None:
        self.exact = TileSearch(space, job, DenseFilter)
        self.space, self.sites, self.job, self.recall = space, self.exact.sites, job, 1.0
        self._graph: Any = None
        self._question: tuple[int, float] | None = None

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        if isinstance(queries, Space):
            return self.exact.find_neighbours(count, radius, queries, lean)
        rows = count * len(self.space) / max(self.space.total_weight, 1)
        width = max(math.ceil(rows) + _SPARE, _LEAST_WIDTH)
        # NN-descent compares each site's neighbours with each other, so few sites are no gain.
        if width**2 >= self.sites.size:
            self._graph, self._question, self.recall = None, None, 1.0
            return self.exact.find_neighbours(count, radius, queries, lean)
        if self._question != (count, radius):
            self._graph, self._question = self._make_graph(width, count, radius), (count, radius)
            self.recall = self._estimate_recall(count, radius)
        owners = self.all_sites[queries.start : queries.stop]
        return join_neighbours(
            self.job.map(
                lambda start, stop: self._lists(owners[start:stop], count, radius),
                len(owners),
                _BLOCK // 16,
            )
        )

    def edge_finder(
        self, forest: Forest, outside: Outside | None = None, once: bool = False
    ) -> EdgeFinder:
        if self._graph is None or outside:
            return self.exact.edge_finder(forest, outside, once)
        return Bridges(self.exact, self._graph, self._candidates, forest)

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        return self.exact.edges_from(site)

    def _lists(self, owners: Integers, count: int, radius: float) -> Neighbours:
        rows = self._graph[owners]
        starts, sites = rows.indptr.astype(np.int64), rows.indices.astype(INDEX, copy=False)
        return settle(owners, starts, sites, rows.data, self.sites.units, count, radius)

    def _exact_lists(self, owners: Integers, count: int, radius: float) -> Neighbours:
        queries = self.space.take(self.sites.rows[owners])
        lists = join_neighbours(list(self.exact.neighbour_blocks(count, radius, queries)))
        return lists._replace(owners=owners[lists.owners])

    def _make_graph(self, width: int, count: int, radius: float) -> Any:
        size, self._graph = self.sites.size, None
        needed = size * (width * _BYTES_PER_CANDIDATE + 4 * self.space.points.shape[1])
        require_memory(needed, f"A graph of {width:,} neighbours for each of {size:,} points")
        found = find_candidates(cast(DenseFilter, self.exact.filter), width, self.job)
        self._candidates = found.sites
        pairs = [
            (self.all_sites[:, None], found.sites),
            tuple(join_islands(self.exact, found.sites)),
            self._make_up_weight(found, count, radius),
        ]
        return self._measure_graph(pairs)

    def _make_up_weight(self, found: Candidates, count: int, radius: float) -> tuple[Any, Any]:
        """The exact neighbours of the sites whose candidates weigh too little."""
        units, own = self.sites.units, self.all_sites[:, None]
        weights = units + units[found.sites].sum(axis=1, where=found.sites != own)
        is_within = found.reach < self.exact.filter.cutoffs(np.array([radius]))
        light = self.all_sites[(weights < count * UNIT) & is_within]
        if not len(light):
            return light, light
        lists = self._exact_lists(light, count, radius)
        return lists.owners.repeat(lists.lengths), lists.sites

    def _measure_graph(self, pairs: list[Any]) -> Any:
        """Measure each pair once, and store it both ways. Every site is paired with itself."""
        size, own = self.sites.size, self.all_sites
        keys = np.concatenate(
            [
                (np.minimum(*ends) * np.int64(size) + np.maximum(*ends))[ends[0] != ends[1]]
                for ends in pairs
            ]
        )
        keys.sort()
        low, high = (
            part.astype(INDEX) for part in np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
        )
        del keys
        lengths: list[Floats] = self.job.map(
            lambda start, stop: self.exact.between(low[start:stop], high[start:stop]),
            len(low),
            _BLOCK,
            "Distances",
        )
        ends = np.concatenate([high, own, low]), np.concatenate([low, own, high])
        data = np.concatenate([*lengths, np.zeros(size), *lengths])
        return coo_array((data, ends), shape=(size, size)).tocsr()

    def _estimate_recall(self, count: int, radius: float) -> float:
        """The share of their true neighbours that some sites have in their lists."""
        size = self.sites.size
        owners = self.all_sites[drawn(size, _RECALL_SAMPLE)]
        found, true = self._lists(owners, count, radius), self._exact_lists(owners, count, radius)
        found_keys, true_keys = (
            lists.owners.repeat(lists.lengths) * np.int64(size) + lists.sites
            for lists in (found, true)
        )
        # That a site finds itself is no merit.
        others = len(true_keys) - len(owners)
        return (int(np.isin(true_keys, found_keys).sum()) - len(owners)) / others if others else 1.0
