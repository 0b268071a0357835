"""What the estimators share. All checks of the data are the engine's, so errors read the same."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Integers
from valleys.space.checks import check_choice, check_count, check_mapping, column_names, is_chunked
from valleys.space.columns import Named
from valleys.space.metric import DEFINITIONS, main_name

ALGORITHMS = ("auto", "ball_tree", "brute", "kd_tree")


class Estimator(BaseEstimator):
    """An estimator that remembers the columns of its input."""

    n_jobs: int | None

    def _note_columns(self, X: Any) -> None:
        """Set ``n_features_in_`` and ``feature_names_in_``, without reading the data."""
        if self._is_plain(X):
            self.n_features_in_ = X.shape[1]
            return
        validate_data(self, X, skip_check_array=True)
        if is_chunked(X) and (names := column_names(X)):  # scikit-learn knows no Dask frames.
            self.feature_names_in_ = np.array(names, dtype=object)

    def _check_columns(self, X: Any) -> Any:
        """Return new rows. They are refused before a fit, or with other columns than it had."""
        if self._is_plain(X) and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        check_is_fitted(self)
        fitted, names = tuple(getattr(self, "feature_names_in_", ())), column_names(X)
        is_by_name = bool(fitted) and self._reads_names()
        if is_by_name and names and sorted(names) == sorted(fitted):
            return X
        # The engine has the better message for input that is no table.
        is_table = getattr(X, "ndim", 2) == 2
        validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=is_table)
        # Columns without names are in the order of the fit, as for any estimator.
        return Named(X, fitted) if is_by_name and isinstance(X, np.ndarray | list) else X

    def _reads_names(self) -> bool:
        """Whether the metric tells its columns by their names, in whichever order they come."""
        return DEFINITIONS[main_name(getattr(self, "metric", "euclidean"))].reads_names

    def _is_plain(self, X: Any) -> bool:
        """Whether no names are in play. scikit-learn's search for them outlasts a small query."""
        return type(X) is np.ndarray and X.ndim == 2 and not hasattr(self, "feature_names_in_")


class MetricEstimator(Estimator):
    """An estimator with scikit-learn's parameters for the metric and the neighbour search."""

    metric: Any
    metric_params: dict[str, Any] | None
    algorithm: str
    leaf_size: int

    def _metric_params(self, p: float | None = None) -> dict[str, Any]:
        """Check the parameters of the search, and return those of the metric with ``p``."""
        # These two only steer scikit-learn's search. Ours is chosen from the data.
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_count("leaf_size", self.leaf_size)
        params = check_mapping("metric_params", self.metric_params)
        if p is not None and "p" in params:
            warnings.warn(
                "Parameter p is found in metric_params. The corresponding parameter from __init__ "
                "is ignored.",
                SyntaxWarning,
                stacklevel=3,
            )
        return {"p": p, **params} if main_name(self.metric) == "minkowski" else params

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in ("nan_euclidean", "gower")
        return tags


class OrderingClusterer(ClusterMixin, Estimator):
    """A clusterer with the attributes of OPTICS. Its ``fit`` ends by calling ``_keep``."""

    def _keep(self, X: Any, clusters: Clusters) -> None:
        self._note_columns(X)
        self.clusters_, self.labels_ = clusters, clusters.labels
        self.ordering_ = clusters.ordering.order
        self.reachability_ = clusters.ordering.reachability
        self.core_distances_ = clusters.ordering.core_distances
        self.predecessor_ = clusters.ordering.predecessor

    def predict(self, X: Any) -> Integers:
        """Label new points without refitting, as ``Clusters.predict`` does.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            The new points, or for a precomputed metric their distances to all fitted rows.

        Returns
        -------
        ndarray of int
            One of the fitted labels for each point, or -1 for noise.
        """
        X = self._check_columns(X)
        return self.clusters_.predict(X, n_jobs=self.n_jobs)
