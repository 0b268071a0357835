"""Putting together the answers that threads find, within a budget."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.memory import require_memory
from valleys.search.forest import EDGE
from valleys.search.interface import Neighbours, TooManyEdges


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
