"""The tiles as a search: choosing the sieve, and sizing the shortlists for each question."""

import math

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.forest import Forest
from valleys.search.gathering import Tally, join_neighbours
from valleys.search.interface import EdgeFinder, Neighbours, SpanningSearch
from valleys.search.tiles.bridges import Bridges
from valleys.search.tiles.dense import DenseSieve
from valleys.search.tiles.nearest import Nearest
from valleys.search.tiles.shortlists import LEAST_KEPT, Shortlists, make_shortlists
from valleys.search.tiles.sieve import Sieve
from valleys.search.tiles.sparse import SparseSieve, suits_sparse
from valleys.space.embedding import Embedding
from valleys.space.space import Space

# Longer shortlists are made a block at a time, and are not kept for Borůvka's rounds.
_MOST_KEPT_ROOM = 384
_LEAST_SHARE = 1 << 20  # Columns of exact distances that are worth waking a thread for.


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
        nearest = Nearest(
            sieve, table, rows, count, radius, self.first_limits(len(rows), radius), tally
        )
        parts: list[Neighbours] = []
        if queries == range(self.sites.size) and room <= _MOST_KEPT_ROOM:
            spare = self._spare = sieve.shortlist_all(
                sieve.ceilings(nearest.limits), room, self.job
            )
            outcomes = self.job.map(
                lambda start, stop: nearest.prove(owners[start:stop], spare, owners[start:stop]),
                len(owners),
                sieve.block(room, is_sifted=True),
                least=sieve.least_block(32 * room),
            )
            parts = [found for found, _ in outcomes]
            owners, room = np.concatenate([left for _, left in outcomes]), 8 * room
        parts += sieve.widen(nearest.attempt, owners, room, self.job, "Neighbours")
        found = join_neighbours(parts)
        return found.take(found.owners.argsort())

    def first_limits(self, size: int, radius: float) -> Floats:
        """How far each of so many queries must look, before anything is known."""
        return np.full(size, float(radius))

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        # The rounds overwrite the lists with some that hold only for this forest.
        lists, self._spare = self._spare, None
        lists = lists or make_shortlists(np.zeros(self.sites.size, np.float32), 32)
        return Bridges(self.sieve, lists, forest, Tally(self.edge_budget(0) // 4), self.job)

    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        sites, copies = self.all_sites, np.full_like(self.all_sites, site)
        parts = self.job.map(
            lambda start, stop: self.between(copies[start:stop], sites[start:stop]),
            len(sites),
            len(sites),
            least=1 + _LEAST_SHARE // self.sieve.cost,
        )
        return sites, np.concatenate(parts)

    def between(self, sites: Integers, others: Integers) -> Floats:
        """The distance from each of some sites to its partner."""
        table, rows = self.sieve.table, self.sites.rows
        return table.distances(rows[sites], table, rows[others])
