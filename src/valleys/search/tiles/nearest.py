"""Neighbour lists from shortlists, whose entries are measured until no other site can belong."""

from dataclasses import dataclass

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.search.gathering import Tally
from valleys.search.interface import Neighbours
from valleys.search.settle import settle
from valleys.search.tiles.shortlists import Shortlists, entries_below
from valleys.search.tiles.sieve import Sieve
from valleys.search.tiles.tables import Table

# The lists that are proven, and the queries that need longer shortlists.
Outcome = tuple[Neighbours, Integers]


@dataclass
class Nearest:
    """One request for neighbours. A query is a position in ``rows``."""

    sieve: Sieve
    table: Table
    rows: Integers
    count: int
    radius: float
    limits: Floats  # By query: no neighbour is further away. Each attempt lowers these.
    tally: Tally

    def attempt(self, queries: Integers, room: int) -> Outcome:
        ceilings = self.sieve.ceilings(self.limits[queries])
        lists = self.sieve.shortlist(self.table, self.rows[queries], ceilings, room)
        return self.prove(queries, lists, np.arange(len(queries)))

    def prove(self, queries: Integers, lists: Shortlists, chosen: Integers) -> Outcome:
        """A query's list is proven once the ceiling of its chosen shortlist lies beyond it."""
        found = self._settle(queries, lists, chosen)
        self.limits[queries] = np.minimum(found.radii, self.limits[queries])
        is_proven = lists.ceilings[chosen] >= self.sieve.ceilings(self.limits[queries])
        found = found.take(np.flatnonzero(is_proven))
        self.tally.add(len(found.sites))
        return found, queries[~is_proven]

    def _settle(self, queries: Integers, lists: Shortlists, chosen: Integers) -> Neighbours:
        """Measure the entries with the lowest bounds, and then those that can still match them."""
        units = self.sieve.sites.units
        starts, sites, bounds = entries_below(lists, chosen, lists.ceilings[chosen])
        first = settle(queries, starts, sites, bounds.astype(float), units, self.count, np.inf)
        known = self._measure(queries.repeat(first.lengths), first.sites)
        farthest = np.maximum.reduceat(np.append(known, 0), first.starts[:-1])
        limits = self.sieve.ceilings(np.where(first.radii < np.inf, farthest, np.inf))

        starts, sites, bounds = entries_below(lists, chosen, limits)
        is_new, distances = bounds > first.radii.repeat(np.diff(starts)), np.empty(len(sites))
        distances[~is_new] = known
        distances[is_new] = self._measure(queries.repeat(np.diff(starts))[is_new], sites[is_new])
        return settle(queries, starts, sites, distances, units, self.count, self.radius)

    def _measure(self, queries: Integers, sites: Integers) -> Floats:
        sieve = self.sieve
        return self.table.distances(self.rows[queries], sieve.table, sieve.sites.rows[sites])
