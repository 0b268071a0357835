"""The index itself: how sparse each cluster is within, against how far it is from the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.explain.validity.pairs import AllPairs
from valleys.explain.validity.separation import separations
from valleys.explain.validity.trees import Trees
from valleys.extraction.checks import check_number
from valleys.extraction.table import Table
from valleys.ordering.mutual import check_symmetric
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.space import Space, check_space

# Core distances keep so many bits, so that rounding in their sums does not decide between ties.
_CORE_BITS = 32


@dataclass(frozen=True, eq=False, repr=False)
class Validity:
    """DBCV, as a whole and by cluster. ``float()`` of it is the ``score``.

    Attributes
    ----------
    score : float
        From -1 to 1: the mean of ``clusters`` over all rows, with 0 for noise.
    labels : ndarray
        The clusters' labels in rising order, which is that of the other arrays.
    clusters : ndarray of float
        Above 0 where a cluster's separation exceeds its sparseness.
    sparseness, separation : ndarray of float
        The longest inner edge of the cluster's spanning tree, and the shortest edge from its inner
        rows to another cluster's, by mutual reachability. NaN for a cluster of one row.
    """

    score: float
    labels: NDArray[Any]
    clusters: Floats
    sparseness: Floats
    separation: Floats

    def __float__(self) -> float:
        return self.score

    def __repr__(self) -> str:
        return repr(self.table())

    def table(self) -> Table:
        """Return the arrays as columns, to print or to make a data frame of."""
        lengths = {"sparseness": self.sparseness, "separation": self.separation}
        table = Table(label=self.labels, validity=self.clusters, **lengths)
        table.note = f"DBCV {self.score:.4g}"
        return table


class TooFewClusters(ValueError):
    def __init__(self, message: str = "", count: int = 0) -> None:
        super().__init__(message)
        self.count = count


def validity(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    dimension: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Validity:
    """Score any clustering by whether its clusters are denser within than between: DBCV.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix
        One row for each point, or a dense square matrix for ``metric="precomputed"``.
    labels : array-like
        Each row's cluster, with a negative number for noise. There must be at least two clusters.
        One with a single row counts as noise.
    metric, metric_params, n_jobs, progress
        As for ``optics``.
    sample_weight : array-like, optional
        A row of weight w counts as w copies in the core distances and in the mean.
    dimension : int, optional
        The power to which distances are raised. By default the number of columns. A precomputed
        matrix needs it.

    Returns
    -------
    Validity
        The ``score`` from -1 to 1, and that of each of the ``clusters``.

    Examples
    --------
    >>> import valleys
    >>> valleys.validity([[0], [1], [2], [3], [10], [11], [12], [13]], [0, 0, 0, 0, 1, 1, 1, 1])
    label  validity  sparseness  separation
        0    0.8667         1.2           9
        1    0.8667         1.2           9
    DBCV 0.8667
    """
    space = check_rows(X, metric, metric_params, sample_weight)
    return measure(space, labels, dimension, Job(n_jobs, progress))


def check_rows(X: Any, metric: Any, params: Any, sample_weight: Any = None) -> Space:
    is_matrix = isinstance(metric, str) and metric == "precomputed"
    space = check_space(check_symmetric(X) if is_matrix else X, metric, params, sample_weight)
    if is_matrix and space.is_sparse:
        raise ValueError("validity needs all distances within a cluster, so a dense matrix.")
    return space


def measure(
    space: Space, labels: Any, dimension: Any, job: Job, has_cores: bool = True
) -> Validity:
    """Do the work of ``validity`` on checked points. This ends the job."""
    if dimension is None and space.is_precomputed:
        raise ValueError("With precomputed distances, give the dimension of the rows behind them.")
    dimension = space.points.shape[1] if dimension is None else dimension
    if check_number("dimension", dimension, 1, 2**31) % 1:
        raise ValueError(f"dimension must be a whole number, not {dimension!r}.")
    weights = np.ones(len(space)) if space.weights is None else space.weights
    names, codes = _check_labels(labels, weights)
    rows = np.flatnonzero(codes >= 0)
    codes, count = codes[rows], len(names)
    sizes = np.bincount(codes, weights[rows], count)
    if (found := np.count_nonzero(sizes)) < 2:
        message = (
            f"validity needs at least 2 clusters of several rows, and the labels have {found}."
        )
        raise TooFewClusters(message, int(found))
    with job:
        kind = Trees if Trees.suit(space, dimension) else AllPairs
        graph = kind(space, rows, codes, job)
        cores = np.zeros(len(rows))
        if has_cores:
            # The paper takes the mean over the other rows of the cluster.
            others = sizes[codes] - np.minimum(weights[rows], 1)
            cores = graph.distance_sums(weights[rows], int(dimension)) * others ** (1 / dimension)
            fractions, exponents = np.frexp(cores)
            cores = np.ldexp(np.rint(fractions * 2.0**_CORE_BITS), exponents - _CORE_BITS)
        inner, sparseness = _inner_rows(*graph.spanning_edges(cores), codes, count)
        separation = separations(space.among(rows[inner]), codes[inner], cores[inner], count, job)
    scores = np.where(sizes > 0, contrast(separation, sparseness), 0)
    sparseness[sizes == 0] = separation[sizes == 0] = np.nan
    return Validity(float(sizes @ scores / weights.sum()), names, scores, sparseness, separation)


def contrast(separation: Floats, sparseness: Floats) -> Floats:
    """Their difference as a share of the greater, and 0 where they are equal."""
    with np.errstate(invalid="ignore"):
        ratio = np.minimum(separation, sparseness) / np.maximum(separation, sparseness)
    return np.where(separation > sparseness, 1, -1) * (1 - np.fmin(ratio, 1)) + 0


def _check_labels(labels: Any, weights: Floats) -> tuple[NDArray[Any], Integers]:
    """Return the clusters' labels, and each row's place among them; -1 if it counts as noise."""
    labels = np.asarray(labels)
    if labels.shape != weights.shape:
        raise ValueError(f"X has {len(weights):,} rows, but labels has the shape {labels.shape}.")
    is_clustered = np.ones(len(labels), bool)
    if labels.dtype.kind in "OSUT":
        is_clustered = ~np.isin(labels := labels.astype(str), ["-1", "nan", "None", "<NA>"])
    elif labels.dtype.kind in "biuf" and not (labels[np.isfinite(labels)] % 1).any():
        is_clustered = (labels >= 0) & np.isfinite(labels)
    else:
        raise ValueError("labels must be whole numbers or text.")
    names, codes = np.unique(labels[is_clustered]), np.full(len(labels), -1)
    counted = is_clustered & (weights > 0)
    codes[counted] = names.searchsorted(labels[counted])
    codes[(np.bincount(codes + 1)[codes + 1] == 1) & (weights < 2)] = -1
    return names, codes


def _inner_rows(
    ends: Integers, costs: Floats, codes: Integers, count: int
) -> tuple[Integers, Floats]:
    """Return the rows that are no leaves of their trees, and each cluster's sparseness.

    As in the authors' program, a tree with no inner edge takes its longest edge of all, and one
    with no inner row takes its first row.
    """
    is_inner, owners = np.bincount(ends.ravel(), minlength=len(codes)) > 1, codes[ends[:, 0]]
    is_inner_edge = is_inner[ends[:, 0]] & is_inner[ends[:, 1]]
    counted = is_inner_edge | (np.bincount(owners[is_inner_edge], minlength=count) == 0)[owners]
    sparseness = np.zeros(count)
    np.maximum.at(sparseness, owners[counted], costs[counted])
    lacking = np.flatnonzero((np.bincount(codes[is_inner], minlength=count) == 0)[codes])
    is_inner[lacking[np.unique(codes[lacking], return_index=True)[1]]] = True
    return np.flatnonzero(is_inner), sparseness
