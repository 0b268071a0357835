"""Shortlists as a search: their entries are measured until no other site can be a neighbour."""

import math

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.forest import Forest
from valleys.search.interface import EdgeFinder, Neighbours, SpanningSearch, Tally, join_neighbours
from valleys.search.settle import settle
from valleys.search.tiles.bridges import Bridges
from valleys.search.tiles.dense import DenseSieve
from valleys.search.tiles.shortlists import LEAST_KEPT, Shortlists, entries_below, make_shortlists
from valleys.search.tiles.sieve import Sieve
from valleys.search.tiles.sparse import SparseSieve, suits_sparse
from valleys.search.tiles.tables import Table
from valleys.space.embedding import Embedding
from valleys.space.space import Space

# Longer shortlists are made a block at a time, and are not kept for Borůvka's rounds.
_MOST_KEPT_ROOM = 384


class TileSearch(SpanningSearch):
    """Quadratic in time and linear in memory. ``sieve`` overrides how the rows are stored."""

    def __init__(
        self, space: Space, embedding: Embedding, job: Job, sieve: type | None = None
    ) -> None:
        self.space, self.embedding, self.job = space, embedding, job
        sieve = sieve or (SparseSieve if suits_sparse(space, embedding) else DenseSieve)
        self.sieve: Sieve = sieve(space, embedding, job)
        self.sites = self.sieve.sites
        self._spare: Shortlists | None = None

    def edge_budget(self, count: int) -> int:
        # Past this, walking all the distances takes hardly longer than listing them.
        return (1 << 22) + self.sites.size * (128 + 2 * min(self.expected_length(count), 1024))

    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        sieve, length = self.sieve, self.expected_length(count)
        tally = Tally(self.edge_budget(count), len(queries) * length if radius == np.inf else 0, 12)
        # The spare entries settle near ties, and most of Borůvka's questions.
        room = math.ceil((1.1 * length + 12) / LEAST_KEPT)
        room = room if radius == np.inf else min(room, _MOST_KEPT_ROOM)
        if isinstance(queries, range):
            table, rows = sieve.table, self.sites.rows
            owners = self.all_sites[queries.start : queries.stop]
        else:
            table = sieve.table.like(queries.points)
            owners = rows = np.arange(len(queries), dtype=INDEX)
        limits = self.first_limits(len(rows), radius)

        def prove(
            some: Integers, lists: Shortlists, chosen: Integers
        ) -> tuple[Neighbours, Integers]:
            found = self._settle(table, rows[some], lists, chosen, count, radius)
            limits[some] = np.minimum(found.radii, limits[some])
            is_proven = lists.ceilings[chosen] >= sieve.ceilings(limits[some])
            found = found._replace(owners=some).take(np.flatnonzero(is_proven))
            tally.add(len(found.sites))
            return found, some[~is_proven]

        def attempt(some: Integers, room: int) -> tuple[Neighbours, Integers]:
            lists = sieve.shortlist(table, rows[some], sieve.ceilings(limits[some]), room)
            return prove(some, lists, np.arange(len(some)))

        parts: list[Neighbours] = []
        if queries == range(self.sites.size) and room <= _MOST_KEPT_ROOM:
            spare = self._spare = sieve.shortlist_all(sieve.ceilings(limits), room, self.job)
            outcomes = self.job.map(
                lambda start, stop: prove(owners[start:stop], spare, owners[start:stop]),
                len(owners),
                sieve.block(room, self.job, len(owners), is_sifted=True),
            )
            parts = [found for found, _ in outcomes]
            owners, room = np.concatenate([left for _, left in outcomes]), 8 * room
        found = join_neighbours(parts + sieve.widen(attempt, owners, room, self.job, "Neighbours"))
        return found.take(found.owners.argsort())

    def first_limits(self, size: int, radius: float) -> Floats:
        """How far each of so many queries must look, before anything is known."""
        return np.full(size, float(radius))

    def _settle(
        self,
        table: Table,
        rows: Integers,
        lists: Shortlists,
        chosen: Integers,
        count: int,
        radius: float,
    ) -> Neighbours:
        """Measure the entries with the lowest bounds, and then those that can still match them."""
        sieve, units, chosen = self.sieve, self.sites.units, chosen.astype(INDEX)

        def measure(sources: Integers, sites: Integers) -> Floats:
            return table.distances(sources, sieve.table, self.sites.rows[sites])

        starts, sites, bounds = entries_below(lists, chosen, lists.ceilings[chosen])
        first = settle(chosen, starts, sites, bounds.astype(float), units, count, np.inf)
        known = measure(rows.repeat(first.lengths), first.sites)
        farthest = np.maximum.reduceat(np.append(known, 0), first.starts[:-1])
        limits = sieve.ceilings(np.where(first.radii < np.inf, farthest, np.inf))

        starts, sites, bounds = entries_below(lists, chosen, limits)
        is_new, distances = bounds > first.radii.repeat(np.diff(starts)), np.empty(len(sites))
        distances[~is_new] = known
        distances[is_new] = measure(rows.repeat(np.diff(starts))[is_new], sites[is_new])
        return settle(chosen, starts, sites, distances, units, count, radius)

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        # The rounds overwrite the lists with some that hold only for this forest.
        lists, self._spare = self._spare, None
        lists = lists or make_shortlists(np.zeros(self.sites.size, np.float32), 32)
        return Bridges(self.sieve, lists, forest, Tally(self.edge_budget(0) // 4), self.job)

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        return self.all_sites, self.between(np.full_like(self.all_sites, site), self.all_sites)

    def between(self, sites: Integers, others: Integers) -> Floats:
        """The distance from each of some sites to its partner."""
        table, rows = self.sieve.table, self.sites.rows
        return table.distances(rows[sites], table, rows[others])
