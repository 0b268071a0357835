"""DiSH: a graph of clusters that are parallel to the axes."""

from math import sqrt
from typing import Any

import numpy as np

from valleys.runtime.job import Job
from valleys.space.checks import check_choice
from valleys.subspace.checks import check_positive, check_table
from valleys.subspace.clusters import SubspaceClustering, assemble
from valleys.subspace.grouping import group_rows
from valleys.subspace.histograms import SPIKE_DEVIATIONS, Histograms
from valleys.subspace.models import DiSHModel
from valleys.subspace.slabs import STRATEGIES, preferences
from valleys.subspace.walk import walk


def dish(
    X: Any,
    eps: float | None = None,
    min_samples: int | None = None,
    strategy: str = "max_intersection",
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> SubspaceClustering:
    """Find clusters that are narrow in some columns, and which of them lie in which.

    A line where two planes meet has both as parents. Parameters that are left out are derived from
    the data, and reported in the result.

    Parameters
    ----------
    X : array-like or data frame of shape (rows, columns)
        The columns should be on comparable scales.
    eps : float, optional
        Two rows are close in a column if they differ there by no more than this.
    min_samples : int, optional
        A row is narrow in some columns if so many rows, itself included, are close to it in all of
        them. It is also the fewest rows of a cluster.
    strategy : {"max_intersection", "apriori"}
        How a row's narrow columns are chosen: greedily, or as the largest possible set. Apriori
        refuses a row that needs over 65,536 tries, which cannot happen with up to 16 columns.
    n_jobs : int, optional
        The number of threads; all cores by default.
    progress : bool
        Whether to show progress bars.

    Returns
    -------
    SubspaceClusters

    References
    ----------
    Achtert, Böhm, Kriegel, Kröger, Müller-Gorman and Zimek, "Detection and Visualization of
    Subspace Cluster Hierarchies", DASFAA 2007.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 5] for x in range(40)] + [[70, y] for y in range(10, 50)]
    >>> [subspace.columns for subspace in valleys.dish(X).subspaces]
    [('x1',), ('x0',)]
    """
    space = check_table(X)
    points = space.points
    check_choice("strategy", strategy, STRATEGIES)
    histograms = Histograms(points)
    eps = check_positive("eps", eps) or _choose_eps(histograms)
    if min_samples is None:
        min_samples = min(histograms.beyond_chance(eps), len(points))
    min_samples = space.check_min_samples(min_samples)

    with Job(n_jobs, progress) as job:
        narrow = preferences(points, eps, min_samples, strategy, job)
        dimensions = np.count_nonzero(~narrow, axis=1)
        model = DiSHModel(points, dimensions.astype(float), narrow.view(np.uint8), eps)
        result = walk(model, min_samples, job)
        found = group_rows(points, narrow, result, eps, min_samples, job)
    parameters = {"eps": eps, "min_samples": min_samples, "strategy": strategy}
    return assemble("dish", parameters, space, result, found, dimensions, narrow)


def _choose_eps(histograms: Histograms) -> float:
    """Span a spike. With many columns, twice eps must also span the jitter of all together."""
    return histograms.jitter * max(SPIKE_DEVIATIONS, sqrt(len(histograms.columns) / 2) + 1)
