"""The centroid and the medoid of each cluster. Rows count by their weight times their strength."""

from collections.abc import Callable
from typing import Any

import numpy as np

from valleys.extraction.clustering import Clustering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.space.checks import is_sparse
from valleys.space.space import Space

_BLOCK = 1 << 17  # Rows that are read at once, so that the points may stay on a cluster.
_ROUNDING = 1e-11  # Sums that agree this closely are tied.


def centroids(clusters: Clustering) -> Floats:
    """The mean of each cluster's rows. On a sphere or in a periodic box it is taken there."""
    from scipy.sparse import csr_array

    space, rows = clusters.ordering.space("A centroid"), np.flatnonzero(clusters.labels >= 0)
    shape = clusters.n_clusters, len(space)
    shares = csr_array((_masses(clusters)[rows], (clusters.labels[rows], rows)), shape=shape)

    def average(table_of: Callable[[Any, Integers], Any]) -> Floats:
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(space), _BLOCK)]
        # Noise has no share, so any label will do for it.
        labels = clusters.labels.clip(0)
        sums = sum(shares[:, at] @ table_of(space.take(at).points, labels[at]) for at in blocks)
        return _dense(sums) / shares.sum(axis=1)[:, None]

    if space.transform is None or not clusters.n_clusters:
        return average(lambda points, _: points)
    return space.transform.centres(average)


def medoids(clusters: Clustering, n_jobs: int | None = None) -> Floats:
    """The row of each cluster with the least sum of distances to the others."""
    space, masses = clusters.ordering.space("A medoid"), _masses(clusters)
    by_label = np.argsort(clusters.labels, kind="stable")
    members = np.split(by_label, np.cumsum(np.bincount(clusters.labels + 1)))[1:-1]
    with Job(n_jobs) as job:
        best = [rows[_medoid(space.take(rows), masses[rows], job)] for rows in members]
    return _dense(space.take(np.array(best, dtype=np.intp)).points)


def _medoid(space: Space, masses: Floats, job: Job) -> int:
    """By the triangle inequality, one row's sum rules out others (Newling and Fleuret 2017)."""
    search = choose_search(space, job)
    at_site, rows = np.bincount(search.sites.of_rows(), masses), search.sites.rows
    total, bounds, least = masses.sum(), np.zeros(len(rows)), np.inf
    sums = np.full(len(rows), np.inf)
    while bounds[site := int(bounds.argmin())] < least * (1 + _ROUNDING):
        targets, distances = search.edges_from(site)
        sums[site] = np.einsum("i,i", distances, at_site[targets])
        least, bounds[site] = min(least, sums[site]), np.inf
        if space.metric.definition.is_triangular:
            bounds[targets] = np.maximum(bounds[targets], np.abs(sums[site] - total * distances))
    return rows[sums <= least * (1 + _ROUNDING)].min()


def _masses(clusters: Clustering) -> Floats:
    weights = clusters.ordering.weights
    return clusters.strength if weights is None else clusters.strength * weights


def _dense(table: Any) -> Floats:
    return np.asarray(table.toarray() if is_sparse(table) else table, dtype=float)
