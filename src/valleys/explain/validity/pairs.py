"""The steps of DBCV within each cluster for any metric, in time quadratic in its size."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.search.choice import choose_search
from valleys.search.direct import FoldedSearch
from valleys.space.space import Space

_BLOCK_ROWS = 64
_MOST_STORED = 512  # Rows whose distances are computed in one go.


class AllPairs:
    """Some rows of a space, in clusters. Rows are known by their places in ``rows``."""

    def __init__(self, space: Space, rows: Integers, labels: Integers, job: Job) -> None:
        self.space, self.rows, self.labels = space, rows, labels
        self.job = Job(1, job.progress) if space.metric.function else job
        members = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())
        self._members = [each for each in members if len(each)]

    def distance_sums(self, weights: Floats, power: int) -> Floats:
        """By row, ``sum(weight / distance ** power) ** (-1 / power)`` over its cluster.

        Distances of 0 are left out, and a row that has no other gets 0.
        """
        sums = np.zeros(len(self.rows))

        def work(
            members: Integers, distances_from: Callable[[int], Floats], start: int, stop: int
        ) -> None:
            own_weights = weights[members]
            for row in range(start, stop):
                sums[members[row]] = _distance_sum(distances_from(row), own_weights, power)

        with self.job.stage("Core distances", len(sums)) as advance:
            for members in self._members:
                self.job.map(
                    partial(work, members, self._measure(members)), len(members), _BLOCK_ROWS
                )
                advance(len(members))
        return sums

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Floats]:
        """Both ends and the cost of each edge of each cluster's tree. Lower rows win ties."""
        parents, costs = np.full(len(cores), -1), np.empty(len(cores))
        with self.job.stage("Spanning trees", len(cores)) as advance:
            for members in self._members:
                distances_from, own_cores = self._measure(members), cores[members]
                sources, best = np.zeros(len(members), np.intp), np.full(len(members), np.inf)
                row, is_done = 0, np.zeros(len(members), bool)
                while row >= 0:
                    row = _add_row(row, distances_from(row), own_cores, is_done, sources, best)
                parents[members[1:]], costs[members] = members[sources[1:]], best
                advance(len(members))
        children = np.flatnonzero(parents >= 0)
        return np.column_stack([children, parents[children]]), costs[children]

    def _measure(self, members: Integers) -> Callable[[int], Floats]:
        """Return the function that gives one member's distances to all members."""
        space = self.space.among(self.rows[members])
        if len(members) <= _MOST_STORED and FoldedSearch.serves(space):
            return FoldedSearch(space, Job(1)).distances(space.points).__getitem__
        search = choose_search(space, Job(1))
        site_of_row = search.sites.of_rows()
        return lambda row: search.edges_from(int(site_of_row[row]))[1][site_of_row]


@kernel
def _distance_sum(distances: Floats, weights: Floats, power: int) -> float:
    # In many columns the powers overflow, unless the unit is the least distance.
    least, total = math.inf, 0.0
    for distance in distances:
        least = min(least, distance if distance > 0 else math.inf)
    for row in range(len(distances)):
        if 0 < distances[row] < math.inf:
            total += weights[row] * (least / distances[row]) ** power
    return least * total ** (-1 / power) if total else 0.0


@kernel
def _add_row(
    added: int, distances: Floats, cores: Floats, is_done: Flags, sources: Integers, best: Floats
) -> int:
    """One step of Prim's algorithm. Returns the row to add next, or -1."""
    is_done[added], chosen, least = True, -1, (math.inf, len(cores), len(cores))
    for row in range(len(cores)):
        if not is_done[row]:
            cost = max(distances[row], cores[row], cores[added])
            if (cost, added) < (best[row], sources[row]):
                best[row], sources[row] = cost, added
            edge = best[row], min(row, sources[row]), max(row, sources[row])
            if edge < least:
                chosen, least = row, edge
    return chosen
