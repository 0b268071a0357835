"""The replacements for scikit-learn's OPTICS and its three functions."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted, check_memory

from valleys.estimators.base import MetricEstimator
from valleys.estimators.extraction import ExtractingClusterer
from valleys.extraction.checks import check_number
from valleys.extraction.threshold import cut
from valleys.extraction.xi import classic_xi
from valleys.ordering.optics import order_space
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.scores.factors import fit_optics_of
from valleys.search.choice import choose_search
from valleys.search.interface import Neighbours, Search
from valleys.space.checks import check_radius, check_share
from valleys.space.metrics.counting import BOOLEAN
from valleys.space.space import Space, check_space

_MOST_STACKS = 0.1  # As a share of the sites. With more, OPTICS-OF waits until it is asked for.


class OPTICS(ExtractingClusterer, MetricEstimator):
    """Exact OPTICS, with scikit-learn's parameters, attributes and labels.

    Parameters
    ----------
    min_samples : int or float, default=5
        How many rows, the point itself among them, make a point's surroundings dense. A float up
        to 1 is a share of the rows.
    max_eps : float, default=inf
        The longest distance to consider. It is not needed for speed.
    metric : str or callable, default="minkowski"
        As for ``valleys.optics``.
    p : float, default=2
        The power of the Minkowski metric.
    metric_params : dict, optional
    cluster_method : str, default="xi"
        ``"xi"`` or ``"dbscan"``, which give scikit-learn's labels, or another name from
        ``valleys.extract``: ``"auto"``, ``"stable"``, ``"threshold"``, ``"maxima"``,
        ``"gradient"`` or ``"ranges"``.
    cluster_params : dict, optional
        More arguments for a method from ``valleys.extract``, such as ``{"n_clusters": 3}``.
    eps : float, optional
        The height of the cut for ``"threshold"``, and for ``"dbscan"``, where it defaults to
        ``max_eps``.
    xi : float, default=0.05
        The least relative change between two bars that is steep.
    predecessor_correction : bool, default=True
        Whether xi leaves out points at the end of a valley that were reached from outside it.
    min_cluster_size : int or float, optional
        The least size of a cluster, or its share of the rows, for the methods that have one.
    algorithm, leaf_size
        Accepted and without effect: the search is chosen from the data.
    memory : str or joblib.Memory, optional
        Where to cache the ordering, so that fits that differ only in extraction share it.
    n_jobs : int, optional
        The most threads to use. All cores by default.
    approximate : bool, default=False
        As for ``valleys.optics``: find the neighbours by an approximate index.

    Attributes
    ----------
    labels_ : ndarray of int
        Each row's cluster, or -1 for noise.
    ordering_ : ndarray of int
        The rows, in visiting order.
    reachability_, core_distances_, predecessor_ : ndarray
        By row.
    cluster_hierarchy_ : ndarray of shape (n_clusters, 2)
        For ``"xi"``, the first and last position of each valley, inner ones first.
    outlier_scores_ : ndarray of float
        OPTICS-OF, from the fit's own neighbour lists. Where those do not suffice, as with
        ``max_eps``, the first use searches again. A precomputed metric has no such attribute.
    clusters_ : Clusters
        The whole result, for ``valleys.plot``, ``valleys.save`` and other extractions.
    recall_ : float or None
        With ``approximate``, the estimated share of the true neighbours that were found.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where the columns had names.

    Examples
    --------
    >>> from valleys import OPTICS
    >>> model = OPTICS(min_samples=2).fit([[0], [1], [2], [10], [11], [12]])
    >>> model.labels_
    array([0, 0, 0, 1, 1, 1])
    >>> model.predict([[11.5], [100]])
    array([ 1, -1])
    """

    def __init__(
        self,
        *,
        min_samples: int | float = 5,
        max_eps: float = np.inf,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        cluster_method: str = "xi",
        cluster_params: dict[str, Any] | None = None,
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: int | float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: Any = None,
        n_jobs: int | None = None,
        approximate: bool = False,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.cluster_params = cluster_params
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs
        self.approximate = approximate

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Order the rows, and extract clusters.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            One row for each point, or a square matrix for ``metric="precomputed"``.
        y : ignored
        sample_weight : array-like, optional
            A row of weight w counts as w copies.

        Returns
        -------
        self
        """
        self._check_extraction(self.max_eps)
        if self.metric in BOOLEAN and getattr(X, "dtype", np.dtype(bool)).kind != "b":
            warnings.warn(
                f"Data will be converted to boolean for metric {self.metric}: all but 0 is true.",
                DataConversionWarning,
                stacklevel=2,
            )
        order = check_memory(self.memory).cache(_order_and_score, ignore=["n_jobs"])
        space = self._space(X, sample_weight)
        ordering, self._scores = order(
            space, self.min_samples, self.max_eps, self.approximate, self.n_jobs
        )
        _warn_if_unreachable(ordering)
        self._extract(X, ordering)
        self.recall_ = ordering.recall
        return self

    @property
    def outlier_scores_(self) -> Floats:
        """The scores of ``valleys.outliers.optics_of``, by row."""
        check_is_fitted(self)
        ordering = self.clusters_.ordering
        if self._scores is None:
            if ordering.points is None:
                raise AttributeError(
                    "outlier_scores_ needs the distances, which a fit does not keep. "
                    "Call valleys.outliers.optics_of(X, min_samples, metric='precomputed')."
                )
            with Job(self.n_jobs) as job:
                search = choose_search(
                    ordering.space("OPTICS-OF"), job, ordering.recall is not None
                )
                self._scores = fit_optics_of(search, ordering.min_samples)
        return self._scores

    def _space(self, X: Any, sample_weight: Any = None) -> Space:
        return check_space(X, self.metric, self._metric_params(self.p), sample_weight)


def _order_and_score(
    space: Space, min_samples: Any, max_eps: float, approximate: bool, n_jobs: int | None
) -> tuple[Ordering, Floats | None]:
    """Run OPTICS, and OPTICS-OF too if that can read the same neighbour lists."""
    scores = None

    def score(search: Search, count: int, lists: Neighbours) -> None:
        nonlocal scores
        # max_eps may have cut lists short, and each stack of copies costs a second search.
        if lists.radii.max() < np.inf and np.mean(lists.radii == 0) < _MOST_STACKS:
            scores = fit_optics_of(search, count, lists)

    return order_space(space, min_samples, max_eps, Job(n_jobs), score, approximate), scores


def _warn_if_unreachable(ordering: Ordering) -> None:
    if ordering.reachability.min() == np.inf:
        warnings.warn(
            "All reachability values are inf. Set a larger max_eps, or every row is noise.",
            stacklevel=3,
        )


def compute_optics_graph(
    X: Any,
    *,
    min_samples: int | float = 5,
    max_eps: float = np.inf,
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    n_jobs: int | None = None,
) -> tuple[Integers, Floats, Floats, Integers]:
    """Compute the OPTICS ordering, as scikit-learn's function of this name does.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix
    min_samples, max_eps, metric, p, metric_params, algorithm, leaf_size, n_jobs
        As for ``OPTICS``.

    Returns
    -------
    ordering : ndarray of int
        The rows, in visiting order.
    core_distances, reachability, predecessor : ndarray
        By row.

    Examples
    --------
    >>> from valleys import compute_optics_graph
    >>> order, core, reach, source = compute_optics_graph([[0], [10], [1], [11]], min_samples=2)
    >>> order, reach
    (array([0, 2, 1, 3]), array([inf,  9.,  1.,  1.]))
    """
    model = OPTICS(
        metric=metric, p=p, metric_params=metric_params, algorithm=algorithm, leaf_size=leaf_size
    )
    ordering = order_space(model._space(X), min_samples, max_eps, Job(n_jobs))
    _warn_if_unreachable(ordering)
    return ordering.order, ordering.core_distances, ordering.reachability, ordering.predecessor


def cluster_optics_xi(
    *,
    reachability: Any,
    predecessor: Any,
    ordering: Any,
    min_samples: int | float,
    min_cluster_size: int | float | None = None,
    xi: float = 0.05,
    predecessor_correction: bool = True,
) -> tuple[Integers, Integers]:
    """Find the valleys between steep slopes, with the result of scikit-learn's function.

    Parameters
    ----------
    reachability, predecessor, ordering : ndarray
        From ``compute_optics_graph`` or a fitted ``OPTICS``.
    min_samples, min_cluster_size, xi, predecessor_correction
        As for ``OPTICS``.

    Returns
    -------
    labels : ndarray of int
        Each row's cluster, or -1 for noise.
    clusters : ndarray of shape (n_clusters, 2)
        The first and last position of each valley, inner ones first.

    Examples
    --------
    >>> from valleys import cluster_optics_xi, compute_optics_graph
    >>> order, _, reach, source = compute_optics_graph([[0], [1], [10], [11]], min_samples=2)
    >>> cluster_optics_xi(reachability=reach, predecessor=source, ordering=order, min_samples=2)[0]
    array([0, 0, 1, 1])
    """
    order = _check_order(ordering, reachability=reachability, predecessor=predecessor)
    min_samples = check_share("min_samples", min_samples, len(order))
    if min_cluster_size is None:
        min_cluster_size = min_samples
    return classic_xi(
        np.asarray(reachability, dtype=float),
        np.asarray(predecessor, dtype=np.intp),
        order,
        xi=check_number("xi", xi, 0, 1),
        min_samples=min_samples,
        min_cluster_size=max(2, check_share("min_cluster_size", min_cluster_size, len(order))),
        predecessor_correction=predecessor_correction,
    )


def cluster_optics_dbscan(
    *, reachability: Any, core_distances: Any, ordering: Any, eps: float
) -> Integers:
    """Cut the plot at one height, with the result of scikit-learn's function.

    The cut loses some border points, which ``valleys.extract.threshold`` keeps.

    Parameters
    ----------
    reachability, core_distances, ordering : ndarray
        From ``compute_optics_graph`` or a fitted ``OPTICS``.
    eps : float
        The height, at most the ``max_eps`` of the ordering.

    Returns
    -------
    ndarray of int
        Each row's cluster, or -1 for noise.

    Examples
    --------
    >>> from valleys import cluster_optics_dbscan, compute_optics_graph
    >>> order, core, reach, _ = compute_optics_graph([[0], [1], [10], [11], [50]], min_samples=2)
    >>> cluster_optics_dbscan(reachability=reach, core_distances=core, ordering=order, eps=2)
    array([ 0,  0,  1,  1, -1])
    """
    order = _check_order(ordering, reachability=reachability, core_distances=core_distances)
    eps = check_radius("eps", eps)
    return cut(np.asarray(reachability), np.asarray(core_distances), order, eps)[0]


def _check_order(ordering: Any, **by_row: Any) -> Integers:
    order = np.asarray(ordering)
    is_listed = order.ndim == 1 and order.dtype.kind in "iu"
    if not (is_listed and np.array_equal(np.sort(order), np.arange(len(order)))):
        raise ValueError("ordering must list each row number once.")
    for name, values in by_row.items():
        if np.shape(values) != order.shape:
            raise ValueError(
                f"{name} has the shape {np.shape(values)}, but ordering {order.shape}."
            )
    return order.astype(np.intp, copy=False)
