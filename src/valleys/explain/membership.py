"""Soft membership: how firmly a row belongs to any cluster, and how the clusters share that."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from valleys.extraction.clustering import Clustering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.search.kept import KeptSearch
from valleys.search.nearest_rows import nearest_rows
from valleys.space.space import Space, no_distances

MOST_DENSE = 100  # With more clusters, the memberships are a sparse matrix.
# The nearest rows tell which clusters touch a point. Those farther off are found through a few
# landmarks in each, so that the cost does not grow with the number of clusters.
_NEAR_ROWS, _LANDMARKS, _NEAR_LANDMARKS = 8, 6, 24
_BLOCK_ROWS = 1 << 14
_BELOW_ONE = 1 - 2.0**-20  # Keeps the nearest cluster first where distances tie.


class Nearby(NamedTuple):
    """For each query, some clustered rows and their distances. The nearest comes first."""

    distances: Floats
    rows: Integers


class Subset:
    """Some rows of a space, with a search for the nearest of them."""

    def __init__(self, space: Space, rows: Integers) -> None:
        points = no_distances(len(rows)) if space.is_precomputed else space.points[rows]
        self.rows, self._search = rows, KeptSearch(space.part(points))

    def nearest(self, queries: Space, count: int, job: Job) -> Nearby:
        if queries.is_precomputed:
            queries = replace(queries, points=queries.points[:, self.rows])
        distances, found = nearest_rows(self._search.on(job), min(count, len(self.rows)), queries)
        return Nearby(distances, self.rows[found])

    def nearest_others(self, count: int, job: Job) -> Nearby:
        """For its own rows, between which each pair is then measured only once."""
        distances, found = nearest_rows(self._search.on(job), count, None)
        return Nearby(distances, self.rows[found])


class Members:
    """The clustered rows of a result, prepared for measuring other rows against them."""

    def __init__(self, clusters: Clustering) -> None:
        self.space, self.labels = clusters.ordering.space("membership"), clusters.labels
        self.n_clusters = clusters.n_clusters
        order = clusters.ordering.order
        along_plot = order[self.labels[order] >= 0]
        by_label = along_plot[np.argsort(self.labels[along_plot], kind="stable")]
        sizes = np.bincount(self.labels + 1)[1:]
        self.all = Subset(self.space, np.flatnonzero(self.labels >= 0))
        self.landmarks = Subset(self.space, _evenly_spaced(by_label, sizes))
        self.cores, self.usual_cores = _core_distances(clusters)

    def nearest(self, queries: Space | None, job: Job) -> Nearby:
        """Find the clustered rows nearest to the queries, or to the fitted rows.

        A clustered row is its own first, since the edge of a span can part identical rows.
        """
        if queries is not None:
            return self.all.nearest(queries, _NEAR_ROWS, job)
        members, noise = self.all.rows, np.flatnonzero(self.labels < 0)
        shape = len(self.labels), min(_NEAR_ROWS, len(members))
        distances, rows = np.zeros(shape), np.empty(shape, np.intp)
        rows[members, 0] = members
        if shape[1] > 1:
            distances[members, 1:], rows[members, 1:] = self.all.nearest_others(shape[1] - 1, job)
        if len(noise):
            distances[noise], rows[noise] = self.nearest(self.space.take(noise), job)
        return Nearby(distances, rows)

    def locate(self, near: Nearby) -> tuple[Floats, Floats]:
        """Return each query's own core distance and its strength.

        The first is estimated from those of its nearest, and is no less than usual in the cluster.
        """
        usual = self.usual_cores[self.labels[near.rows[:, 0]]]
        radii = np.maximum(np.hypot(near.distances, self.cores[near.rows]).min(axis=1), usual)
        return radii, usual / radii

    def shares(
        self, points: Any, familiarity: Floats | None, numbers: Integers, n_jobs: int | None
    ) -> Any:
        """Do the work of ``Clusters.membership``. Each label's shares go to its number's column."""
        from scipy.sparse import csr_array

        shares = self.matrix(None if points is None else self.space.outside(points), n_jobs, False)
        if familiarity is not None and len(numbers):
            shares = csr_array(shares * familiarity[:, None])
        if not np.array_equal(numbers, labels := np.arange(len(numbers))):
            shares = shares @ csr_array((np.ones(len(labels)), (labels, numbers)))
        return shares.toarray() if 0 < len(np.unique(numbers)) <= MOST_DENSE else shares

    def matrix(self, queries: Space | None, n_jobs: int | None, dense: bool) -> Any:
        """Return the memberships of the queries, or of the fitted rows."""
        from scipy.sparse import csr_array, vstack

        if queries is None and self.space.is_precomputed:
            raise ValueError(
                "The result does not keep its precomputed distances. Pass them as the new rows."
            )
        shape = len(self.space if queries is None else queries), self.n_clusters
        if not self.n_clusters:
            return np.zeros(shape)
        blocks = []
        with Job(n_jobs) as job:
            near = self.nearest(queries, job)
            for start in range(0, shape[0], _BLOCK_ROWS):
                rows = slice(start, start + _BLOCK_ROWS)
                block = (self.space if queries is None else queries).take(rows)
                own = Nearby(near.distances[rows], near.rows[rows])
                blocks.append(self._block(block, own, job))
        matrix = csr_array(vstack(blocks))
        return matrix.toarray() if dense else matrix

    def _block(self, queries: Space, near: Nearby, job: Job) -> Any:
        from scipy.sparse import csr_array

        radii, strength = self.locate(near)
        far = self.landmarks.nearest(queries, _NEAR_LANDMARKS, job)
        labels = self.labels[np.hstack([near.rows, far.rows])]
        with np.errstate(over="ignore"):
            gaps = np.hstack([near.distances, far.distances]) / radii[:, None]
        starts, seen = np.zeros(len(labels) + 1, np.int64), np.full(self.n_clusters, -1)
        columns, shares = np.empty(labels.size, np.int64), np.empty(labels.size)
        count = _share_out(labels, gaps, strength, seen, starts, columns, shares)
        block = csr_array((shares[:count], columns[:count], starts), (len(labels), self.n_clusters))
        return block.sorted_indices()


@kernel
def _share_out(
    labels: Integers,
    gaps: Floats,
    strength: Floats,
    seen: Integers,
    starts: Integers,
    columns: Integers,
    shares: Floats,
) -> int:
    """Divide each row's strength among the clusters listed for it, by their least gaps."""
    count = 0
    for row in range(len(labels)):
        first = count
        for entry in range(labels.shape[1]):
            label = labels[row, entry]
            if seen[label] < first:
                seen[label], columns[count], shares[count] = count, label, math.inf
                count += 1
            shares[seen[label]] = min(shares[seen[label]], gaps[row, entry])
        total = 0.0
        for entry in range(first, count):
            # The heavy tail leaves a row that is far from all clusters a share in several.
            affinity = 1 / (1 + shares[entry] * shares[entry]) ** 2
            shares[entry] = affinity if entry == first else affinity * _BELOW_ONE
            total += shares[entry]
        for entry in range(first, count):
            shares[entry] *= strength[row] / total
        starts[row + 1] = count
    return count


def _evenly_spaced(by_label: Integers, sizes: Integers) -> Integers:
    """Pick each cluster's landmarks along the plot, whose walk visits one part after another."""
    steps = (np.arange(_LANDMARKS) + 0.5) / _LANDMARKS
    places = (sizes.cumsum() - sizes)[:, None] + (sizes[:, None] * steps).astype(np.intp)
    return np.unique(by_label[places])


def _core_distances(clusters: Clustering) -> tuple[Floats, Floats]:
    """Return finite core distances by row, and by cluster the median of those above 0."""
    ordering, labels = clusters.ordering, clusters.labels
    cores, steps = ordering.core_distances, ordering.reachability
    cores = np.where(np.isfinite(cores), cores, np.where(np.isfinite(steps), steps, 0))
    rows = np.flatnonzero((labels >= 0) & (cores > 0))
    rows = rows[np.argsort(cores[rows])]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    sizes = np.bincount(labels[rows], minlength=clusters.n_clusters)
    # A pile of copies has no width of its own, so it takes the plot's shortest step.
    steps = steps[(steps > 0) & np.isfinite(steps)]
    usual = np.full(len(sizes), steps.min() / 2 if len(steps) else 1.0)
    usual[sizes > 0] = cores[rows[(sizes.cumsum() - (sizes + 1) // 2)[sizes > 0]]]
    return cores, usual
