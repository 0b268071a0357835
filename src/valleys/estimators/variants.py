"""DeLi-Clu and FastOPTICS as estimators."""

from collections.abc import Callable
from inspect import signature
from typing import Any, ClassVar, Self

from valleys.estimators.extraction import ExtractingClusterer
from valleys.ordering.deliclu import deliclu
from valleys.ordering.fast_optics import fast_optics
from valleys.ordering.value import Ordering


class _Variant(ExtractingClusterer):
    """An estimator that has the parameters of a function like ``optics``."""

    _order: ClassVar[Callable[..., Ordering]]

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Order the rows, and extract clusters. The arguments are as for ``OPTICS.fit``."""
        self._check_extraction()
        order = type(self)._order
        names = signature(order).parameters.keys() & self.get_params(deep=False)
        given = {name: getattr(self, name) for name in names}
        self._extract(X, order(X, sample_weight=sample_weight, **given))
        return self


class DeLiClu(_Variant):
    """The result of ``OPTICS`` with no ``max_eps``, by ``valleys.deliclu``.

    Parameters
    ----------
    min_samples, metric, metric_params, n_jobs
        As for ``valleys.deliclu``.
    cluster_method, cluster_params, eps, xi, predecessor_correction, min_cluster_size
        As for ``OPTICS``.

    Attributes
    ----------
    labels_, ordering_, reachability_, core_distances_, predecessor_, cluster_hierarchy_, clusters_
        As for ``OPTICS``.

    Examples
    --------
    >>> from valleys import DeLiClu
    >>> DeLiClu(min_samples=2).fit_predict([[0], [1], [2], [10], [11], [12]])
    array([0, 0, 0, 1, 1, 1])
    """

    _order = deliclu

    def __init__(
        self,
        *,
        min_samples: int | float = 5,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        cluster_method: str = "xi",
        cluster_params: dict[str, Any] | None = None,
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: int | float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.cluster_params = cluster_params
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs


class FastOPTICS(_Variant):
    """An approximate ``OPTICS``, by ``valleys.fast_optics``.

    Parameters
    ----------
    min_samples, n_projections, random_state, metric, metric_params, n_jobs
        As for ``valleys.fast_optics``.
    cluster_method, cluster_params, eps, xi, predecessor_correction, min_cluster_size
        As for ``OPTICS``.

    Attributes
    ----------
    labels_, ordering_, reachability_, core_distances_, predecessor_, cluster_hierarchy_, clusters_
        As for ``OPTICS``.

    Examples
    --------
    >>> import numpy as np
    >>> from valleys import FastOPTICS
    >>> X = np.random.default_rng(0).normal(size=(300, 20))
    >>> X[100:] += 10
    >>> np.bincount(FastOPTICS(min_samples=10, cluster_method="auto").fit_predict(X))
    array([100, 200])
    """

    _order = fast_optics

    def __init__(
        self,
        *,
        min_samples: int | float = 5,
        n_projections: int | None = None,
        random_state: Any = 0,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        cluster_method: str = "xi",
        cluster_params: dict[str, Any] | None = None,
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: int | float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_samples = min_samples
        self.n_projections = n_projections
        self.random_state = random_state
        self.metric = metric
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.cluster_params = cluster_params
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
