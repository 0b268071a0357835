"""The replacements for scikit-learn's DBSCAN and dbscan."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from valleys.estimators.base import MetricEstimator
from valleys.extraction.checks import check_number
from valleys.extraction.clustering import from_labels
from valleys.extraction.predict import Predictor
from valleys.flat.dbscan import dbscan_labels, search_for_dbscan
from valleys.ordering.optics import order_space
from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.space.checks import check_count
from valleys.space.space import check_space


class DBSCAN(ClusterMixin, MetricEstimator):
    """DBSCAN, with scikit-learn's parameters, attributes and labels, in linear memory.

    Parameters
    ----------
    eps : float, default=0.5
        The radius of a neighbourhood.
    min_samples : int, default=5
        How many rows within ``eps``, the point itself among them, make it a core point.
    metric : str or callable, default="euclidean"
        As for ``valleys.optics``.
    metric_params : dict, optional
    algorithm, leaf_size
        Accepted and without effect: the search is chosen from the data.
    p : float, optional
        The power of the Minkowski metric, 2 by default.
    n_jobs : int, optional
        The most threads to use. All cores by default.
    approximate : bool, default=False
        As for ``valleys.optics``: find the neighbours by an approximate index.

    Attributes
    ----------
    labels_ : ndarray of int
        Each row's cluster, or -1 for noise. Clusters are numbered by their lowest core row, and a
        border point takes the lowest number within reach.
    core_sample_indices_ : ndarray of int
        The rows that are core points.
    components_ : ndarray or sparse matrix
        A copy of those rows.
    clusters_ : Clusters
        The same labels on an OPTICS ordering, by which the model is drawn, explored and saved.
        The ordering is computed on first use.
    recall_ : float or None
        With ``approximate``, the estimated share of the true neighbours that were found.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where the columns had names.

    Examples
    --------
    >>> from valleys import DBSCAN
    >>> model = DBSCAN(eps=1, min_samples=3).fit([[0], [1], [2], [10], [11], [12], [50]])
    >>> model.labels_, model.core_sample_indices_
    (array([ 0,  0,  0,  1,  1,  1, -1]), array([1, 4]))
    >>> model.predict([[10.5], [30]])
    array([ 1, -1])
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        approximate: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.approximate = approximate

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the clusters. The arguments are as for ``OPTICS.fit``."""
        eps = float(check_number("eps", self.eps, 0, np.inf, "(]"))
        count = check_count("min_samples", self.min_samples)
        space = check_space(X, self.metric, self._metric_params(self.p), sample_weight)
        with Job(self.n_jobs) as job:
            search = search_for_dbscan(space, job, self.approximate)
            self.labels_, is_core = dbscan_labels(search, eps, count)
        self._note_columns(X)
        self.recall_ = search.recall
        self.core_sample_indices_ = np.flatnonzero(is_core)
        self.components_ = _copy_rows(space.points, self.core_sample_indices_)
        self._predictor = Predictor.by_core_points(space.as_target(), self.labels_, is_core, eps)
        self._fitted_on = space, eps, count, self.approximate
        self.__dict__.pop("clusters_", None)
        return self

    @cached_property
    def clusters_(self) -> Clusters:
        check_is_fitted(self)
        space, eps, count, approximate = self._fitted_on
        # DBSCAN takes a min_samples that no row can reach, and OPTICS does not.
        count = max(1, min(count, int(space.total_weight)))
        ordering = order_space(space, count, np.inf, Job(self.n_jobs), approximate=approximate)
        # The walk can visit a border point far from its cluster, so only core points mark spans.
        cores = np.full_like(self.labels_, -1)
        cores[self.core_sample_indices_] = self.labels_[self.core_sample_indices_]
        clusters = from_labels(ordering, cores, "threshold", {"eps": eps})
        size = np.bincount(self.labels_ + 1, space.weights)[1:]
        tree = replace(clusters.tree, size=size, height=np.full(len(size), eps))
        return Clusters.of(replace(clusters, labels=self.labels_, nodes=self.labels_, tree=tree))

    def predict(self, X: Any) -> Integers:
        """Give new points the label of the nearest core point within ``eps``, or -1.

        A copy of a fitted row gets that row's label.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            The new points, or for a precomputed metric their distances to all fitted rows.

        Returns
        -------
        ndarray of int
        """
        X = self._check_columns(X)
        return self._predictor.predict(X, self.n_jobs)


def _copy_rows(points: Any, rows: Integers) -> Any:
    if not len(rows):
        return np.empty((0, points.shape[1]))
    # Indexing takes five times as long on short rows.
    return points.take(rows, axis=0) if isinstance(points, np.ndarray) else points[rows]


def dbscan(
    X: Any,
    eps: float = 0.5,
    *,
    min_samples: int = 5,
    metric: Any = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> tuple[Integers, Integers]:
    """Run DBSCAN, as scikit-learn's function of this name does.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix
    eps, min_samples, metric, metric_params, algorithm, leaf_size, p, sample_weight, n_jobs
        As for ``DBSCAN``.

    Returns
    -------
    core_samples : ndarray of int
        The rows that are core points.
    labels : ndarray of int
        Each row's cluster, or -1 for noise.

    Examples
    --------
    >>> import valleys
    >>> valleys.dbscan([[0], [1], [2], [50]], eps=1, min_samples=3)
    (array([1]), array([ 0,  0,  0, -1]))
    """
    model = DBSCAN(
        eps,
        min_samples=min_samples,
        metric=metric,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        p=p,
        n_jobs=n_jobs,
    ).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_
