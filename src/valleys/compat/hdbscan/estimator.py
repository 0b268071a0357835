"""The hdbscan package's estimator and function, over ``valleys.HDBSCAN``."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from valleys.compat.hdbscan import prediction
from valleys.compat.hdbscan.hierarchy import Hierarchy, without_fleeting
from valleys.compat.hdbscan.plots import CondensedTree, MinimumSpanningTree, SingleLinkageTree
from valleys.compat.hdbscan.prediction import PredictionData, finite_rows
from valleys.compat.hdbscan.validity import relative_validity
from valleys.estimators import bertopic
from valleys.estimators import hdbscan as own
from valleys.extraction.centres import centroids, medoids
from valleys.extraction.checks import check_number
from valleys.extraction.condensed import condense
from valleys.extraction.mutual import cut_mutual
from valleys.extraction.stable import select
from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import count_threads
from valleys.scores.glosh import score_exits
from valleys.space.checks import check_choice, check_count, check_radius
from valleys.tables.selection import spread

_ALGORITHMS = {
    "best": "auto",
    "generic": "brute",
    "prims_kdtree": "kd_tree",
    "prims_balltree": "ball_tree",
    "boruvka_kdtree": "kd_tree",
    "boruvka_balltree": "ball_tree",
}


class HDBSCAN(ClusterMixin, bertopic.SoftClusterer):
    """Exact HDBSCAN*, with the keywords and attributes of the hdbscan package.

    Parameters
    ----------
    min_cluster_size : int, default=5
    min_samples : int, optional
        How many *other* rows make a point's surroundings dense: one less than everywhere else in
        valleys. By default ``min_cluster_size``.
    cluster_selection_epsilon, cluster_selection_method, allow_single_cluster, metric, alpha
        As for ``valleys.HDBSCAN``.
    cluster_selection_persistence : float, default=0
        Undo the splits whose parts last for a shorter range of 1 / distance.
    cluster_selection_epsilon_max : float, default=inf
        "eom" passes over the clusters that are born above this height.
    max_cluster_size : int, default=0
        "eom" passes over larger clusters. 0 is no limit.
    p : float, optional
        The power of the "minkowski" metric.
    core_dist_n_jobs : int, default=4
        The most threads to use, for all steps. -1 is all cores.
    prediction_data : bool, default=False
        Whether ``approximate_predict`` and the other functions for new points may be called.
    match_reference_implementation : bool, default=False
        Count the point itself in ``min_samples``, and ask for more than ``min_cluster_size`` rows.
    algorithm, leaf_size, memory, approx_min_span_tree, gen_min_span_tree, branch_detection_data
        Without effect: the search is chosen from the data, and the tree is exact and always there.
    **kwargs
        The metric's parameters.

    Attributes
    ----------
    labels_, probabilities_ : ndarray
        Each row's cluster and strength. A row with NaN or infinity is noise: -1 and 0.
    cluster_persistence_ : ndarray of float
        By cluster, from 0 to 1: for how much of the range of densities its rows stay in it.
    clusters_ : Clusters
        The result for the finite rows, with ``describe``, ``stability`` and the rest.
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        cluster_selection_persistence: float = 0.0,
        max_cluster_size: int = 0,
        metric: Any = "euclidean",
        alpha: float = 1.0,
        p: float | None = None,
        algorithm: str = "best",
        leaf_size: int = 40,
        memory: Any = None,
        approx_min_span_tree: bool = True,
        gen_min_span_tree: bool = False,
        core_dist_n_jobs: int = 4,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        prediction_data: bool = False,
        branch_detection_data: bool = False,
        match_reference_implementation: bool = False,
        cluster_selection_epsilon_max: float = np.inf,
        **kwargs: Any,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.cluster_selection_persistence = cluster_selection_persistence
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.alpha = alpha
        self.p = p
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.approx_min_span_tree = approx_min_span_tree
        self.gen_min_span_tree = gen_min_span_tree
        self.core_dist_n_jobs = core_dist_n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.prediction_data = prediction_data
        self.branch_detection_data = branch_detection_data
        self.match_reference_implementation = match_reference_implementation
        self.cluster_selection_epsilon_max = cluster_selection_epsilon_max
        self._metric_names = tuple(kwargs)
        self.__dict__.update(kwargs)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters with those of the metric, so that a clone keeps them."""
        return super().get_params(deep) | {name: getattr(self, name) for name in self._metric_names}

    def _answer_bertopic(self, function: str, *points: Any) -> Any:
        if not hasattr(self, "prediction_data_"):
            self.generate_prediction_data()
        return getattr(prediction, function)(self, *points)

    def __sklearn_tags__(self) -> Tags:
        return self._own_model(2).__sklearn_tags__()

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster the rows of ``X``, or for ``metric="precomputed"`` a matrix of distances."""
        persistence = check_radius(
            "cluster_selection_persistence", self.cluster_selection_persistence
        )
        highest = check_number(
            "cluster_selection_epsilon_max", self.cluster_selection_epsilon_max, 0, np.inf
        )
        points, is_finite = finite_rows(X, self.metric == "precomputed")
        if not is_finite.any():
            raise ValueError("Each row of X holds a NaN or an infinity.")
        clusters = self._own_model(points.shape[0]).fit(points).clusters_.clustering
        tree = condense(clusters.ordering, clusters.parameters["min_cluster_size"])
        if persistence or highest < np.inf:
            tree = without_fleeting(tree, persistence) if persistence else tree
            clusters = select(tree, **clusters.parameters, max_height=highest)
            # ``extract.stable`` knows neither option, so it could not repeat this selection.
            clusters = replace(clusters, method="hdbscan")
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.clusters_ = Clusters.of(clusters)
        self._hierarchy = Hierarchy(tree, self.clusters_, is_finite)
        self.n_features_in_ = points.shape[1]
        self.labels_ = spread(clusters.labels, is_finite, -1)
        self.probabilities_ = spread(clusters.strength, is_finite, 0)
        self.cluster_persistence_ = self._hierarchy.persistence()
        if self.prediction_data:
            self.generate_prediction_data()
        bertopic.register()
        return self

    def _own_model(self, n_rows: int) -> own.HDBSCAN:
        """Translate the parameters. The package lowers a ``min_samples`` that is too large."""
        check_choice("algorithm", self.algorithm, _ALGORITHMS)
        size = check_count("min_cluster_size", self.min_cluster_size)
        others = size if self.min_samples is None else check_count("min_samples", self.min_samples)
        if self.match_reference_implementation:
            size, others = size + 1, max(1, others - 1)
        params = {name: getattr(self, name) for name in self._metric_names}
        if self.metric == "minkowski":
            if self.p is None:
                raise TypeError("The minkowski metric needs its power p.")
            params["p"] = self.p
        return own.HDBSCAN(
            min_cluster_size=size,
            min_samples=min(others + 1, n_rows),
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size or None,
            metric=self.metric,
            metric_params=params,
            alpha=self.alpha,
            algorithm=_ALGORITHMS[self.algorithm],
            leaf_size=self.leaf_size,
            n_jobs=self._threads,
            cluster_selection_method=self.cluster_selection_method,
            allow_single_cluster=self.allow_single_cluster,
        )

    @property
    def _threads(self) -> int:
        return min(count_threads(self.core_dist_n_jobs), count_threads(None))

    @property
    def _fitted(self) -> Hierarchy:
        check_is_fitted(self, "labels_")
        return self._hierarchy

    def generate_prediction_data(self) -> None:
        """Allow the functions for new points, as ``prediction_data=True`` does."""
        self.prediction_data_ = PredictionData(self._fitted, self._threads)

    @cached_property
    def outlier_scores_(self) -> Floats:
        """GLOSH for each row, from 0 to 1."""
        return spread(score_exits(self._fitted.tree), self._fitted.is_finite, 1)

    @cached_property
    def condensed_tree_(self) -> CondensedTree:
        """The clusters at all heights."""
        return CondensedTree(self._fitted)

    @cached_property
    def single_linkage_tree_(self) -> SingleLinkageTree:
        """The dendrogram of mutual reachability."""
        return SingleLinkageTree(self._fitted.linkage_array())

    @cached_property
    def minimum_spanning_tree_(self) -> MinimumSpanningTree:
        """The minimum spanning tree of mutual reachability."""
        return MinimumSpanningTree(self._fitted)

    @cached_property
    def exemplars_(self) -> list[Floats]:
        """For each cluster, the points at the bottoms of its valleys."""
        points = self._fitted.tree.ordering.require_points("exemplars_")
        return [points[rows] for rows in self._fitted.exemplar_rows()]

    @cached_property
    def relative_validity_(self) -> float:
        """A quick stand-in for DBCV, good only for comparing fits of the same data."""
        return relative_validity(self._fitted.spanning_array(), self.labels_)

    def weighted_cluster_centroid(self, cluster_id: int) -> Floats:
        """Return the mean of a cluster's rows, weighted by their probabilities."""
        return self._centroids_[self._check_label(cluster_id)]

    def weighted_cluster_medoid(self, cluster_id: int) -> Floats:
        """Return the row of a cluster with the least weighted sum of distances to the others."""
        return self._medoids_[self._check_label(cluster_id)]

    @cached_property
    def _centroids_(self) -> Floats:
        return centroids(self._fitted.clusters.clustering)

    @cached_property
    def _medoids_(self) -> Floats:
        return medoids(self._fitted.clusters.clustering, self._threads)

    def _check_label(self, label: int) -> int:
        return int(check_number("cluster_id", label, 0, self._fitted.clusters.n_clusters, "[)"))

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """Cut the hierarchy at one height, which gives DBSCAN's clusters without border points."""
        height = check_radius("cut_distance", cut_distance)
        labels = cut_mutual(self._fitted.tree.ordering, height, min_cluster_size)
        return spread(labels, self._fitted.is_finite, -1)


def hdbscan(
    X: Any,
    min_cluster_size: int = 5,
    min_samples: int | None = None,
    alpha: float = 1.0,
    *,
    metric: Any = "minkowski",
    p: float | None = 2,
    **options: Any,
) -> tuple[Any, ...]:
    """Fit ``HDBSCAN`` with these parameters, and return its results as arrays.

    Returns
    -------
    tuple
        The labels, probabilities and persistences; the condensed tree and the linkage matrix; and
        with ``gen_min_span_tree=True`` the spanning tree's edges, or else None.
    """
    model = HDBSCAN(min_cluster_size, min_samples, alpha=alpha, metric=metric, p=p, **options)
    model.fit(X)
    return (
        model.labels_,
        model.probabilities_,
        model.cluster_persistence_,
        model.condensed_tree_.to_numpy(),
        model.single_linkage_tree_.to_numpy(),
        model.minimum_spanning_tree_.to_numpy() if model.gen_min_span_tree else None,
    )
