"""The questions that every search answers, and the values in which it answers them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.search.forest import EDGE, Forest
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
EdgesFrom = Callable[[int], tuple[Integers, Floats]]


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


class LocalSearch(SpanningSearch):
    """A search that finds one site's surroundings quickly, so that no lists need be stored."""

    @abstractmethod
    def near_edges(self, core: Floats, radius: float) -> EdgesFrom:
        """Return a function that lists a site's edges that are within either end's core distance.

        Its arrays are valid until its next call.
        """

    @abstractmethod
    def find_cores(self, count: int, radius: float) -> Flags:
        """Whether a weight of ``count`` lies within the radius of each site."""

    @abstractmethod
    def least_within(self, values: Integers, radius: float, asking: Flags) -> Integers:
        """The least value within the radius of each site that asks, and -1 for the others."""


class Tally:
    """Counts what threads have gathered, and stops them past a budget."""

    def __init__(self, budget: int, expected: int = 0, item_bytes: int = EDGE.itemsize) -> None:
        self.budget, self._count = budget, 0
        if expected > budget:
            raise TooManyEdges
        # What is built from the lists takes about as much again.
        require_memory(2 * expected * item_bytes, f"Listing {expected:,} neighbours")

    def add(self, count: int) -> None:
        self._count += count  # A rare lost update only delays the stop.
        if self._count > self.budget:
            raise TooManyEdges

    def grow(self, room: int, reserve: int = 0) -> int:
        """The next size to try for a buffer that was too small, of which some is only scratch."""
        if room - reserve > self.budget - self._count:
            raise TooManyEdges
        return 4 * room


class ListWriter:
    """Lays blocks of lists end to end as threads finish them, so that none is held twice."""

    def __init__(self, owners: Integers, entries: int, lean: bool) -> None:
        radii, starts = np.empty(len(owners)), np.zeros(len(owners) + 1, np.int64)
        distances = np.empty(0 if lean else entries)
        self._lists = Neighbours(owners, radii, starts, np.empty(entries, INDEX), distances)
        self._lean, self._done, self._lock = lean, 0, Lock()
        self._early: dict[int, Neighbours] = {}

    def add(self, first: int, part: Neighbours) -> None:
        """Take the lists from number ``first`` on."""
        with self._lock:
            self._early[first] = part
            while self._done in self._early:
                self._append(self._early.pop(self._done))

    def finish(self) -> Neighbours:
        self._resize(self._lists.starts[-1])
        return self._lists

    def _append(self, part: Neighbours) -> None:
        lists, first, last = self._lists, self._done, self._done + len(part.radii)
        start, stop = lists.starts[first], lists.starts[first] + part.starts[-1]
        if stop > len(lists.sites):
            self._resize(stop + stop // 8)
        lists.radii[first:last], lists.starts[first : last + 1] = part.radii, part.starts + start
        lists.sites[start:stop] = part.sites[: stop - start]
        if not self._lean:
            lists.distances[start:stop] = part.distances
        self._done = last

    def _resize(self, entries: int) -> None:
        # In place, which remaps the pages of a large array instead of copying them.
        self._lists.sites.resize(entries, refcheck=False)
        self._lists.distances.resize(0 if self._lean else entries, refcheck=False)


def join_neighbours(parts: Sequence[Neighbours]) -> Neighbours:
    """Lay blocks of lists, with their distances, end to end."""
    if len(parts) == 1:
        return parts[0]
    owners = np.concatenate([part.owners for part in parts])
    writer, first = ListWriter(owners, sum(len(part.sites) for part in parts), lean=False), 0
    for part in parts:
        writer.add(first, part)
        first += len(part.owners)
    return writer.finish()
