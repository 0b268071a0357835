"""The questions that every search answers, and the values in which it answers them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from enum import Flag, auto
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.search.costs import Survey
from valleys.search.forest import Forest
from valleys.search.neighbours import Neighbours
from valleys.space.formulas import Formula
from valleys.space.graph import Entries
from valleys.space.sites import Sites
from valleys.space.space import UNIT, Space

_FETCHED_CELLS = 1 << 23  # Of outside points on a cluster, so many come here at once.
_SAMPLE = 1024  # Sites whose lists are estimated.


EdgeFinder = Callable[[Integers], list[Records]]


class TooManyEdges(ValueError):
    """Masses of ties, or a huge count, would make an answer outgrow its budget."""

    def __init__(self) -> None:
        super().__init__("Too many distances are tied for this search to hold them in memory.")

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TooManyEdges, ()


class Ability(Flag):
    """What a search can do beyond listing neighbours, and the methods that it then has."""

    NONE = 0
    EDGES = auto()  # ``edge_finder``. The metric is symmetric.
    RADIUS = auto()  # ``find_cores``, ``join_within`` and ``least_within``.
    TREE = auto()  # ``tree``, in which a walk can look up a site's edges at its visit.
    LINEAR = auto()  # No method: its time is about linear in the rows, where it is chosen.


class SiteSet:
    """The sites of a space, in some order. That is all that a walk over given lists needs."""

    sites: Sites
    # If the user allowed an approximate search: the share of true neighbours in its last answer.
    recall: float | None = None

    def __init__(self, space: Space, job: Job) -> None:
        self.space, self.job = space, job

    @cached_property
    def all_sites(self) -> Integers:
        return np.arange(self.sites.size, dtype=INDEX)

    def list_distances(self, neighbours: Neighbours, start: int, stop: int) -> Floats:
        """The distances in some of the lists of own sites, also where those are lean."""
        return neighbours.distances[neighbours.starts[start] : neighbours.starts[stop]]

    def no_lists(self, radii: Floats) -> Neighbours:
        """Empty lists for all own sites, with these radii."""
        starts = np.zeros(len(radii) + 1, np.int64)
        return Neighbours(self.all_sites, radii, starts, np.empty(0, INDEX), np.empty(0))


class Search(SiteSet, ABC):
    """Exact distances among the sites of a space. A search chooses the order of its sites.

    To add one, write the abstract methods and those of its ``abilities``, and list it in
    ``choice.SEARCHES``. It is built as ``Kind(space, job)``.
    """

    name: ClassVar[str]
    abilities: ClassVar[Ability] = Ability.NONE

    # For the walks over all edges, which otherwise call ``edges_from`` at each step: the edges, if
    # they are stored; or a formula and the sites' own rows for it.
    graph: Entries | None = None
    compiled: tuple[Formula, Any] | None = None

    @classmethod
    @abstractmethod
    def serves(cls, space: Space) -> bool:
        """Whether it is right for this input and metric. It is never chosen otherwise."""

    @classmethod
    @abstractmethod
    def seconds(cls, survey: Survey) -> float:
        """About how long OPTICS takes with it. The search with the least figure is chosen."""

    @classmethod
    def longest_list(cls, space: Space) -> float:
        """Past this length, a walk is faster without stored neighbour lists."""
        return math.inf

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

    def edge_budget(self, count: int) -> int:
        """How many neighbours or edges one answer may hold. It is linear in the sites."""
        return (1 << 22) + self.sites.size * (128 + 2 * self.expected_length(count))

    def expected_length(self, count: int) -> int:
        """The length of a list without ties, if all rows weigh the same."""
        return min(self.space.rows_for(count), self.sites.size)

    def mean_length(self, count: int) -> float:
        """The same for the weights as they lie. Sites that are close in number are mostly near."""
        if self.space.weights is None:
            return self.expected_length(count)
        held, half = self.sites.units.cumsum(dtype=float), count * UNIT / 2
        some = held[:: 1 + len(held) // _SAMPLE]
        return float(np.mean(held.searchsorted(some + half) - held.searchsorted(some - half)))

    @abstractmethod
    def edges_from(self, site: int) -> tuple[Integers, Floats]:
        """All the sites that one site can reach, itself among them, and their distances."""

    def by_rows(self) -> "Search":
        """This search, or another on the same sites that gives whole rows of distances sooner."""
        return self

    def by_tree(self) -> "Search | None":
        """A search with the ability ``TREE`` on the same sites, if there is one at hand."""
        return self if Ability.TREE in self.abilities else None

    def release(self) -> None:
        """Free what only searching needs. The space, the sites and the job stay."""

    def edge_finder(self, forest: Forest) -> EdgeFinder:
        """Return a function that is called once a round with the sites that must search.

        For each component of those sites it returns, as arrays of EDGE with the source inside:
        a cheapest edge out, if that costs less than ``forest.best``; and every edge of the least
        cost that is longer than both of its core distances. More edges with true costs do no
        harm. Only sites whose cores are both below ``forest.best`` can have such an edge.

        The caller may overwrite the arrays.
        """
        raise NotImplementedError

    def find_cores(self, count: int, radius: float) -> Flags:
        """Whether a weight of ``count`` lies within the radius of each site."""
        raise NotImplementedError

    def join_within(self, is_member: Flags, radius: float) -> Integers:
        """Join the members within the radius of each other, and return each site's parent."""
        raise NotImplementedError

    def least_within(self, values: Integers, radius: float, asking: Flags) -> Integers:
        """The least value within the radius of each site that asks, and -1 for the others."""
        raise NotImplementedError
