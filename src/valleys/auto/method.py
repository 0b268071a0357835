"""The method ``auto``, its layers, and the ordering that serves it best."""

from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.nesting import nested
from valleys.auto.order import find_hierarchy, order_rows
from valleys.extraction.checks import check_ordering, check_size
from valleys.extraction.clusters import Clusters
from valleys.ordering.value import Ordering
from valleys.runtime.job import Job
from valleys.space.checks import check_count
from valleys.space.space import Space


def auto(
    ordering: Ordering,
    n_clusters: int | None = None,
    min_cluster_size: float | None = None,
    *,
    n_jobs: int | None = None,
) -> Clusters:
    """Take as clusters the valleys that are set apart more than chance would set them.

    The rows on the slopes above a valley join it, unless they are far sparser. Data with no
    significant split is one cluster. The first call looks up the points' nearest neighbours, and
    later ones on the same ordering only choose among the splits.

    Parameters
    ----------
    ordering : Ordering
    n_clusters : int, optional
        Keep the most prominent splits that give this many clusters, significant or not. If there
        are too few, the error names the counts that exist.
    min_cluster_size : float, optional
        Keep only the splits that leave at least this many rows, or this weight, in each cluster.
        By default that is ``min_samples``, if it is larger than ``cluster`` would choose it.
    n_jobs : int, optional
        The most threads to use. All cores by default.

    Returns
    -------
    Clusters
        Its ``layers`` are coarser and finer ones. The leaves of its tree are the clusters.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.r_[0:20, 100:120, 1000:1020, 90_000].reshape(-1, 1)
    >>> ordering = valleys.optics(X, min_samples=4)
    >>> valleys.extract.auto(ordering)
    <Clusters by auto(): 3 clusters and 1 noise row among 61 rows>
    >>> np.bincount(valleys.extract.auto(ordering, n_clusters=2).labels + 1)
    array([ 1, 40, 20])
    """
    check_ordering(ordering)
    parameters = check_dial(n_clusters, min_cluster_size)
    ordering = _with_hierarchy(ordering, n_jobs)
    return nested(
        ordering, ordering.hierarchy.labels(n_clusters, min_cluster_size or 0), parameters
    )


def check_dial(n_clusters: Any, min_cluster_size: Any) -> dict[str, Any]:
    """Return those of the two that are given."""
    parameters: dict[str, Any] = {}
    if n_clusters is not None:
        parameters["n_clusters"] = check_count("n_clusters", n_clusters)
    if min_cluster_size is not None:
        parameters["min_cluster_size"] = check_size(min_cluster_size, 2)
    return parameters


def layer_counts(clusters: Clusters) -> list[int]:
    """Return the number of clusters in each layer, without labelling any."""
    if clusters.method != "auto" or not clusters.n_clusters:
        return [clusters.n_clusters]
    ordering, least = clusters.complete.ordering, clusters.parameters.get("min_cluster_size")
    counts = _with_hierarchy(ordering, None).hierarchy.layer_counts(least or 0)
    return sorted({clusters.n_clusters, *counts})


def layers_of(clusters: Clusters) -> list[Clusters]:
    """Return a result among those coarser and finer ones of ``auto`` that nest with it."""
    ordering, least = clusters.ordering, clusters.parameters.get("min_cluster_size")
    counts = {*layer_counts(clusters)} - {clusters.n_clusters}
    layers = {count: auto(ordering, count, least) for count in counts}
    if clusters.parameters.get("filled"):
        layers = {count: layer.filled() for count, layer in layers.items()}
    # A saved result may come from another version's rule, and keeps its own labels.
    fitting = [layer for layer in layers.values() if _nest(layer, clusters)]
    return sorted([clusters, *fitting], key=lambda layer: layer.n_clusters)


def _nest(one: Clusters, other: Clusters) -> bool:
    """Tell whether each cluster of the finer one lies within a cluster of the coarser."""
    fine, coarse = (one, other) if one.n_clusters > other.n_clusters else (other, one)
    is_in = fine.labels >= 0
    around = np.zeros(fine.n_clusters, np.intp)
    around[fine.labels[is_in]] = coarse.labels[is_in]
    return np.array_equal(around[fine.labels[is_in]], coarse.labels[is_in])


def order_for_auto(
    space: Space,
    min_samples: Any,
    max_eps: Any,
    job: Job,
    approximate: bool = False,
    layout: Any = False,
    for_auto: bool = True,
) -> Ordering:
    """Run OPTICS, and prepare ``auto`` with what the ordering does not keep."""
    found = order_rows(space, min_samples, max_eps, layout, approximate, job, for_auto)
    return replace(found.ordering, layout=found.layout, hierarchy=found.hierarchy)


def _with_hierarchy(ordering: Ordering, n_jobs: int | None) -> Ordering:
    if ordering.hierarchy is not None:
        return ordering
    with Job(n_jobs) as job:
        return replace(ordering, hierarchy=find_hierarchy(ordering, ordering.layout, job))
