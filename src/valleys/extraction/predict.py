"""Labels for new points, from the fitted rows nearest to them."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from valleys.extraction.margins import Margins
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import smaller, where
from valleys.search.interface import Neighbours
from valleys.search.kept import KeptSearch
from valleys.space.sites import Sites
from valleys.space.space import Space

_FEW_QUERIES = 8  # With so many fitted rows to each new one, making the margins would not pay.
# The margins are given up after a block of which they settle less than this share.
_LEAST_SETTLED, _FIRST_BLOCK, _BLOCK = 0.25, 1 << 10, 1 << 16


class Predictor:
    """Gives a point the label of the nearest row that has weight, if that is within reach.

    A point at distance 0 from a row has that row's label, whatever its weight.
    """

    def __init__(self, space: Space, labels: Integers, reach: Floats) -> None:
        self._search, self._labels = KeptSearch(space), labels
        self._reach = reach  # By label.
        self._agreed: Integers | None = None

    @classmethod
    def by_core_points(cls, space: Space, labels: Integers, is_core: Flags, eps: float) -> Self:
        """Join the nearest core point within ``eps``, as in DBSCAN."""
        reach = np.full(labels.max() + 1, float(eps))
        return cls(replace(space, weights=is_core.astype(float)), labels, reach)

    @classmethod
    def by_nearest_row(cls, ordering: Ordering, labels: Integers) -> Self:
        """Join the nearest row, within its cluster's longest core distance or step of the walk."""
        steps = np.where(labels[ordering.predecessor] == labels, ordering.reachability, 0)
        reach = np.zeros(labels.max() + 2)  # Noise collects in the spare last entry.
        for distances in ordering.core_distances, steps:
            np.maximum.at(reach, labels, np.where(np.isinf(distances), 0, distances))
        return cls(replace(ordering.space("predict"), weights=None), labels, reach[:-1])

    def predict(self, data: Any, n_jobs: int | None = None) -> Integers:
        """Return a label for each new row."""
        queries = self._search.space.outside(data)
        with Job(n_jobs) as job:
            search = self._search.on(job)
            if self._agreed is None:
                self._agreed = _vote(search.sites, self._labels).astype(np.intp)
            labels = self._by_margins(queries, job)
            left = np.flatnonzero(labels < 0)
            queries = queries if len(left) == len(labels) else queries.take(left)
            found = labels[left]
            for lists in search.neighbour_blocks(1, self._reach.max(initial=0), queries):
                _take_nearest(lists, search.sites, self._agreed, self._reach, found)
        labels[left] = found
        return labels

    def _by_margins(self, queries: Space, job: Job) -> Integers:
        """Label the rows that need no search of all fitted ones, and leave -1 for the others."""
        labels, start, stop = np.full(len(queries), -1), 0, _FIRST_BLOCK
        is_few = _FEW_QUERIES * len(queries) < len(self._labels)
        if is_few or queries.is_chunked or self._margins is None:
            return labels
        while start < len(labels):
            block = self._margins.settle(queries.take(slice(start, stop)), self._reach, job)
            labels[start:stop], start, stop = block, stop, stop + _BLOCK
            if np.mean(block >= 0) < _LEAST_SETTLED:
                break
        return labels

    @cached_property
    def _margins(self) -> Margins | None:
        space, labels = self._search.space, self._agreed
        assert labels is not None
        return Margins(space, labels) if Margins.suit(space, labels) else None


@kernel
def _take_nearest(
    lists: Neighbours, sites: Sites, fitted: Integers, reach: Floats, labels: Integers
) -> None:
    """Take the label of each list's row at distance 0, or else of its nearest that has weight."""
    count = len(fitted)
    for number in range(len(lists.owners)):
        best = 2 * count
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            site = lists.sites[entry]
            tier = where(lists.distances[entry] == 0, 0, where(sites.units[site] > 0, 1, 2))
            # Ties go to the lowest row, whichever search found them.
            best = smaller(best, tier * count + sites.rows[site])
        label, radius = fitted[best % count] if best < 2 * count else -1, lists.radii[number]
        is_near = label >= 0 and (radius <= reach[label] or radius == math.inf)
        labels[lists.owners[number]] = where(is_near, label, -1)


def _vote(sites: Sites, labels: Integers) -> Integers:
    """Give identical rows their most common label. The edge of a span can part them."""
    if sites.size == len(labels):
        return labels
    site_of_row, base = sites.of_rows().astype(np.int64), labels.max() + 2
    winners, is_parted = labels[sites.rows], np.zeros(sites.size, bool)
    is_parted[site_of_row[winners[site_of_row] != labels]] = True
    voters = is_parted[site_of_row]
    ballots, votes = np.unique(site_of_row[voters] * base + labels[voters] + 1, return_counts=True)
    site, label = np.divmod(ballots[np.argsort(votes, kind="stable")[::-1]], base)
    site, first = np.unique(site, return_index=True)
    winners[site] = label[first] - 1
    return winners[site_of_row]
