"""The parameters by which OPTICS, DeLiClu and FastOPTICS read clusters off their ordering."""

from inspect import signature
from typing import Any

import numpy as np

from valleys.estimators.base import OrderingClusterer
from valleys.extraction.checks import check_number
from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.sizes import total_size
from valleys.extraction.spans import from_spans
from valleys.extraction.threshold import cut
from valleys.extraction.xi import classic_xi
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.methods import METHODS
from valleys.space.checks import check_choice, check_mapping, check_radius, check_share


class ExtractingClusterer(OrderingClusterer):
    """A clusterer with a ``cluster_method``."""

    cluster_method: str
    cluster_params: dict[str, Any] | None
    eps: float | None
    xi: float
    predecessor_correction: bool
    min_cluster_size: int | float | None

    def _check_extraction(self, max_eps: float = np.inf) -> None:
        """Refuse what can be refused before the ordering is computed."""
        check_choice("cluster_method", self.cluster_method, sorted([*METHODS, "dbscan"]))
        check_number("xi", self.xi, 0, 1)
        eps = 0 if self.eps is None else check_radius("eps", self.eps)
        if self.cluster_method == "dbscan" and eps > check_radius("max_eps", max_eps):
            raise ValueError(f"Specify an epsilon smaller than {max_eps}. Got {self.eps}.")
        given = check_mapping("cluster_params", self.cluster_params)
        if unknown := sorted(set(given) - set(self._method_parameters())):
            raise ValueError(
                f"With cluster_method={self.cluster_method!r}, cluster_params cannot hold "
                f"{unknown[0]!r}. It takes: {', '.join(self._method_parameters()) or 'nothing'}."
            )
        if self.cluster_method == "ranges" and not self.cluster_params:
            raise ValueError("cluster_method='ranges' needs cluster_params with 'spans'.")

    def _method_parameters(self) -> list[str]:
        if self.cluster_method in ("xi", "dbscan"):
            return []
        return list(signature(METHODS[self.cluster_method].function).parameters)[1:]

    def _extract(self, X: Any, ordering: Ordering) -> None:
        self.__dict__.pop("cluster_hierarchy_", None)
        if self.cluster_method == "xi":
            clusters = self._by_xi(ordering)
        elif self.cluster_method == "dbscan":
            clusters = self._by_cut(ordering)
        else:
            shared = {"eps": self.eps, "min_cluster_size": self._min_cluster_size(ordering)}
            parameters = {name: shared[name] for name in shared.keys() & self._method_parameters()}
            parameters.update(self.cluster_params or {})
            clusters = METHODS[self.cluster_method].function(ordering, **parameters)
        self._keep(X, Clusters.of(clusters))

    def _min_cluster_size(self, ordering: Ordering) -> int | None:
        if self.min_cluster_size is None:
            return None
        return check_share("min_cluster_size", self.min_cluster_size, total_size(ordering))

    def _by_xi(self, ordering: Ordering) -> Clustering:
        parameters: dict[str, Any] = {
            "xi": self.xi,
            "min_cluster_size": max(2, self._min_cluster_size(ordering) or ordering.min_samples),
            "predecessor_correction": self.predecessor_correction,
        }
        _, self.cluster_hierarchy_ = classic_xi(
            ordering.reachability,
            ordering.predecessor,
            ordering.order,
            min_samples=ordering.min_samples,
            weights=ordering.weights,
            **parameters,
        )
        return from_spans(ordering, self.cluster_hierarchy_ + np.array([0, 1]), "xi", parameters)

    def _by_cut(self, ordering: Ordering) -> Clustering:
        """scikit-learn's cut, which unlike ``threshold`` loses some border points."""
        eps = ordering.max_eps if self.eps is None else self.eps
        labels = cut(ordering.reachability, ordering.core_distances, ordering.order, eps)[0]
        return from_labels(ordering, labels, "threshold", {"eps": eps})
