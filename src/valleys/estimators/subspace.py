"""HiSC, HiCO and DiSH as scikit-learn estimators."""

from typing import Any, Self

from sklearn.utils import Tags

from valleys.estimators.base import OrderingClusterer
from valleys.pipeline.subspace import SubspaceClusters, dish, hico, hisc


class SubspaceClusterer(OrderingClusterer):
    """An estimator whose parameters are those of one subspace function."""

    def _cluster(self, X: Any) -> SubspaceClusters:
        raise NotImplementedError

    def fit(self, X: Any, y: None = None) -> Self:
        """Order the rows, and find the clusters and their subspaces.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
        y : ignored

        Returns
        -------
        self
        """
        clusters = self._cluster(X)
        self._keep(X, clusters)
        self.levels_, self.subspaces_ = clusters.ordering.levels, clusters.subspaces
        for name, value in clusters.parameters.items():
            setattr(self, f"{name}_", value)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class HiSC(SubspaceClusterer):
    """Clusters that are narrow in some columns, found from each row's nearest neighbours.

    Parameters
    ----------
    n_neighbors, alpha, tolerance, min_cluster_size, n_jobs, progress
        As in `valleys.hisc`. Thresholds that are left out are derived from the data.

    Attributes
    ----------
    labels_ : ndarray of int
        Each row's cluster, or -1 for noise.
    subspaces_ : tuple of Subspace
        By label: the dimension, narrow columns, basis, equations and parents.
    ordering_ : ndarray of int
        The rows, in visiting order.
    levels_, reachability_, predecessor_ : ndarray
        By row: the level and the length at which it was reached, and from which row.
    clusters_ : SubspaceClusters
        The whole result, to plot or to save.
    n_neighbors_, alpha_, tolerance_, min_cluster_size_
        The values that were used.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 5] for x in range(40)] + [[70, y] for y in range(10, 50)]
    >>> [subspace.columns for subspace in valleys.HiSC().fit(X).subspaces_]
    [('x1',), ('x0',)]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        tolerance: float | None = None,
        *,
        min_cluster_size: int | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.tolerance = tolerance
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.progress = progress

    def _cluster(self, X: Any) -> SubspaceClusters:
        return hisc(X, **self.get_params())


class HiCO(SubspaceClusterer):
    """Clusters whose columns obey linear equations.

    Parameters
    ----------
    min_samples, n_neighbors, alpha, delta, min_cluster_size, n_jobs, progress
        As in `valleys.hico`. Thresholds that are left out are derived from the data.

    Attributes
    ----------
    labels_, subspaces_, ordering_, levels_, reachability_, predecessor_, clusters_
        As for `HiSC`.
    min_samples_, n_neighbors_, alpha_, delta_, min_cluster_size_
        The values that were used.

    Examples
    --------
    >>> import valleys
    >>> valleys.HiCO().fit([[x, x / 2 + 3] for x in range(40)]).subspaces_[0].equations
    ('x1 = 0.5*x0 + 3',)
    """

    def __init__(
        self,
        min_samples: int | None = None,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        delta: float | None = None,
        *,
        min_cluster_size: int | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.min_samples = min_samples
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.delta = delta
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.progress = progress

    def _cluster(self, X: Any) -> SubspaceClusters:
        return hico(X, **self.get_params())


class DiSH(SubspaceClusterer):
    """Clusters that are narrow in some columns, and the graph of which lie in which.

    Parameters
    ----------
    eps, min_samples, strategy, n_jobs, progress
        As in `valleys.dish`. Thresholds that are left out are derived from the data.

    Attributes
    ----------
    labels_, subspaces_, ordering_, levels_, reachability_, predecessor_, clusters_
        As for `HiSC`.
    eps_, min_samples_, strategy_
        The values that were used.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 5] for x in range(40)] + [[70, y] for y in range(10, 50)]
    >>> valleys.DiSH(eps=0.5, min_samples=10).fit(X).predict([[70, 0], [20, 20]])
    array([ 1, -1])
    """

    def __init__(
        self,
        eps: float | None = None,
        min_samples: int | None = None,
        strategy: str = "max_intersection",
        *,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.strategy = strategy
        self.n_jobs = n_jobs
        self.progress = progress

    def _cluster(self, X: Any) -> SubspaceClusters:
        return dish(X, **self.get_params())
