"""Labels for new points, from the fitted rows nearest to them."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.interface import Neighbours
from valleys.search.kept import KeptSearch
from valleys.space.sites import Sites
from valleys.space.space import Space


class Predictor:
    """Gives a point the label of the nearest row that has weight, if that is within reach.

    A point at distance 0 from a row has that row's label, whatever its weight.
    """

    def __init__(self, space: Space, labels: Integers, reach: Floats) -> None:
        self._search, self._labels = KeptSearch(space), labels
        self._reach = np.append(reach, 0)  # By label. The last entry is for noise.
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
        labels = np.full(len(queries), -1)
        with Job(n_jobs) as job:
            search = self._search.on(job)
            if self._agreed is None:
                self._agreed = np.append(_vote(search.sites, self._labels), -1)
            for lists in search.neighbour_blocks(1, self._reach.max(), queries):
                nearest = self._agreed[_nearest(lists, search.sites)]
                is_near = (lists.radii <= self._reach[nearest]) | np.isinf(lists.radii)
                labels[lists.owners] = np.where(is_near, nearest, -1)
        return labels


def _nearest(lists: Neighbours, sites: Sites) -> Integers:
    """Return each list's row at distance 0, or else its nearest that has weight, or else -1."""
    count = len(sites.next_row)
    owners = np.repeat(np.arange(len(lists.owners)), lists.lengths)
    # Ties go to the lowest row, whichever search found them.
    tiers = np.where(lists.distances == 0, 0, np.where(sites.units[lists.sites] > 0, 1, 2))
    best = np.full(len(lists.owners), 2 * count)
    np.minimum.at(best, owners, tiers * count + sites.rows[lists.sites])
    return np.where(best < 2 * count, best % count, -1)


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
