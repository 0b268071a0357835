"""The questions that every search answers, and the values in which it answers them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.forest import Forest
from valleys.space.sites import Sites
from valleys.space.space import Space

_FETCHED_CELLS = 1 << 23  # Of outside points on a cluster, so many come here at once.


class Neighbours(NamedTuple):
    """Neighbour lists. List i is ``sites[starts[i]:starts[i + 1]]``, in no particular order."""

    owners: Integers  # Whose each list is: a site, or a row of the outside points.
    radii: Floats  # The least distance within which the weight asked for lies; or inf.
    starts: Integers
    sites: Integers
    distances: Floats  # Beside ``sites``. A lean answer may leave this empty.

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    def entries(self, chosen: Integers) -> Integers:
        """Where the entries of some of the lists are."""
        lengths = self.lengths[chosen]
        offsets = self.starts[chosen] - lengths.cumsum() + lengths
        return offsets.repeat(lengths) + np.arange(lengths.sum())

    def take(self, chosen: Integers) -> "Neighbours":
        """Some of the lists, in the given order."""
        if np.array_equal(chosen, np.arange(len(self.owners))):
            return self
        entries, starts = self.entries(chosen), np.r_[0, self.lengths[chosen].cumsum()]
        owners, radii = self.owners[chosen], self.radii[chosen]
        return Neighbours(owners, radii, starts, self.sites[entries], self.distances[entries])


EdgeFinder = Callable[[Integers], list[Records]]


class TooManyEdges(ValueError):
    """Masses of ties, or a huge count, would make an answer outgrow its budget."""

    def __init__(self) -> None:
        super().__init__("Too many distances are tied for this search to hold them in memory.")

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TooManyEdges, ()


class Search(ABC):
    """Exact distances among the sites of a space. A search chooses the order of its sites."""

    space: Space
    sites: Sites
    job: Job
    # If the user allowed an approximate search: the share of true neighbours in its last answer.
    recall: float | None = None

    @property
    def is_lost(self) -> bool:
        """Whether what the search keeps in other processes is gone."""
        return False

    @abstractmethod
    def find_neighbours(
        self, count: int, radius: float, queries: range | Space, lean: bool
    ) -> Neighbours:
        """Answer ``neighbours``. Own sites get their lists in order; outside rows in any order."""

    def neighbours(
        self,
        count: int,
        radius: float = np.inf,
        queries: range | Space | None = None,
        lean: bool = False,
    ) -> Neighbours:
        """List the sites nearest to each query that hold a weight of ``count``, with all ties.

        The queries are a range of own sites, all by default, or outside points. An own site is
        in its own list, at distance 0. Where less than that weight lies within ``radius``, the
        list holds all that does, and its radius is inf. ``lean`` says that the caller will use
        ``list_distances``. Raises TooManyEdges past ``edge_budget``.
        """
        queries = range(self.sites.size) if queries is None else queries
        return self.find_neighbours(count, radius, queries, lean)

    def neighbour_blocks(
        self,
        count: int,
        radius: float = np.inf,
        queries: Space | None = None,
        lean: bool = False,
    ) -> Iterator[Neighbours]:
        """Yield ``neighbours`` in as few parts as fit the budget, however many ties there are."""
        total = self.sites.size if queries is None else len(queries)
        start, step = 0, max(1, self.edge_budget(count) // self.expected_length(count))
        if queries is not None and queries.is_chunked:
            step = min(step, 1 + _FETCHED_CELLS // queries.points.shape[1])
        while start < total:
            stop = min(start + step, total)
            part = range(start, stop) if queries is None else queries.take(slice(start, stop))
            try:
                block = self.find_neighbours(count, radius, part, lean)
            except TooManyEdges:
                step = max(1, (stop - start) // 8)
                continue
            yield block if queries is None else block._replace(owners=block.owners + start)
            start = stop

    def list_distances(self, neighbours: Neighbours, start: int, stop: int) -> Floats:
        """The distances in some of the lists of own sites, also where those are lean."""
        return neighbours.distances[neighbours.starts[start] : neighbours.starts[stop]]

    def no_lists(self, radii: Floats) -> Neighbours:
        """Empty lists for all own sites, with these radii."""
        starts = np.zeros(len(radii) + 1, np.int64)
        return Neighbours(self.all_sites, radii, starts, np.empty(0, INDEX), np.empty(0))

    def edge_budget(self, count: int) -> int:
        """How many neighbours or edges one answer may hold. It is linear in the sites."""
        return (1 << 22) + self.sites.size * (128 + 2 * self.expected_length(count))

    def expected_length(self, count: int) -> int:
        """The length of a list without ties, if all rows weigh the same."""
        return min(math.ceil(count / max(self._mean_weight, 1)), self.sites.size)

    @cached_property
    def _mean_weight(self) -> float:
        return self.space.total_weight / len(self.space)

    @cached_property
    def all_sites(self) -> Integers:
        return np.arange(self.sites.size, dtype=INDEX)

    @abstractmethod
    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        """All the sites that one site can reach, itself among them, and their distances."""


class SpanningSearch(Search):
    """A search in a symmetric metric that also finds the edges between components."""

    @abstractmethod
    def edge_finder(self, forest: Forest) -> EdgeFinder:
        """Return a function that is called once a round with the sites that must search.

        For each component of those sites it returns, as arrays of EDGE with the source inside:
        a cheapest edge out, if that costs less than ``forest.best``; and every edge of the least
        cost that is longer than both of its core distances. More edges with true costs do no
        harm. Only sites whose cores are both below ``forest.best`` can have such an edge.
        """

    def retire(self) -> None:
        """Free what only searching needs. The space, the sites and the job stay."""


class LocalSearch(SpanningSearch):
    """A search that finds one site's surroundings quickly, so that no lists need be stored."""

    @abstractmethod
    def find_cores(self, count: int, radius: float) -> Flags:
        """Whether a weight of ``count`` lies within the radius of each site."""

    @abstractmethod
    def join_within(self, is_member: Flags, radius: float) -> Integers:
        """Join the members within the radius of each other, and return each site's parent."""

    @abstractmethod
    def least_within(self, values: Integers, radius: float, asking: Flags) -> Integers:
        """The least value within the radius of each site that asks, and -1 for the others."""
