"""The tiles as a search: choosing the filter, and sizing the shortlists for each question."""

import math
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.costs import LISTED_IN_TILES, Survey, tile_seconds
from valleys.search.direct import FoldedSearch
from valleys.search.forest import Forest
from valleys.search.gathering import Tally
from valleys.search.interface import Ability, EdgeFinder, Neighbours, Search
from valleys.search.tiles.across import edges_across, neighbours_across
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.edges import TileEdges
from valleys.search.tiles.filter import CandidateFilter
from valleys.search.tiles.floats import FLOAT_RULES
from valleys.search.tiles.near_duplicates import list_near_duplicates
from valleys.search.tiles.nearest import Nearest
from valleys.search.tiles.shortlists import LEAST_KEPT, Shortlists
from valleys.search.tiles.sparse import SparseFilter, suits_sparse
from valleys.space.pairs import is_columnwise
from valleys.space.space import Space

# Longer shortlists are made a block at a time, and are not kept for Borůvka's rounds.
MOST_KEPT_ROOM = 384
_LEAST_SHARE = 1 << 20  # Columns of exact distances that are worth waking a thread for.


class TileSearch(Search):
    """Quadratic in time and linear in memory. ``make_filter`` overrides how the rows are stored."""

    name, abilities = "tiles", Ability.EDGES

    @classmethod
    def serves(cls, space: Space) -> bool:
        """Only the rules whose error bounds are derived here, and no subclass of theirs."""
        has_bounds = space.transform is not None and type(space.transform.rule) in FLOAT_RULES
        return (
            has_bounds
            and not space.is_chunked
            and (not space.is_sparse or is_columnwise(space.known_transform))
        )

    @classmethod
    def seconds(cls, survey: Survey) -> float:
        return tile_seconds(survey)

    @classmethod
    def longest_list(cls, space: Space) -> float:
        if not FoldedSearch.serves(space) or suits_sparse(space):
            return math.inf
        return LISTED_IN_TILES * len(space) * (space.points.shape[1] + 32)

    def __init__(self, space: Space, job: Job, make_filter: Any = None) -> None:
        super().__init__(space, job)
        dense = partial(DenseFilter, may_close=True)
        make_filter = make_filter or (SparseFilter if suits_sparse(space) else dense)
        self.filter: CandidateFilter = make_filter(space, job)
        self.sites = self.filter.sites
        self._spare: Shortlists | None = None

    def by_tree(self) -> Search | None:
        if tree := copy(self.filter.tree):
            tree.job = self.job  # A kept search gets a new one for each question.
        return tree

    def by_rows(self) -> Search:
        has_formula = self.longest_list(self.space) < math.inf
        return FoldedSearch(self.space, self.job, self.sites) if has_formula else self

    def edge_budget(self, count: int) -> int:
        # Past this, walking all the distances takes hardly longer than listing them.
        return (1 << 22) + self.sites.size * (128 + 2 * min(self.expected_length(count), 1024))

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        tree, gaps = self.by_tree(), self.filter.gaps
        if tree and gaps and radius > gaps.reach:
            near = self._list(count, gaps.reach, queries)
            return neighbours_across(tree, near, count, radius, queries)
        return self._list(count, radius, queries)

    def _list(self, count: int, radius: float, queries: range | Space) -> Neighbours:
        filter, room = self.filter, self.room_for(count, radius)
        if isinstance(queries, range):
            vectors, rows = filter.vectors, self.sites.rows
            owners = self.all_sites[queries.start : queries.stop]
        else:
            vectors = filter.vectors.like(queries.points)
            rows = np.arange(len(queries), dtype=INDEX)
            owners = filter.query_order(vectors, rows, self.job)
        expected = len(queries) * self.expected_length(count) if radius == np.inf else 0
        tally = Tally(self.edge_budget(count), expected, 12)
        limits = np.full(len(rows), float(radius))
        nearest = Nearest(filter, vectors, rows, count, radius, limits, tally)
        if queries != range(self.sites.size) or room > MOST_KEPT_ROOM:
            return nearest.find(owners, room, self.job)
        self._spare = spare = filter.shortlist_all(filter.cutoffs(limits), room, self.job)
        return nearest.finish(
            spare, self.job, list_near_duplicates(self, nearest, spare, TileSearch)
        )

    def room_for(self, count: int, radius: float) -> int:
        """Of a shortlist. Spare entries settle near ties, which are more common in more columns."""
        spare = min(12, 1 + self.space.points.shape[1] // 24)
        room = math.ceil((1.1 * self.expected_length(count) + spare) / LEAST_KEPT)
        return room if radius == np.inf else min(room, MOST_KEPT_ROOM)

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        # The rounds overwrite the lists with some that hold only for this forest.
        lists, self._spare = self._spare, None
        find = TileEdges(self.filter, forest, self.edge_budget(0) // 4, self.job, lists)
        tree, gaps = self.by_tree(), self.filter.gaps
        return edges_across(tree, find, gaps) if tree and gaps else find

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        sites, copies = self.all_sites, np.full_like(self.all_sites, site)
        parts = self.job.map(
            lambda start, stop: self.between(copies[start:stop], sites[start:stop]),
            len(sites),
            len(sites),
            least=1 + _LEAST_SHARE // self.filter.cost,
        )
        return sites, np.concatenate(parts)

    def between(self, sites: Integers, others: Integers) -> Floats:
        """The distance from each of some sites to its partner."""
        vectors, rows = self.filter.vectors, self.sites.rows
        return vectors.distances(rows[sites], vectors, rows[others])
