"""All of ``cluster`` as an estimator."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from valleys.estimators import bertopic
from valleys.estimators.base import OrderingClusterer
from valleys.pipeline.fit import cluster, spell_out_settings
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Integers


class AutoCluster(bertopic.SoftClusterer, OrderingClusterer):
    """Find clusters with no parameter to choose, as ``valleys.cluster`` does.

    Parameters
    ----------
    n_clusters, min_cluster_size, min_samples, layout, fill_noise, approximate, n_jobs
    columns, scale, metric, metric_params, sample_weight, missing, time, within, by, known
    algorithm, max_eps, n_neighbors, method, parameters, eps, share, xi, spans
        As for ``valleys.cluster``.

    Attributes
    ----------
    labels_ : ndarray of int
        Each row's cluster, or -1 for noise.
    probabilities_ : ndarray of float
        How firmly each row belongs to it.
    clusters_ : Clusters
        The whole result, with its layers and descriptions.
    ordering_, reachability_, core_distances_, predecessor_
        As for ``OPTICS``.

    Examples
    --------
    >>> import numpy as np
    >>> from valleys import AutoCluster
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[100:] += 10
    >>> AutoCluster().fit(X).predict([[0, 0], [10, 10], [100, 100]])
    array([ 0,  1, -1])
    """

    def __init__(
        self, n_clusters: int | None = None, *, n_jobs: int | None = None, **settings: Any
    ) -> None:
        self.n_jobs, settings["n_clusters"] = n_jobs, n_clusters
        for each in fields(Settings):
            setattr(self, each.name, settings.pop(each.name, each.default))
        if settings:
            raise TypeError(f"AutoCluster has no parameter {next(iter(settings))!r}.")

    spell_out_settings(__init__)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, previous: Any = None) -> Self:
        """Cluster the rows.

        Parameters
        ----------
        X : array, data frame or sparse matrix
        y : ignored
        sample_weight : array-like, optional
            A row of weight w counts as w copies.
        previous : Clusters or AutoCluster, optional
            An earlier result, whose numbers and names are kept.

        Returns
        -------
        self
        """
        weighed = {} if sample_weight is None else {"sample_weight": sample_weight}
        self._keep(X, cluster(X, previous=previous, **self.get_params(deep=False) | weighed))
        self.probabilities_ = self.clusters_.strength
        bertopic.register()
        return self

    def predict(self, X: Any, by: Any = None) -> Integers:
        """Label new rows without refitting, as ``Clusters.predict`` does.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            With all the columns of the fit.
        by : array-like, optional
            The rows' groups, after a fit that was given a group for each row.

        Returns
        -------
        ndarray of int
            One of the fitted labels for each row, or -1 for noise.
        """
        X, names = self._check_columns(X), getattr(self, "feature_names_in_", None)
        if names is not None and isinstance(X, np.ndarray | list):  # The fit may have chosen some.
            X = dict(zip(names, np.asarray(X).T, strict=True))
        return self.clusters_.predict(X, n_jobs=self.n_jobs, **{} if by is None else {"by": by})

    def _note_columns(self, X: Any) -> None:
        if not isinstance(X, Mapping):  # scikit-learn knows no dict of columns.
            super()._note_columns(X)

    def _check_columns(self, X: Any) -> Any:
        if not isinstance(X, Mapping):
            return super()._check_columns(X)
        check_is_fitted(self)
        return X

    def _reads_names(self) -> bool:
        return False

    def __sklearn_tags__(self) -> Tags:
        tags, is_matrix = super().__sklearn_tags__(), vars(self)["metric"] == "precomputed"
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_matrix
        return tags
