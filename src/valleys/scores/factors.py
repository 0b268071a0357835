"""LOF and OPTICS-OF: a point's density against its neighbours' (Breunig et al. 1999, 2000)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.scores.neighbourhoods import Neighbourhoods
from valleys.search.choice import choose_search
from valleys.search.interface import Neighbours, Search
from valleys.space.checks import check_count
from valleys.space.space import UNIT, Space, check_space


class Densities(NamedTuple):
    """By row, the scores and what it takes to score new points."""

    scores: Floats
    radii: Floats  # The k-distance.
    densities: Floats  # The local reachability density.


def lof(
    X: Any,
    n_neighbors: int = 20,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
    approximate: bool = False,
) -> Floats:
    """Compute the local outlier factor (Breunig, Kriegel, Ng and Sander 2000).

    A neighbourhood holds all rows that tie at its radius. Where copies would make that radius 0,
    it is the distance to the nearest different point, so the scores stay finite.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix
        One row for each point, or a square matrix for ``metric="precomputed"``.
    n_neighbors : int
        How many other rows a neighbourhood holds at least.
    metric, metric_params, sample_weight, n_jobs, progress, approximate
        As for ``valleys.optics``.

    Returns
    -------
    ndarray of float
        Near 1 inside a cluster, and larger for a row that is sparser than its neighbours.

    Examples
    --------
    >>> import valleys
    >>> valleys.outliers.lof([[0], [1], [3], [10]], n_neighbors=1)
    array([1. , 1. , 2. , 3.5])
    """
    space = check_space(X, metric, metric_params, sample_weight)
    if check_count("n_neighbors", n_neighbors) + 1 > space.total_weight:
        what = "number of other rows" if space.weights is None else "total weight less one"
        raise ValueError(
            f"n_neighbors must be no greater than the {what} ({space.total_weight - 1:.12g}). "
            f"Got {n_neighbors}."
        )
    with Job(n_jobs, progress) as job:
        return fit_lof(choose_search(space, job, approximate), int(n_neighbors)).scores


def optics_of(
    X: Any,
    min_samples: int | float = 10,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
    approximate: bool = False,
) -> Floats:
    """Compute the outlier factor of OPTICS-OF (Breunig, Kriegel, Ng and Sander 1999).

    It is ``lof`` with ``min_samples - 1`` neighbours, except that each row is also its own
    neighbour. A fitted ``OPTICS`` has these scores as ``outlier_scores_``.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix
        One row for each point, or a square matrix for ``metric="precomputed"``.
    min_samples, metric, metric_params, sample_weight, n_jobs, progress, approximate
        As for ``valleys.optics``.

    Returns
    -------
    ndarray of float
        Near 1 inside a cluster, and larger for a row that is sparser than its neighbours.

    Examples
    --------
    >>> import valleys
    >>> valleys.outliers.optics_of([[0], [1], [3], [10]], min_samples=2)
    array([1.  , 1.  , 1.5 , 2.25])
    """
    space = check_space(X, metric, metric_params, sample_weight)
    count = space.check_min_samples(min_samples)
    with Job(n_jobs, progress) as job:
        return fit_optics_of(choose_search(space, job, approximate), count)


def fit_lof(search: Search, n_neighbors: int) -> Densities:
    """Score the search's own rows by LOF."""
    by_site = _fit(Neighbourhoods(search, n_neighbors + 1), own_units=UNIT)
    site_of_row = search.sites.of_rows()
    return Densities(*(values.take(site_of_row) for values in by_site))


def fit_optics_of(search: Search, min_samples: int, lists: Neighbours | None = None) -> Floats:
    """Score the search's own rows by OPTICS-OF, from their neighbour lists if those are at hand."""
    by_site = _fit(Neighbourhoods(search, min_samples, lists=lists), own_units=0)
    return by_site.scores.take(search.sites.of_rows())


def score_new(search: Search, n_neighbors: int, fitted: Densities, queries: Space) -> Floats:
    """Score outside points by LOF. They do not change the densities of the fitted rows."""
    around = Neighbourhoods(search, n_neighbors, queries)
    reach = around.mean(fitted.radii, 0, reach=True)
    return _compare(around.mean(fitted.densities, 0), reach)


def _fit(around: Neighbourhoods, own_units: int) -> Densities:
    reach = around.mean(around.radii, own_units, reach=True)
    with np.errstate(divide="ignore", over="ignore"):
        densities = 1 / reach
    return Densities(_compare(around.mean(densities, own_units), reach), around.radii, densities)


def _compare(density_around: Floats, reach: Floats) -> Floats:
    """Divide by each point's own density.

    A density is infinite only where all rows with weight are one point. Those score 1, and any
    other point the largest float.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(reach > 0, np.minimum(density_around * reach, np.finfo(float).max), 1)
