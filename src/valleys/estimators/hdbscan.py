"""The replacement for scikit-learn's HDBSCAN."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from valleys.estimators import bertopic
from valleys.estimators.base import MetricEstimator
from valleys.extraction.centres import centroids, medoids
from valleys.extraction.checks import check_number
from valleys.extraction.condensed import condense
from valleys.extraction.mutual import cut_mutual
from valleys.extraction.stable import SELECTIONS, select
from valleys.ordering.mutual import check_symmetric, order_mutually
from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.scores.glosh import score_exits
from valleys.space.checks import (
    check_choice,
    check_count,
    check_radius,
    check_weights,
    column_names,
    is_sparse,
)
from valleys.space.gaps import Gaps, find_gaps
from valleys.space.metric import given_metric
from valleys.space.space import Space, check_space

INFINITE, MISSING = -2, -3  # The labels of rows that are not finite.


class HDBSCAN(ClusterMixin, MetricEstimator, bertopic.SoftClusterer):
    """Exact HDBSCAN* (Campello, Moulavi and Sander 2013), with scikit-learn's interface.

    Edges of equal height are removed together, so the order of the rows does not matter.

    Parameters
    ----------
    min_cluster_size : int, default=5
    min_samples : int, optional
        How many rows, the point itself among them, make a point's surroundings dense. By default
        ``min_cluster_size``.
    cluster_selection_epsilon : float, default=0
        Undo the splits below this height.
    max_cluster_size : int, optional
        "eom" passes over larger clusters.
    metric : str or callable, default="euclidean"
        As for ``valleys.optics``. A precomputed matrix must be symmetric. It may be a sparse graph
        with several components.
    metric_params : dict, optional
        For a precomputed matrix, ``max_distance`` is the height at which its components join.
    alpha : float, default=1
        Divides the distances between rows, but not the core distances.
    algorithm, leaf_size
        Without effect: the search is chosen from the data. As in scikit-learn, a tree that cannot
        take the metric is an error.
    n_jobs : int, optional
        The most threads to use. All cores by default.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Select the clusters with the greatest excess of mass, or the innermost ones.
    allow_single_cluster : bool, default=False
    store_centers : {"centroid", "medoid", "both"}, optional
    copy : bool, default=True
        Without effect: the input is never written to.
    approximate : bool, default=False
        As for ``valleys.optics``: find the neighbours by an approximate index.

    Attributes
    ----------
    labels_ : ndarray of int
        Each row's cluster; -1 for noise, -2 for a row with an infinity and -3 for one with a NaN.
    probabilities_ : ndarray of float
        How firmly each row belongs to its cluster; 0 for noise and infinite rows, NaN for a NaN.
    outlier_scores_ : ndarray of float
        GLOSH, from 0 to 1; 1 for an infinite row, and NaN for a NaN.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        As asked for by ``store_centers``.
    clusters_ : Clusters
        The whole result for the finite rows, for ``valleys.plot`` and other extractions.
    recall_ : float or None
        With ``approximate``, the estimated share of the true neighbours that were found.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where the columns had names.

    Examples
    --------
    >>> from valleys import HDBSCAN
    >>> X = [[0], [1], [2], [10], [11], [12], [50], [float("nan")]]
    >>> model = HDBSCAN(min_cluster_size=3, min_samples=2).fit(X)
    >>> model.labels_
    array([ 0,  0,  0,  1,  1,  1, -1, -3])
    >>> model.predict([[1.5], [30]])
    array([ 0, -1])
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        approximate: bool = False,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.approximate = approximate

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Build the hierarchy, and select its clusters. The arguments are as for ``OPTICS.fit``."""
        self._check_parameters(X)
        params = self._metric_params()
        is_matrix = self.metric == "precomputed"
        max_distance = check_radius(
            "max_distance", params.pop("max_distance", 0) if is_matrix else 0
        )
        space, gaps = self._check_rows(X, params, sample_weight)
        count, job = self._min_samples(space), Job(self.n_jobs)
        ordering = order_mutually(space, count, self.alpha, max_distance, job, self.approximate)
        tree = condense(ordering, self.min_cluster_size)
        clusters = select(
            tree,
            self.min_cluster_size,
            cluster_selection_method=self.cluster_selection_method,
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size,
            allow_single_cluster=self.allow_single_cluster,
        )
        self._note_columns(X)
        self.clusters_, self._gaps = Clusters.of(clusters), gaps
        self.recall_ = ordering.recall
        self.labels_ = _restore(gaps, clusters.labels, INFINITE, MISSING)
        self.probabilities_ = _restore(gaps, self.clusters_.strength, 0, np.nan)
        self.outlier_scores_ = _restore(gaps, score_exits(tree), 1, np.nan)
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = self._as_given(centroids(clusters), space)
        if self.store_centers in ("medoid", "both"):
            self.medoids_ = self._as_given(medoids(clusters, self.n_jobs), space)
        bertopic.register()
        return self

    def predict(self, X: Any) -> Integers:
        """Label new points as ``OPTICS.predict`` does, with -2 and -3 as in ``labels_``."""
        X = self._check_columns(X)
        X = self.clusters_.ordering.metric.arrange(X)
        try:
            return self.clusters_.predict(X, n_jobs=self.n_jobs)
        except ValueError:
            if self.metric == "precomputed" or (found := find_gaps(X)) is None:
                raise
        points, gaps = found
        labels: Integers = np.empty(0, np.intp)
        if gaps.is_finite.any():
            labels = self.clusters_.predict(points, n_jobs=self.n_jobs)
        return _restore(gaps, labels, INFINITE, MISSING)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """Cut the hierarchy at one height, which gives DBSCAN's clusters without border points.

        Parameters
        ----------
        cut_distance : float
            Rows that join below this height share a label.
        min_cluster_size : int, default=5
            Smaller clusters are noise.

        Returns
        -------
        ndarray of int
            A label for each fitted row, as in ``labels_``.
        """
        check_is_fitted(self)
        height = check_radius("cut_distance", cut_distance)
        size = check_number("min_cluster_size", min_cluster_size, 1, np.inf, "[)")
        labels = cut_mutual(self.clusters_.ordering, height, size)
        return _restore(self._gaps, labels, INFINITE, MISSING)

    def _as_given(self, centres: Floats, space: Space) -> Floats:
        """Put the columns back in the order of X, where the metric took them by their names."""
        names = tuple(getattr(self, "feature_names_in_", ()))
        if not (names and space.columns) or names == space.columns:
            return centres
        return centres[:, [space.columns.index(name) for name in names]]

    def _check_parameters(self, X: Any) -> None:
        size = check_count("min_cluster_size", self.min_cluster_size)
        check_number("min_cluster_size", size, 2, np.inf, "[)")
        check_number("alpha", self.alpha, 0, np.inf, "()")
        check_choice("cluster_selection_method", self.cluster_selection_method, SELECTIONS)
        check_choice("store_centers", self.store_centers, (None, "centroid", "medoid", "both"))
        if self.metric == "precomputed" and self.store_centers:
            raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        if self.algorithm in ("kd_tree", "ball_tree"):
            from sklearn.neighbors import BallTree, KDTree

            tree = KDTree if self.algorithm == "kd_tree" else BallTree
            if self.metric not in [*tree.valid_metrics, "earth", "sky"]:
                raise ValueError(
                    f"{self.metric} is not a valid metric for a {tree.__name__}-based algorithm. "
                    "Please select a different metric. Or use algorithm='auto', which takes all."
                )
            if is_sparse(X):
                raise ValueError("Sparse data matrices only support algorithm `brute`. Or 'auto'.")

    def _check_rows(
        self, X: Any, params: dict[str, Any], sample_weight: Any
    ) -> tuple[Space, Gaps | None]:
        """Return the space of the finite rows, and where the others were, if there are any."""
        if self.metric == "precomputed":
            return check_space(check_symmetric(X), self.metric, params, sample_weight), None
        given = given_metric(self.metric, params).for_columns(X)
        X, params = given.arrange(X), dict(given.params)
        try:
            return check_space(X, self.metric, params, sample_weight), None
        except ValueError:
            if (found := find_gaps(X)) is None or not found[1].is_finite.any():
                raise
        points, gaps = found
        weights = check_weights(sample_weight, len(gaps.is_finite))
        weights = None if weights is None else weights[gaps.is_finite]
        space = check_space(points, self.metric, params, weights)
        return replace(space, columns=column_names(X)), gaps

    def _min_samples(self, space: Space) -> int:
        count = self.min_cluster_size if self.min_samples is None else self.min_samples
        try:
            return space.check_min_samples(count)
        except ValueError as error:
            if isinstance(count, Integral) and int(count) > space.total_weight:
                # scikit-learn words this otherwise for HDBSCAN, and its users' code may match it.
                error.args = (f"{error} min_samples ({count}) must be at most that.",)
            raise

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags


def _restore(gaps: Gaps | None, values: Any, infinite: float, missing: float) -> Any:
    """Spread the finite rows' values over all rows."""
    if gaps is None:
        return values
    everywhere = np.where(gaps.is_missing, missing, infinite).astype(values.dtype)
    everywhere[gaps.is_finite] = values
    return everywhere
