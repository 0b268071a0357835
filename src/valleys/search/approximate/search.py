"""A search that knows only a sparse graph, and is exact about that."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.runtime.sampling import sample_indices
from valleys.search.approximate.bridges import Bridges
from valleys.search.approximate.candidates import Effort, count_cells, find_candidates
from valleys.search.approximate.connectivity import connecting_edges
from valleys.search.costs import Survey, tile_seconds
from valleys.search.distributed.search import RunSearch
from valleys.search.forest import Forest
from valleys.search.gathering import join_neighbours
from valleys.search.interface import Ability, EdgeFinder, Neighbours, Search
from valleys.search.settle import settle
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.search import TileSearch
from valleys.space.space import UNIT, Space

_SPARE = 4  # Candidates beyond a list's length, which carry long edges.
_LEAST_WIDTH = 12  # With fewer, the graph falls into many components.
# Of the candidates. Lists measured 0.03 more: they hold the nearest, and edges count both ways.
_RECALL = 0.94
_MOST_SEARCHED = 1 / 4  # Of the cells. Searching half would take as long as the exact search.
_RECALL_SAMPLE = 256
_BYTES_PER_CANDIDATE = 96  # At the peak, while the graph is built.
_BOUNDS_PER_ROW = 20_000  # The tiles' bounds that take as long as the cells do for a row.
_BLOCK = 1 << 12

Edges = tuple[Integers, Integers, Floats]  # Their two ends, and their lengths.


class ApproximateSearch(Search):
    """For dense rows under a Euclidean rule. Outside points still get exact answers.

    The graph is symmetric, so a site lists every site within its radius that it has an edge with.
    The walk relies on that: it is given only the listed edges and the longer ones.
    """

    name, abilities = "approximate", Ability.EDGES

    @classmethod
    def serves(cls, space: Space) -> bool:
        return space.transform is not None and space.transform.is_euclidean and not space.is_sparse

    @classmethod
    def seconds(cls, survey: Survey) -> float:
        return tile_seconds(replace(survey, bounds=min(survey.bounds, _BOUNDS_PER_ROW)))

    def __init__(self, space: Space, job: Job) -> None:
        is_local = not space.is_chunked
        self.exact = TileSearch(space, job, DenseFilter) if is_local else RunSearch(space, job)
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
        # Long lists reach into so many cells that nothing is gained.
        if width**2 >= self.sites.size or count_cells(self.sites.size) == 1:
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
                _BLOCK,
            )
        )

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        if self._graph is None:
            return self.exact.edge_finder(forest)
        return Bridges(self.exact, self._graph, self._candidates, self._reach, forest)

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
        row_bytes = 0 if self.space.is_chunked else 4 * self.space.points.shape[1]
        needed = size * (width * _BYTES_PER_CANDIDATE + row_bytes)
        require_memory(needed, f"A graph of {width:,} neighbours for each of {size:,} points")
        self._candidates, lengths = self._find_candidates(width)
        self._reach = lengths.max(axis=1)
        edges = [
            (self.all_sites.repeat(width), self._candidates.ravel(), lengths.ravel()),
            connecting_edges(self.exact, self._candidates),
            self._make_up_weight(count, radius),
        ]
        return _symmetric(size, *map(np.concatenate, zip(*edges, strict=True)))

    def _find_candidates(self, width: int) -> tuple[Integers, Floats]:
        """By site, a row of sites and their distances. A gap holds the site itself."""
        by_row = self.sites.rows.argsort().astype(INDEX)
        effort = Effort(_RECALL, _MOST_SEARCHED * count_cells(len(by_row)))
        found = find_candidates(self.space, self.sites.rows[by_row], width, effort, self.job)
        is_gap, back = found.sites < 0, by_row.argsort()
        sites = np.where(is_gap, by_row[:, None], by_row[found.sites])
        return sites[back], np.where(is_gap, 0, found.distances)[back]

    def _make_up_weight(self, count: int, radius: float) -> Edges:
        """The exact neighbours of the sites whose candidates weigh too little."""
        units, is_other = self.sites.units, self._candidates != self.all_sites[:, None]
        weights = units + units[self._candidates].sum(axis=1, where=is_other)
        light = self.all_sites[(weights < count * UNIT) & (self._reach <= radius)]
        if not len(light):
            return light, light, np.empty(0)
        lists = self._exact_lists(light, count, radius)
        return lists.owners.repeat(lists.lengths), lists.sites, lists.distances

    def _estimate_recall(self, count: int, radius: float) -> float:
        """The share of their true neighbours that some sites have in their lists."""
        size = self.sites.size
        owners = self.all_sites[sample_indices(size, _RECALL_SAMPLE)]
        found, true = self._lists(owners, count, radius), self._exact_lists(owners, count, radius)
        found_keys, true_keys = (
            lists.owners.repeat(lists.lengths) * np.int64(size) + lists.sites
            for lists in (found, true)
        )
        # Each site finds itself, which does not count.
        others = len(true_keys) - len(owners)
        return (int(np.isin(true_keys, found_keys).sum()) - len(owners)) / others if others else 1.0


def _symmetric(size: int, one: Integers, other: Integers, lengths: Floats) -> Any:
    """Store each edge once each way, and one from every site to itself."""
    keys = np.where(
        one == other, -1, np.minimum(one, other) * np.int64(size) + np.maximum(one, other)
    )
    order = keys.argsort()
    order = order[np.diff(keys[order], prepend=-1) > 0]
    low, high = (part.astype(INDEX) for part in np.divmod(keys[order], size))
    del keys
    own, lengths = np.arange(size, dtype=INDEX), lengths[order]
    ends = np.concatenate([high, own, low]), np.concatenate([low, own, high])
    data = np.concatenate([lengths, np.zeros(size), lengths])
    return coo_array((data, ends), shape=(size, size)).tocsr()
