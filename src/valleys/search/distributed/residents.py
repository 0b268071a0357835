"""A chunk's own part of Borůvka's forest, which a worker keeps from round to round.

All that it holds beyond the seeds only saves searching, so it may be lost at any time.
"""

from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.search.forest import Forest, join_edges, list_queries
from valleys.search.interface import Outside, Search


class Seeds(NamedTuple):
    """The components of a chunk's sites before the first round."""

    first: int  # The number of its first site in the whole.
    roots: Integers  # By seed.
    of_sites: Integers
    core: Floats
    room: int  # For remote queries.


class Round(NamedTuple):
    """By seed: the root of its component now, and the least known cost of an edge out of that."""

    roots: Integers
    best: Floats


class Queries(NamedTuple):
    sites: Integers  # Numbered in the whole.
    component: Integers
    core: Floats
    best: Floats

    def take(self, some: Any) -> "Queries":
        return Queries(*(field[some] for field in self))


def find_seeds(first: int, component: Integers, core: Floats, room: int) -> Seeds:
    # These span the whole, but pages that are never touched cost nothing.
    own, numbers = np.arange(len(core), dtype=INDEX), np.empty(component.max() + 1, INDEX)
    numbers[component] = own
    roots = component[numbers[component] == own]
    numbers[roots] = own[: len(roots)]
    return Seeds(first, roots, numbers[component].astype(np.intp), core, room)


class Residents:
    """In its forest the components are numbered from 0, and remote queries follow the own sites."""

    def __init__(self, search: Search, seeds: Seeds) -> None:
        self.seeds, self._search, self._lock = seeds, search, Lock()
        self._size, room = len(seeds.core), len(seeds.core) + seeds.room
        self._forest = Forest(np.empty(room, INDEX), *np.empty((3, room)))
        self._own = self._up_to(self._size)
        self._own.core[:] = self._own.floor[:] = seeds.core
        self._find = search.edge_finder(self._own)

    def search(self, now: Round) -> Records:
        """The cheapest edges out of components that stay within the chunk."""
        with self._lock:
            self._enter(now)
            edges = join_edges(self._find(list_queries(self._own, 0, self._size)))
        for end in "source", "target":
            edges[end] += self.seeds.first
        return edges

    def receive(self, now: Round, remote: Queries, outside: Outside) -> tuple[Records, Floats]:
        """The cheapest edges from some remote queries into the chunk, and their floors for it."""
        size, forest = self._size, self._up_to(self._size + len(remote.sites))
        with self._lock:
            roots = self._enter(now)
            places = roots.searchsorted(remote.component).clip(max=len(roots) - 1)
            others = len(roots) + np.unique(remote.component, return_inverse=True)[1]
            forest.component[size:] = np.where(roots[places] == remote.component, places, others)
            forest.core[size:] = forest.floor[size:] = remote.core
            forest.best[forest.component[size:]] = remote.best
            queries = np.arange(size, len(forest.core), dtype=INDEX)
            edges = join_edges(self._search.edge_finder(forest, outside)(queries))
            floors = forest.floor[size:].copy()
        edges["source"] = remote.sites[edges["source"] - size]
        edges["target"] += self.seeds.first
        return edges, floors

    def _up_to(self, size: int) -> Forest:
        return Forest._make(field[:size] for field in self._forest)

    def _enter(self, now: Round) -> Integers:
        """Bring the own sites up to date. Returns each component's root in the whole."""
        roots, numbers = np.unique(now.roots, return_inverse=True)
        # Any mode but "raise" writes straight to ``out``.
        numbers.astype(INDEX).take(self.seeds.of_sites, out=self._own.component, mode="clip")
        self._own.best[numbers] = now.best
        return roots
