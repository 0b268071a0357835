"""Labels for new points, from the fitted rows nearest to them."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.interface import Neighbours
from valleys.space.sites import Sites


class Predictor:
    """A search among the fitted rows, kept so that labelling a few points is quick.

    With ``eps``, a point joins the nearest core point within that distance, as in DBSCAN.
    Without, it joins the nearest row, if that is no farther than its cluster's sparsest rows are
    from their own neighbours. A point at distance 0 from any row has that row's label.
    """

    def __init__(self, ordering: Ordering, labels: Integers, eps: float | None, job: Job) -> None:
        space = ordering.space("predict")
        if eps is None:
            weights, reach = None, _reach_of_clusters(ordering, labels)
        else:
            # Only core points have weight, so the search goes on until it meets one.
            is_core = (ordering.core_distances <= eps) & np.isfinite(ordering.core_distances)
            weights, reach = is_core.astype(float), np.full(labels.max() + 1, float(eps))
        self._search = choose_search(replace(space, weights=weights), job)
        self._labels = np.append(_vote(self._search.sites, labels), -1)
        self._reach = np.append(reach, 0)  # The last entry is for noise.

    def label(self, data: Any, job: Job) -> Integers:
        """Return a label for each new row."""
        search = copy(self._search)  # Each caller runs it on threads of its own.
        search.job = job
        queries = search.space.outside(data)
        labels = np.full(len(queries), -1)
        for lists in search.neighbour_blocks(1, self._reach.max(), queries):
            nearest = self._labels[_nearest(lists, search.sites)]
            is_near = (lists.radii <= self._reach[nearest]) | np.isinf(lists.radii)
            labels[lists.owners] = np.where(is_near, nearest, -1)
        return labels


def _nearest(lists: Neighbours, sites: Sites) -> Integers:
    """Return each list's site at distance 0, or else its nearest that has weight, or else -1."""
    count, owner = len(lists.owners), np.repeat(np.arange(len(lists.owners)), lists.lengths)
    is_apart = lists.distances > 0
    fits = np.flatnonzero(~is_apart | (sites.units[lists.sites] > 0))
    # Ties go to the lowest row, whichever search found them.
    ranks = sites.rows[lists.sites[fits]] + is_apart[fits] * len(sites.next_row)
    best = np.full(count, 2 * len(sites.next_row))
    np.minimum.at(best, owner[fits], ranks)
    winners = fits[ranks == best[owner[fits]]]
    nearest = np.full(count, -1)
    nearest[owner[winners]] = lists.sites[winners]
    return nearest


def _reach_of_clusters(ordering: Ordering, labels: Integers) -> Floats:
    """Return the largest finite core distance in each cluster, or the longest step within it."""
    steps = np.where(labels[ordering.predecessor] == labels, ordering.reachability, 0)
    reach = np.zeros(labels.max() + 2)  # Noise collects in the spare last entry.
    for distances in ordering.core_distances, steps:
        np.maximum.at(reach, labels, np.where(np.isinf(distances), 0, distances))
    return reach[:-1]


def _vote(sites: Sites, labels: Integers) -> Integers:
    """Return each site's most common label. The edge of a span can part identical rows."""
    winners = labels[sites.rows]
    if sites.size == len(labels):
        return winners
    site_of_row, base = sites.of_rows().astype(np.int64), labels.max() + 2
    is_parted = np.zeros(sites.size, bool)
    is_parted[site_of_row[winners[site_of_row] != labels]] = True
    voters = is_parted[site_of_row]
    ballots, votes = np.unique(site_of_row[voters] * base + labels[voters] + 1, return_counts=True)
    site, label = np.divmod(ballots[np.argsort(votes, kind="stable")[::-1]], base)
    site, first = np.unique(site, return_index=True)
    winners[site] = label[first] - 1
    return winners
