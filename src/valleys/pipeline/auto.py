"""The extraction method ``auto``, and its layers."""

from dataclasses import replace

import numpy as np

from valleys.auto.hierarchy import Hierarchy
from valleys.auto.nesting import nested
from valleys.auto.order import find_hierarchy
from valleys.explain.filling import fill
from valleys.extraction.checks import check_count_and_size, check_ordering
from valleys.extraction.clustering import Clustering
from valleys.ordering.value import Ordering
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.runtime.job import Job


def auto(
    ordering: Ordering,
    n_clusters: int | None = None,
    min_cluster_size: float | None = None,
    *,
    n_jobs: int | None = None,
) -> Clustering:
    """Take as clusters the valleys that are set apart more than chance would set them.

    The rows on the slopes above a valley join it, unless they are far sparser. Data with no
    significant split is one cluster. The ``ordering`` of its result keeps all splits, so a
    later call on that one needs no search.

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
    parameters = check_count_and_size(n_clusters, min_cluster_size)
    ordering, hierarchy = _with_hierarchy(ordering, n_jobs)
    return nested(ordering, hierarchy.labels(n_clusters, min_cluster_size or 0), parameters)


def nearest_layer(
    ordering: Ordering,
    n_clusters: int,
    min_cluster_size: float | None = None,
    *,
    n_jobs: int | None = None,
) -> Clustering:
    """Stand in for a count that the ordering does not have."""
    layers = layers_of(auto(ordering, None, min_cluster_size, n_jobs=n_jobs))
    return min(layers, key=lambda layer: abs(layer.n_clusters - n_clusters))


def layer_counts(own: Clustering) -> list[int]:
    """Return the number of clusters in each layer, without labelling any."""
    # No count picks a layer of groups, since ``n_clusters`` holds for each.
    if own.method != "auto" or not own.n_clusters or fitted(own.ordering).groups:
        return [own.n_clusters]
    least = own.parameters.get("min_cluster_size") or 0
    return sorted({own.n_clusters, *_with_hierarchy(own.ordering)[1].layer_counts(least)})


def layers_of(own: Clustering) -> list[Clustering]:
    """Return a result among those coarser and finer ones of ``auto`` that nest with it."""
    if own.method != "auto":
        return [own]
    ordering, least = _with_hierarchy(own.ordering)[0], own.parameters.get("min_cluster_size")
    counts = {*layer_counts(replace(own, ordering=ordering))} - {own.n_clusters}
    layers = [auto(ordering, count, least) for count in counts]
    layers = [fill(layer, None) for layer in layers] if own.is_filled else layers
    # A saved result may come from another version's rule, and keeps its own labels.
    fitting = [layer for layer in layers if _nest(layer, own)]
    return sorted([own, *fitting], key=lambda layer: layer.n_clusters)


def _with_hierarchy(
    ordering: Ordering, n_jobs: int | None = None
) -> tuple[FittedOrdering, Hierarchy]:
    ordering = fitted(ordering)
    if ordering.hierarchy is not None:
        return ordering, ordering.hierarchy
    with Job(n_jobs) as job:
        hierarchy = find_hierarchy(ordering, ordering.layout, job)
    return replace(ordering, hierarchy=hierarchy), hierarchy


def _nest(one: Clustering, other: Clustering) -> bool:
    """Tell whether each cluster of the finer one lies within a cluster of the coarser."""
    fine, coarse = (one, other) if one.n_clusters > other.n_clusters else (other, one)
    is_in = fine.labels >= 0
    around = np.zeros(fine.n_clusters, np.intp)
    around[fine.labels[is_in]] = coarse.labels[is_in]
    return np.array_equal(around[fine.labels[is_in]], coarse.labels[is_in])
