"""The neighbourhoods of LOF and OPTICS-OF, and means over them."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import larger, smaller, where
from valleys.search.interface import Neighbours, Search
from valleys.space.space import UNIT, Space

_BLOCK_ENTRIES = 1 << 17


class Mean(NamedTuple):
    """A weighted mean over each neighbourhood, while it is added up."""

    values: Floats
    slots: Integers  # Where each site's value is.
    units: Integers
    own_units: int  # The weight that a site leaves out of its own neighbourhood.
    sums: Floats  # By query.
    weights: Floats


class Neighbourhoods:
    """All sites within each query's radius, which is the least that holds a weight of ``count``.

    Where that would be 0, it is the distance to the nearest different point. The queries are the
    search's own sites, or outside points. ``lists`` are the own sites', if those are at hand.
    """

    def __init__(
        self,
        search: Search,
        count: int,
        queries: Space | None = None,
        lists: Neighbours | None = None,
    ) -> None:
        self.search, self.count, self.queries, self._lists = search, count, queries, lists
        self.radii = np.empty(search.sites.size if queries is None else len(queries))
        # Under masses of ties the lists do not fit, and each mean searches for them again.
        self._kept: list[Neighbours] = []
        room = search.edge_budget(count)
        for block in self._find():
            self.radii[block.owners] = block.radii
            room -= len(block.sites)
            self._kept = [*self._kept, block] if room >= 0 else []
        if self.radii.max() == np.inf:
            lacking = np.flatnonzero(self.radii == np.inf)
            row = (search.sites.rows[lacking] if queries is None else lacking).min()
            raise ValueError(
                f"Row {row} has too few neighbours at a finite distance for an outlier score. "
                "Ask for fewer neighbours, or give more distances."
            )

    def mean(self, values: Floats, own_units: int, reach: bool = False) -> Floats:
        """Average the neighbours' values, or for ``reach`` the larger of value and distance.

        The values are by site for own queries, and by row for outside ones.
        """
        sites = self.search.sites
        slots = self.search.all_sites if self.queries is None else sites.rows
        mean = Mean(values, slots, sites.units, own_units, *np.zeros((2, len(self.radii))))
        for lists in self._kept or self._find():
            block = 1 + _BLOCK_ENTRIES * len(lists.owners) // (1 + len(lists.sites))
            self.search.job.map(partial(self._add, mean, reach, lists), len(lists.owners), block)
        return mean.sums / mean.weights

    def _add(self, mean: Mean, reach: bool, lists: Neighbours, start: int, stop: int) -> None:
        entries = slice(lists.starts[start], lists.starts[stop])
        if not reach:
            terms = np.zeros(entries.stop - entries.start)
        elif len(lists.distances) == len(lists.sites):
            terms = lists.distances[entries].copy()
        else:
            terms = self.search.list_distances(lists, start, stop)
        _add_lists(lists, start, stop, terms, mean)

    def _find(self) -> Iterator[Neighbours]:
        """Yield the lists. A query with a radius of 0 gets a second one, with its true radius."""
        search, stacks, weights = self.search, [], []
        blocks = search.neighbour_blocks(self.count, np.inf, self.queries, self.queries is None)
        for lists in blocks if self._lists is None else [self._lists]:
            yield lists
            is_stack = lists.radii == 0
            if is_stack.any():
                members = lists.sites[np.repeat(is_stack, lists.lengths)]
                lengths = lists.lengths[is_stack]
                stacks.append(lists.owners[is_stack])
                weights.append(
                    np.add.reduceat(search.sites.units[members], lengths.cumsum() - lengths)
                )
        if stacks:
            yield from self._look_past(np.concatenate(stacks), np.concatenate(weights) // UNIT + 1)

    def _look_past(self, stacks: Integers, counts: Integers) -> Iterator[Neighbours]:
        """List the nearest different sites of some queries, within a weight of ``counts``."""
        search = self.search
        # Similar counts share a search, so that no list is much longer than it must be.
        magnitudes = np.frexp(counts)[1]
        for magnitude in np.unique(magnitudes):
            owners, count = stacks[magnitudes == magnitude], counts[magnitudes == magnitude].max()
            if self.queries is None:
                queries = search.space.take(search.sites.rows[owners])
            else:
                queries = self.queries.take(owners)
            for lists in search.neighbour_blocks(int(count), np.inf, queries):
                yield self._nearest_apart(lists._replace(owners=owners[lists.owners]))

    def _nearest_apart(self, lists: Neighbours) -> Neighbours:
        """Keep each list's nearest sites beyond distance 0. With none, its radius stays 0."""
        number = np.repeat(np.arange(len(lists.owners)), lists.lengths)
        is_apart = (lists.distances > 0) & (self.search.sites.units[lists.sites] > 0)
        if self.queries is None:
            is_apart &= lists.sites != lists.owners[number]  # A matrix's diagonal need not be 0.
        radii = np.full(len(lists.owners), np.inf)
        np.minimum.at(radii, number[is_apart], lists.distances[is_apart])
        kept = np.flatnonzero(is_apart & (lists.distances == radii[number]))
        return Neighbours(
            lists.owners.astype(INDEX),
            np.where(radii < np.inf, radii, 0),
            np.searchsorted(kept, lists.starts),
            lists.sites[kept],
            lists.distances[kept],
        )


@kernel
def _add_lists(lists: Neighbours, start: int, stop: int, terms: Floats, mean: Mean) -> None:
    """Add some lists to their means. ``terms`` holds each entry's least value, and is used up."""
    offset = lists.starts[start]
    for number in range(start, stop):
        owner, first, last = lists.owners[number], lists.starts[number], lists.starts[number + 1]
        total, largest = 0, 0.0
        for entry in range(first, last):
            site = lists.sites[entry]
            units = mean.units[site]
            units -= where(site == owner, smaller(units, mean.own_units), 0)
            value = larger(mean.values[mean.slots[site]], terms[entry - offset])
            term = where(units > 0, units * (1 / UNIT) * value, 0.0)
            terms[entry - offset], largest, total = term, larger(largest, term), total + units
        mean.sums[owner] += _sum_in_any_order(terms, first - offset, last - offset, largest)
        mean.weights[owner] += total * (1 / UNIT)


@inline
def _sum_in_any_order(terms: Floats, start: int, stop: int, largest: float) -> float:
    """Sum terms up to ``largest``, with the same result however a search ordered them.

    Adding and subtracting a large number rounds each term to a grid on which all sums are exact
    (Demmel and Nguyen 2013). That costs about log2 of their count in bits.
    """
    large, total = 2 * (stop - start) * largest, 0.0
    for index in range(start, stop):
        total += (terms[index] + large) - large
    return where(large < math.inf, total, math.inf)
