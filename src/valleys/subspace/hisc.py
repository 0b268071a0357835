"""HiSC: hierarchies of clusters that are parallel to the axes."""

from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.interface import Search
from valleys.subspace.checks import check_min_size, check_neighbors, check_positive, check_table
from valleys.subspace.clusters import SubspaceClustering, assemble
from valleys.subspace.histograms import Histograms
from valleys.subspace.models import HiSCModel
from valleys.subspace.neighbourhoods import describe_neighbourhoods, repeats
from valleys.subspace.runs import Seeds, find_flats
from valleys.subspace.walk import walk

# A narrow column has at most this share of the variance of a typical row's widest one.
NARROW_SHARE = 0.25
# The walk mends most columns that are wrongly called narrow, and none that is wrongly called wide.
FALSE_NARROW_COST = 0.2
# By default a typical neighbourhood is this many times as long as a cluster is thick.
REACH = 6


def hisc(
    X: Any,
    n_neighbors: int | None = None,
    alpha: float | None = None,
    tolerance: float | None = None,
    *,
    min_cluster_size: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> SubspaceClustering:
    """Find clusters that are narrow in some columns, from each row's nearest neighbours.

    Parameters that are left out are derived from the data, and reported in the result.

    Parameters
    ----------
    X : array-like or data frame of shape (rows, columns)
        The columns should be on comparable scales.
    n_neighbors : int, optional
        The size of a row's neighbourhood, without the row itself.
    alpha : float, optional
        A row is narrow in a column if its neighbourhood's mean squared distance from it there is
        below this.
    tolerance : float, optional
        Two rows are in different flats if they are farther apart than this in the narrow columns
        of either. If only ``alpha`` is given, this equals it, as in the paper.
    min_cluster_size : int, optional
        The fewest rows of a cluster. It has no effect on the ordering.
    n_jobs : int, optional
        The number of threads; all cores by default.
    progress : bool
        Whether to show progress bars.

    Returns
    -------
    SubspaceClusters

    References
    ----------
    Achtert, Böhm, Kriegel, Kröger, Müller-Gorman and Zimek, "Finding Hierarchies of Subspace
    Clustering", PKDD 2006.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 5] for x in range(40)] + [[70, y] for y in range(10, 50)]
    >>> [subspace.columns for subspace in valleys.hisc(X).subspaces]
    [('x1',), ('x0',)]
    """
    space = check_table(X)
    points = space.points
    histograms = Histograms(points)
    n_neighbors = check_neighbors(n_neighbors, len(points))
    alpha = check_positive("alpha", alpha)
    tolerance = check_positive("tolerance", tolerance) or alpha

    with Job(n_jobs, progress) as job:
        search = choose_search(space, job)
        n_neighbors = n_neighbors or _choose_neighbors(histograms, search)
        min_size = check_min_size(min_cluster_size, n_neighbors, search)
        by_site = np.vstack(describe_neighbourhoods(search, n_neighbors, _variances))
        variances = by_site[search.sites.of_rows()]
        alpha = alpha or _choose_alpha(histograms, variances)
        narrow = variances < alpha
        tolerance = tolerance or _choose_tolerance(histograms)
        dimensions = np.count_nonzero(~narrow, axis=1)
        model = HiSCModel(points, dimensions.astype(float), narrow.view(np.uint8), tolerance)
        result = walk(model, 1, job)

    seeds = Seeds(points, np.sort(variances)[:, ::-1], n_neighbors, _widest_axes)
    parameters = {
        "n_neighbors": n_neighbors,
        "alpha": alpha,
        "tolerance": tolerance,
        "min_cluster_size": min_size,
    }
    found = find_flats(seeds, result, min_size)
    return assemble("hisc", parameters, space, result, found, dimensions, narrow)


def _variances(gaps: Floats, shares: Floats) -> Floats:
    """Return the variances about the row itself, not about its neighbours' mean."""
    return np.einsum("rnc,rnc,rn->rc", gaps, gaps, shares)


def _widest_axes(centred: Floats) -> Floats:
    return np.eye(centred.shape[1])[np.argsort(-(centred * centred).sum(axis=0), kind="stable")]


def _choose_neighbors(histograms: Histograms, search: Search) -> int:
    """Take few, to keep other clusters out, but enough to reach beyond the jitter along a line.

    Many columns call for more too, lest some look narrow by chance.
    """
    rows, most = len(search.space), min(len(search.space) // 20, 200)
    wanted = max(round(4 * rows * histograms.jitter / histograms.extent), len(histograms.columns))
    count = min(max(5 * repeats(search) - 1, min(wanted, most)), rows - 1)
    sample = search.space.take(histograms.sample)
    while 2 * count <= most:
        variances = np.vstack(describe_neighbourhoods(search, count, _variances, sample))
        if np.median(variances.max(axis=1)) > (REACH * histograms.jitter) ** 2:
            break
        count *= 2
    return count


def _choose_alpha(histograms: Histograms, variances: Floats) -> float:
    """Find the threshold that best tells the values in the columns' spikes from the others."""
    in_spikes = histograms.in_spikes.ravel()
    values = variances[histograms.sample, histograms.varying].ravel()
    rising = np.argsort(values, kind="stable")
    gains = np.cumsum(np.where(in_spikes[rising], 1, -FALSE_NARROW_COST))
    # Where most clusters are points, even the widest column is narrow.
    alpha = NARROW_SHARE * max(np.median(variances.max(axis=1)), (REACH * histograms.jitter) ** 2)
    if gains.max(initial=0) > 0:
        # Stay clear of the best value, so that no row's fate hangs on a rounding error.
        alpha = min(alpha, 1.01 * values[rising[gains.argmax()]])
    return float(alpha or histograms.jitter**2)


def _choose_tolerance(histograms: Histograms) -> float:
    """Take about the lower quartile of the distance across a flat between two of its rows.

    That is tight, but one close partner is enough to join a valley. A row that is called narrow in
    a column too many finds none, and so gets back the level that it should have.
    """
    count = max(np.quantile(np.count_nonzero(histograms.in_spikes, axis=1), 0.75), 2)
    return float(histograms.jitter * np.sqrt(2 * (count - 0.9 * np.sqrt(count))))
