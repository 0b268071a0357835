"""Neighbour lists from shortlists, whose entries are measured until no other site can belong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.gathering import Tally, join_neighbours
from valleys.search.interface import Neighbours
from valleys.search.settle import settle
from valleys.search.tiles.filter import CandidateFilter
from valleys.search.tiles.shortlists import Shortlists, entries_below
from valleys.space.pairs import Vectors

# The lists that are proven, and the queries that need longer shortlists.
Outcome = tuple[Neighbours, Integers]


@dataclass
class Nearest:
    """One request for neighbours. A query is a position in ``rows``."""

    filter: CandidateFilter
    vectors: Vectors
    rows: Integers
    count: int
    radius: float
    limits: Floats  # By query: no neighbour is further away. Each attempt lowers these.
    tally: Tally

    def find(
        self, queries: Integers, room: int, job: Job, known: Sequence[Neighbours] = ()
    ) -> Neighbours:
        """The lists of some queries, with those that are known already, in order."""
        found = join_neighbours(
            [*known, *self.filter.widen(self._attempt, queries, room, job, "Neighbours")]
        )
        return found.take(found.owners.argsort())

    def finish(self, lists: Shortlists, job: Job, known: Sequence[Neighbours] = ()) -> Neighbours:
        """The lists of all the queries, given a first shortlist for each."""
        is_open = np.ones(len(self.rows), bool)
        for part in known:
            is_open[part.owners] = False
        queries = np.flatnonzero(is_open).astype(INDEX)
        outcomes = job.map(
            lambda start, stop: self._prove(queries[start:stop], lists, queries[start:stop]),
            len(queries),
            self.filter.block(lists.room, is_sifted=True),
            least=self.filter.least_block(32 * lists.room),
        )
        proven, left = zip(*outcomes, strict=True)
        return self.find(np.concatenate(left), 8 * lists.room, job, [*known, *proven])

    def _attempt(self, queries: Integers, room: int) -> Outcome:
        cutoffs = self.filter.cutoffs(self.limits[queries])
        lists = self.filter.shortlist(self.vectors, self.rows[queries], cutoffs, room)
        return self._prove(queries, lists, np.arange(len(queries)))

    def _prove(self, queries: Integers, lists: Shortlists, chosen: Integers) -> Outcome:
        """A query's list is proven once the cutoff of its chosen shortlist lies beyond it."""
        found = self._settle(queries, lists, chosen)
        self.limits[queries] = np.minimum(found.radii, self.limits[queries])
        is_proven = lists.cutoffs[chosen] >= self.filter.cutoffs(self.limits[queries])
        found = found.take(np.flatnonzero(is_proven))
        self.tally.add(len(found.sites))
        return found, queries[~is_proven]

    def _settle(self, queries: Integers, lists: Shortlists, chosen: Integers) -> Neighbours:
        """Measure the entries with the lowest bounds, and then those that can still match them."""
        units = self.filter.sites.units
        starts, sites, bounds = entries_below(lists, chosen, lists.cutoffs[chosen])
        first = settle(queries, starts, sites, bounds.astype(float), units, self.count, np.inf)
        known = self._measure(queries.repeat(first.lengths), first.sites)
        farthest = np.maximum.reduceat(np.append(known, 0), first.starts[:-1])
        limits = self.filter.cutoffs(np.where(first.radii < np.inf, farthest, np.inf))

        starts, sites, bounds = entries_below(lists, chosen, limits)
        is_new, distances = bounds > first.radii.repeat(np.diff(starts)), np.empty(len(sites))
        distances[~is_new] = known
        distances[is_new] = self._measure(queries.repeat(np.diff(starts))[is_new], sites[is_new])
        return settle(queries, starts, sites, distances, units, self.count, self.radius)

    def _measure(self, queries: Integers, sites: Integers) -> Floats:
        filter = self.filter
        return self.vectors.distances(self.rows[queries], filter.vectors, filter.sites.rows[sites])
