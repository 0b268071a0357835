"""The road from a user's data to clusters, with every step chosen from the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valleys.extract.auto import auto, default_min_samples
from valleys.extract.clusters import Clusters
from valleys.ordering.optics import order_space
from valleys.runtime.job import Job
from valleys.space.space import check_space


def cluster(
    X: Any,
    min_samples: int | None = None,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    max_eps: float = np.inf,
    n_jobs: int | None = None,
    progress: bool = False,
    approximate: bool = False,
) -> Clusters:
    """Cluster the rows of ``X``, choosing all parameters from the data.

    This is ``optics`` followed by ``extract.auto``.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        One row per point, or their distances if ``metric="precomputed"``.
    min_samples : int, optional
        By default 3/4 of the cube root of the number of rows, kept from 4 to 20. It grows in
        proportion where the rows have weights, or where most of them are repeated.
    metric, metric_params, sample_weight, max_eps, n_jobs, progress, approximate
        As for ``optics``.

    Returns
    -------
    Clusters
        Its ``ordering`` serves every other method in ``extract``, with no refit.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[100:] += 10
    >>> clusters = valleys.cluster(X)
    >>> np.bincount(clusters.labels), clusters.ordering.min_samples
    (array([100, 200]), 5)
    """
    space = check_space(X, metric, metric_params, sample_weight)
    if min_samples is None:
        min_samples = default_min_samples(space.points, space.weights)
    job = Job(n_jobs, progress)
    return auto(order_space(space, min_samples, max_eps, job, approximate=approximate))
