"""A chunk's own part of Borůvka's forest, which a worker keeps from round to round.

All that it holds beyond the initial components only saves searching, so it may be lost at any time.
"""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.search.forest import Forest, join_edges, list_queries
from valleys.search.interface import EdgeFinder, Search


class InitialComponents(NamedTuple):
    """The components of a chunk's sites before the first round."""

    first: int  # The number of its first site in the whole.
    roots: Integers  # By initial component.
    of_sites: Integers
    core: Floats
    room: int  # For remote queries.


class Round(NamedTuple):
    """By initial component: its root now, and the least known cost of an edge out of that."""

    roots: Integers
    best: Floats


class Queries(NamedTuple):
    sites: Integers  # Numbered in the whole.
    component: Integers
    core: Floats


class Floors(NamedTuple):
    """For some sites, a cost that no edge to certain other chunks is below."""

    sites: Integers  # Numbered in the whole.
    costs: Floats


def find_initial(first: int, component: Integers, core: Floats, room: int) -> InitialComponents:
    # These span the whole, but pages that are never touched cost nothing.
    own, numbers = np.arange(len(core), dtype=INDEX), np.empty(component.max() + 1, INDEX)
    numbers[component] = own
    roots = component[numbers[component] == own]
    numbers[roots] = own[: len(roots)]
    return InitialComponents(first, roots, numbers[component].astype(np.intp), core, room)


class LocalForest:
    """In its forest the components are numbered from 0, and remote queries follow the own sites."""

    def __init__(self, search: Search, initial: InitialComponents) -> None:
        self.initial, self._lock = initial, Lock()
        self._size, room = len(initial.core), len(initial.core) + initial.room
        self._forest = Forest(np.empty(room, INDEX), *np.empty((3, room)))
        self._own = self._up_to(self._size)
        self._own.core[:] = self._own.floor[:] = initial.core
        self._find = search.edge_finder(self._own)
        self._remote: Forest | None = None  # The same, with the floors of edges to other chunks.

    def search(
        self, now: Round, learnt: Floors, clearances: Callable[[], Floats]
    ) -> tuple[Records, Queries, Floats]:
        """The cheapest edges within the chunk, the queries for others, and their best costs."""
        first, own = self.initial.first, self._own
        with self._lock:
            roots = self._enter(now)
            edges = join_edges(self._find(list_queries(own, 0, self._size)))
            self._remote = self._remote or own._replace(floor=clearances())
            np.maximum.at(self._remote.floor, learnt.sites - first, learnt.costs)
            sites = list_queries(self._remote, 0, self._size)
            numbers = own.component[sites]
            best = own.best[numbers]
        for end in "source", "target":
            edges[end] += first
        return edges, Queries(sites + first, roots[numbers], own.core[sites]), best

    def receive(
        self, now: Round, remote: Queries, best: Floats, finder: Callable[[Forest], EdgeFinder]
    ) -> tuple[Records, Floors]:
        """The cheapest edges from some remote queries into the chunk, and their floors for it."""
        size, forest = self._size, self._up_to(self._size + len(remote.sites))
        with self._lock:
            roots = self._enter(now)
            places = roots.searchsorted(remote.component).clip(max=len(roots) - 1)
            others = len(roots) + np.unique(remote.component, return_inverse=True)[1]
            forest.component[size:] = np.where(roots[places] == remote.component, places, others)
            forest.core[size:] = forest.floor[size:] = remote.core
            forest.best[forest.component[size:]] = best
            queries = np.arange(size, len(forest.core), dtype=INDEX)
            edges = join_edges(finder(forest)(queries))
            floors = Floors(remote.sites, forest.floor[size:].copy())
        edges["source"] = remote.sites[edges["source"] - size]
        edges["target"] += self.initial.first
        return edges, floors

    def _up_to(self, size: int) -> Forest:
        return Forest._make(field[:size] for field in self._forest)

    def _enter(self, now: Round) -> Integers:
        """Bring the own sites up to date. Returns each component's root in the whole."""
        roots, numbers = np.unique(now.roots, return_inverse=True)
        # Any mode but "raise" writes straight to ``out``.
        numbers.astype(INDEX).take(self.initial.of_sites, out=self._own.component, mode="clip")
        self._own.best[numbers] = now.best
        return roots
