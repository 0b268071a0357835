"""DBSCAN's own labels, from a cut through an ordering.

The cut has the same core points in the same clusters. DBSCAN numbers those by their lowest core
row, and gives a border point to the first cluster in reach, so only the borders are searched.
"""

import numpy as np

from valleys.extraction.clustering import Clustering, from_labels
from valleys.flat.dbscan import dbscan_labels, search_for_dbscan
from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.space.space import Space


def label_as_dbscan(cut: Clustering, space: Space, n_jobs: int | None = None) -> Clustering:
    """Take the result of ``threshold`` on the ordering of this space."""
    ordering, eps = cut.ordering, cut.parameters["eps"]
    with Job(n_jobs) as job:
        if space.is_precomputed:  # It need not be symmetric, and then no cut has DBSCAN's clusters.
            labels, _ = dbscan_labels(
                search_for_dbscan(space, job, False), eps, ordering.min_samples
            )
        else:
            labels = _relabel(cut, space, job)
    return from_labels(ordering, labels, cut.method, cut.parameters)


def _relabel(cut: Clustering, space: Space, job: Job) -> Integers:
    ordering, eps = cut.ordering, cut.parameters["eps"]
    is_core = np.isfinite(ordering.core_distances) & (ordering.core_distances <= eps)
    cores = np.flatnonzero(is_core)
    seeds = np.full(cut.n_clusters, len(space))
    np.minimum.at(seeds, cut.labels[cores], cores)
    labels = np.append(np.argsort(np.argsort(seeds)), -1)[cut.labels]

    borders = np.flatnonzero(~is_core & (labels > 0))
    if len(borders):
        search = search_for_dbscan(space, job, approximate=False)
        offered = np.where(is_core, labels, cut.n_clusters)[search.sites.rows]
        # A row that is not core has all its neighbours in its list.
        for lists in search.neighbour_blocks(ordering.min_samples, eps, space.take(borders)):
            owners = np.repeat(borders[lists.owners], np.diff(lists.starts))
            np.minimum.at(labels, owners, offered[lists.sites[lists.starts[0] : lists.starts[-1]]])
    return labels
