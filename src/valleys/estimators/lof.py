"""The replacement for scikit-learn's LocalOutlierFactor."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from valleys.estimators.base import MetricEstimator
from valleys.extraction.checks import check_number
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.scores.factors import fit_lof, score_new
from valleys.search.choice import choose_search
from valleys.search.kept import KeptSearch
from valleys.search.nearest_rows import nearest_rows
from valleys.space.checks import check_choice, check_count
from valleys.space.space import Space, check_space

_AUTO_OFFSET = -1.5  # The paper's examples call a factor above 1.5 an outlier.


def _only_if(novelty: bool, method: str) -> Callable[..., Any]:
    """Hide a method that would score the fitted rows as if they were new, or the reverse."""

    def check(model: "LocalOutlierFactor") -> bool:
        if bool(model.novelty) != novelty:
            raise AttributeError(
                f"{method} is not available when novelty={model.novelty}. With novelty=False, "
                "fit_predict judges the fitted rows; with novelty=True, predict judges new ones."
            )
        return True

    return available_if(check)


class LocalOutlierFactor(OutlierMixin, MetricEstimator):
    """The local outlier factor, with scikit-learn's interface and the scores of ``outliers.lof``.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many other rows a neighbourhood holds at least. Ties are all included.
    algorithm, leaf_size
        Accepted and without effect: the search is chosen from the data.
    metric : str or callable, default="minkowski"
        As for ``valleys.optics``.
    p : float, default=2
        The power of the Minkowski metric.
    metric_params : dict, optional
    contamination : "auto" or float, default="auto"
        The share of the rows to call outliers, up to 0.5. "auto" takes the factors above 1.5.
    novelty : bool, default=False
        Offer ``predict``, ``decision_function`` and ``score_samples`` for new points, in place of
        ``fit_predict``.
    n_jobs : int, optional
        The most threads to use. All cores by default.
    approximate : bool, default=False
        As for ``valleys.optics``: find the neighbours by an approximate index.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of float
        Near -1 inside a cluster, and lower for an outlier.
    offset_ : float
        The score below which a row is an outlier.
    n_neighbors_ : int
        ``n_neighbors``, or the number of other rows if that is less.
    effective_metric_ : str or callable
    effective_metric_params_ : dict
    recall_ : float or None
        With ``approximate``, the estimated share of the true neighbours that were found.
    n_samples_fit_, n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where the columns had names.

    Examples
    --------
    >>> from valleys import LocalOutlierFactor
    >>> LocalOutlierFactor(n_neighbors=2).fit_predict([[0], [1], [2], [3], [20]])
    array([ 1,  1,  1,  1, -1])
    >>> LocalOutlierFactor(2, novelty=True).fit([[0], [1], [2], [3]]).predict([[1.5], [20]])
    array([ 1, -1])
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: str | float = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
        approximate: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs
        self.approximate = approximate

    def fit(self, X: Any, y: None = None) -> Self:
        """Score the rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            One row for each point, or a square matrix for ``metric="precomputed"``.
        y : ignored

        Returns
        -------
        self
        """
        count, share = check_count("n_neighbors", self.n_neighbors), None
        if self.contamination != "auto":
            share = check_number("contamination, unless 'auto',", self.contamination, 0, 0.5, "(]")
        space = check_space(X, self.metric, self._metric_params(self.p))
        rows = len(space)
        _check_enough(1, rows, None)
        if count > rows:
            warnings.warn(
                f"There are only {rows} rows, so n_neighbors will be set to (n_samples - 1).",
                stacklevel=2,
            )
        count = min(count, rows - 1)
        with Job(self.n_jobs) as job:
            search = choose_search(space, job, self.approximate)
            self._densities, self.recall_ = fit_lof(search, count), search.recall
        self._note_columns(X)
        self._search, self._fit_X = KeptSearch(space), space.points
        self.n_neighbors_, self.n_samples_fit_ = count, rows
        self.effective_metric_ = space.metric.function or space.metric.name
        self.effective_metric_params_ = dict(space.metric.params)
        self.negative_outlier_factor_ = scores = _negate(self._densities.scores, X)
        self.offset_ = _AUTO_OFFSET if share is None else np.percentile(scores, 100 * share)
        return self

    @_only_if(False, "fit_predict")
    def fit_predict(self, X: Any, y: None = None) -> Integers:
        """Fit, and return -1 for each outlier and 1 for each other row."""
        return self.fit(X)._predict()

    @_only_if(True, "predict")
    def predict(self, X: Any = None) -> Integers:
        """Return -1 for each new point that is an outlier, and 1 for the others."""
        return self._predict(X)

    def _predict(self, X: Any = None) -> Integers:
        check_is_fitted(self)
        scores = self.negative_outlier_factor_ if X is None else self.score_samples(X)
        return np.where(scores < self.offset_, -1, 1)

    @_only_if(True, "decision_function")
    def decision_function(self, X: Any) -> Floats:
        """Return ``score_samples`` less ``offset_``, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    @_only_if(True, "score_samples")
    def score_samples(self, X: Any) -> Floats:
        """Return the negative outlier factor of each new point, against the fitted rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            The new points, or for a precomputed metric their distances to all fitted rows.

        Returns
        -------
        ndarray of float
        """
        rows = self._check_columns(X)
        queries = self._search.space.outside(rows)
        with Job(self.n_jobs) as job:
            search = self._search.on(job)
            return _negate(score_new(search, self.n_neighbors_, self._densities, queries), X)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Integers] | Integers:
        """Find the nearest fitted rows. Among equal distances the lower row comes first.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix, optional
            The queries. By default the fitted rows, each of which then leaves itself out.
        n_neighbors : int, optional
            By default the estimator's.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with ``return_distance``.
        rows : ndarray of shape (n_queries, n_neighbors)
        """
        check_is_fitted(self)
        count = check_count("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        if X is not None:
            X = self._check_columns(X)
        queries = None if X is None else self._search.space.outside(X)
        _check_enough(count, self.n_samples_fit_, queries)
        with Job(self.n_jobs) as job:
            search = self._search.on(job)
            distances, rows = nearest_rows(search, count, queries)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Return ``kneighbors`` as a CSR matrix of ones, or with ``mode="distance"`` distances."""
        check_choice("mode", mode, ("connectivity", "distance"))
        distances, rows = self.kneighbors(X, n_neighbors)
        data = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        kind = csr_array if get_config()["sparse_interface"] == "sparray" else csr_matrix
        return kind((data, rows.ravel(), starts), shape=(len(rows), self.n_samples_fit_))


def _check_enough(count: int, rows: int, queries: Space | None) -> None:
    if count + (queries is None) > rows:
        sign, asked = ("<", rows) if queries is None else ("<=", len(queries))
        raise ValueError(
            f"Expected n_neighbors {sign} n_samples_fit, but n_neighbors = {count}, "
            f"n_samples_fit = {rows}, n_samples = {asked}"
        )


def _negate(scores: Floats, X: Any) -> Floats:
    """As in scikit-learn, float32 input gets float32 scores."""
    kind: Any = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    return -np.minimum(scores, np.finfo(kind).max).astype(kind, copy=False)
