"""The hdbscan package's two measures of a clustering's validity."""

from typing import Any

import numpy as np

from valleys.explain.validity.index import TooFewClusters, check_rows, contrast, measure
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job


def validity_index(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    d: int | None = None,
    per_cluster_scores: bool = False,
    mst_raw_dist: bool = False,
    verbose: bool = False,
    **kwd_args: Any,
) -> Any:
    """Return DBCV, as ``valleys.validity`` does. It is 0 for no cluster, and NaN for one.

    Parameters
    ----------
    X, labels, metric
        As for ``valleys.validity``.
    d : int, optional
        The number of columns behind a precomputed matrix.
    per_cluster_scores : bool, default=False
        Return the score of each label too.
    mst_raw_dist : bool, default=False
        Use the distances as they are, with no core distances.
    verbose : bool, default=False
        Print each cluster's separation and sparseness.
    **kwd_args
        The metric's parameters.
    """
    space = check_rows(X, metric, kwd_args)
    by_label = np.full(max(0, int(np.max(labels)) + 1) if per_cluster_scores else 0, np.nan)
    try:
        found = measure(space, labels, d if space.is_precomputed else None, Job(), not mst_raw_dist)
    except TooFewClusters as error:
        score = np.nan if error.count else 0.0
        return (score, by_label) if per_cluster_scores else score
    if verbose:
        print(found)
    if not per_cluster_scores:
        return found.score
    by_label[found.labels.astype(np.intp)] = found.clusters
    return found.score, by_label


def relative_validity(edges: Floats, labels: Integers) -> float:
    """DBCV, with sparseness and separation read off the fit's own spanning tree."""
    sizes, lengths = np.bincount(labels + 1)[1:], edges[:, 2]
    ends = labels[edges[:, :2].astype(np.intp)]
    in_clusters, is_within = np.count_nonzero(ends >= 0, axis=1), ends[:, 0] == ends[:, 1]
    inner, between = (in_clusters == 2) & is_within, (in_clusters == 2) & ~is_within
    sparseness, separation = np.zeros(len(sizes)), np.full(len(sizes), np.inf)
    np.maximum.at(sparseness, ends[inner, 0], lengths[inner])
    np.minimum.at(separation, ends[between], lengths[between, None])
    # For a cluster that only noise adjoins, the package takes twice the longest edge; or, if
    # it is the only cluster, twice its shortest edge to the noise.
    far = lengths.max(initial=0)
    if len(sizes) == 1:
        far = lengths[in_clusters == 1].min(initial=far)
    separation[np.isinf(separation)] = 2 * far
    return float(sizes @ contrast(separation, sparseness) / len(labels))
