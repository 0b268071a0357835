"""Distances from one row to all, for the metrics that no rule covers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.checks import is_sparse
from valleys.space.metric import BOOLEAN, Metric

# Takes a table of one row.
Measure = Callable[[Any], Floats]

# Each is a fraction, given the counts of columns that are true in both rows, in the query alone,
# in the other alone and in neither. 0 / 0 counts as 0.
_FRACTIONS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "dice": lambda both, query, other, _: (query + other, 2 * both + query + other),
    "jaccard": lambda both, query, other, _: (query + other, both + query + other),
    "matching": lambda both, query, other, neither: (query + other, both + query + other + neither),
    "rogerstanimoto": lambda both, query, other, neither: (
        2 * (query + other),
        both + neither + 2 * (query + other),
    ),
    "russellrao": lambda both, query, other, neither: (
        query + other + neither,
        both + query + other + neither,
    ),
    "sokalsneath": lambda both, query, other, _: (2 * (query + other), both + 2 * (query + other)),
    "yule": lambda both, query, other, neither: (2 * query * other, both * neither + query * other),
}


def copies_coincide(metric: Metric) -> bool:
    """Whether identical rows are always at distance 0, so that they can share a site."""
    return metric.name not in ("callable", "nan_euclidean", "precomputed", "russellrao")


def measure_against(points: Any, metric: Metric) -> Measure:
    """Prepare the points, and return the function that measures a row against all of them."""
    if metric.function is not None:
        return _by_function(points, metric.function, metric.params)
    if metric.name == "nan_euclidean":
        return _skipping_gaps(points, **metric.params)
    if metric.name in BOOLEAN and not metric.params:
        return _by_bits(points, _FRACTIONS[metric.name])
    if metric.name == "hamming" and not metric.params:
        return _by_mismatches(points)
    return _by_scipy(points, metric)


def _by_function(points: Any, function: Callable[..., float], params: Mapping[str, Any]) -> Measure:
    def rows_of(table: Any) -> list[Any]:
        if is_sparse(table):
            return [table[[row]] for row in range(table.shape[0])]
        # The function gets copies, so it cannot change the user's data.
        return list(table.astype(float))

    others = rows_of(points)

    def measure(row: Any) -> Floats:
        (query,) = rows_of(row)
        distances = np.array([function(query, other, **params) for other in others], dtype=float)
        if not (distances >= 0).all():
            raise ValueError(
                f"The metric function returned {distances[~(distances >= 0)][0]}, "
                "but a distance is 0 or more."
            )
        return distances.reshape(len(others))

    return measure


def _skipping_gaps(points: Any, squared: bool = False, missing_values: float = np.nan) -> Measure:
    def columns_of(table: Any) -> Floats:
        return np.where(table == missing_values, np.nan, table).T.astype(float, order="C")

    columns = columns_of(points)

    def measure(row: Any) -> Floats:
        squares = (columns - columns_of(row)) ** 2
        shared = (~np.isnan(squares)).sum(axis=0)
        means = np.nansum(squares, axis=0) / np.maximum(shared, 1)
        # Rows with no column in common cannot reach each other.
        totals = np.where(shared, means * len(columns), np.inf)
        return totals if squared else np.sqrt(totals)

    return measure


def _by_bits(points: Any, fraction: Callable[..., tuple[Any, Any]]) -> Measure:
    def words_of(table: Any) -> Any:
        octets = np.packbits(table != 0, axis=1)
        words = np.zeros((len(table), -(-octets.shape[1] // 8)), np.uint64)
        words.view(np.uint8)[:, : octets.shape[1]] = octets
        return words.T.copy()

    words, trues = words_of(points), np.count_nonzero(points, axis=1).astype(float)

    def measure(row: Any) -> Floats:
        both = np.bitwise_count(words & words_of(row)).sum(axis=0, dtype=float)
        own, other = np.count_nonzero(row), trues - both
        above, below = fraction(both, own - both, other, row.size - own - other)
        return above / np.maximum(below, 1)

    return measure


def _by_mismatches(points: Any) -> Measure:
    def columns_of(table: Any) -> Any:
        # Categories mostly fit in a byte, and bytes compare eight times as fast.
        small = table.clip(-128, 127).astype(np.int8)
        return np.ascontiguousarray((small if (small == table).all() else table).T)

    columns, counter = columns_of(points), np.min_scalar_type(points.shape[1])

    def measure(row: Any) -> Floats:
        mismatches = (columns != columns_of(row)).view(np.uint8)
        return mismatches.sum(axis=0, dtype=counter) / len(columns)

    return measure


def _by_scipy(points: Any, metric: Metric) -> Measure:
    from scipy.spatial.distance import cdist

    kind = bool if metric.name in BOOLEAN else float
    name: Any = "hamming" if metric.name == "matching" else metric.name
    others = points.astype(kind, copy=False)

    def measure(row: Any) -> Floats:
        distances = cdist(row.astype(kind), others, name, **metric.params)[0]
        # NaN comes from 0 / 0, between two rows of zeros.
        return np.where(distances > 0, distances, 0)

    return measure
