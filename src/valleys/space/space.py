"""The Space value: checked points with their metric and weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.space import checks
from valleys.space.chunked import check_chunks, map_chunks
from valleys.space.metric import DEFINITIONS, Metric, given_metric
from valleys.space.transform import Transform

# Weights are summed as whole multiples of 2^-30, so that no sum depends on the order of its terms.
UNIT_BITS = 30
UNIT = 1 << UNIT_BITS
MAX_WEIGHT = 8e9  # Just under what 63 bits hold.


@dataclass(frozen=True, eq=False)
class Space:
    """Rows that passed the checks. For a precomputed metric, ``points`` is the matrix."""

    points: Any
    metric: Metric
    weights: Floats | None = None
    columns: tuple[str, ...] | None = None
    inherited: Transform | None = None  # For a part of a space, which must measure as the whole.

    def __len__(self) -> int:
        return self.points.shape[0]

    @property
    def is_sparse(self) -> bool:
        return checks.is_sparse(self.points)

    @property
    def is_chunked(self) -> bool:
        return checks.is_chunked(self.points)

    @property
    def is_precomputed(self) -> bool:
        return self.metric.name == "precomputed"

    @property
    def has_gaps(self) -> bool:
        return self.metric.definition.takes_nan and bool(np.isnan(self.points).any())

    @property
    def units(self) -> Integers:
        """Each row's weight, rounded up to whole units."""
        if self.weights is None:
            return np.full(len(self), UNIT, dtype=np.int64)
        return as_units(self.weights)

    @cached_property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else int(self.units.sum()) / UNIT

    def rows_for(self, count: int) -> int:
        """How many rows hold this weight, if all weigh the same; and no more than the weight."""
        return min(math.ceil(count / max(self.total_weight / len(self), 1)), len(self))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return column_bounds(self.points)

    @cached_property
    def transform(self) -> Transform | None:
        """The metric as a rule on coordinates, if it can be put that way."""
        definition, params = self.metric.definition, self.metric.params
        if self.inherited or not definition.has_transform(params):
            return self.inherited
        return definition.make_transform(params, *self.bounds)

    @property
    def known_transform(self) -> Transform:
        """The transform, for a caller that knows that there is one."""
        assert self.transform is not None
        return self.transform

    def part(self, points: Any, weights: Floats | None = None) -> "Space":
        """Some of the points, which are measured exactly as they are here."""
        return Space(points, self.metric, weights, self.columns, self.transform)

    def require_transform(self, purpose: str) -> Transform:
        """Return the transform of dense rows, or say that ``purpose`` cannot do without one."""
        if self.transform is None or self.is_sparse or self.is_chunked:
            what = "sparse or Dask input" if self.transform else f"metric={self.metric.name!r}"
            raise ValueError(
                f"{purpose} needs the coordinates of dense rows in memory, which {what} does not "
                "give. Use optics, which takes any input."
            )
        return self.transform

    def take(self, rows: Any) -> "Space":
        """Some of the rows, as queries. Their coordinates come from the whole's transform."""
        points = self.points[rows].compute() if self.is_chunked else self.points[rows]
        return Space(points, self.metric, columns=self.columns)

    def among(self, rows: Any) -> "Space":
        """Like ``take``, but to be measured against each other: a matrix keeps their columns."""
        own = self.take(rows)
        return replace(own, points=own.points[:, rows].copy()) if self.is_precomputed else own

    def as_target(self) -> "Space":
        """What must be kept to measure new rows against these."""
        return replace(self, points=no_distances(len(self))) if self.is_precomputed else self

    def outside(self, data: Any) -> "Space":
        """Check new rows, to be measured against these."""
        data = self.metric.arrange(data)
        names, columns = checks.column_names(data), self.points.shape[1]
        if self.is_precomputed:
            points = checks.check_distances(data, columns)
        else:
            check = partial(_check_for_metric, metric=self.metric)
            stays_away = self.is_chunked and checks.is_chunked(data)
            points = check_chunks(data, check) if stays_away else check(data)
            if names and self.columns and names != self.columns:
                raise ValueError(f"X has the columns {names}, but the fit had {self.columns}.")
        if points.shape[1] != columns:
            raise ValueError(f"X has {points.shape[1]} columns, but the fit had {columns}.")
        queries = Space(points, self.metric, columns=self.columns)
        if self.transform and not self.transform.is_bounded:
            # Choosing a transform for both sets at once refuses distances that overflow.
            (low, high), (own_low, own_high) = queries.bounds, self.bounds
            if (low < own_low).any() or (high > own_high).any():
                both = np.minimum(low, own_low), np.maximum(high, own_high)
                self.metric.definition.make_transform(self.metric.params, *both)
        if self.is_precomputed or queries.is_sparse == self.is_sparse:
            return queries
        return replace(
            queries, points=type(self.points)(points) if self.is_sparse else points.toarray()
        )

    def check_min_samples(self, min_samples: Any) -> int:
        """Return a count that the rows can supply. As in scikit-learn, a share of them will do."""
        what = "number of samples" if self.weights is None else "total weight"
        return checks.check_share("min_samples", min_samples, self.total_weight, what)


def check_space(
    data: Any,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
) -> Space:
    """Check a user's points, metric and weights. Raises ValueError, naming the cause."""
    given = given_metric(metric, metric_params).for_columns(data)
    data = given.arrange(data)
    points = _check_rows(data, given)
    columns = None if given.name == "precomputed" else checks.column_names(data)
    weights = checks.check_weights(sample_weight, points.shape[0])
    if weights is not None and weights.clip(max=2 * MAX_WEIGHT).sum() > MAX_WEIGHT:
        raise ValueError(
            f"The sum of sample_weight overflows its limit of {MAX_WEIGHT:g}. "
            "Divide the weights and min_samples by a constant."
        )
    settled = given if given.function else given.definition.settle(given.params, points, metric)
    return Space(points, settled, weights, columns)


def _check_rows(data: Any, metric: Metric) -> Any:
    if checks.is_chunked(data):
        if not metric.definition.has_transform(metric.params):
            raise ValueError(
                f"The {metric.name} metric cannot run on Dask. Pass X.compute(), or use a metric "
                "with a fast search, such as euclidean, cosine or earth."
            )
        return check_chunks(data, partial(_check_for_metric, metric=metric))
    if metric.name == "precomputed":
        return checks.check_distances(data)
    points = _check_for_metric(data, metric)
    if checks.is_sparse(points) and not metric.definition.takes_sparse:
        names = [name for name, known in DEFINITIONS.items() if known.takes_sparse]
        raise ValueError(
            f"The {metric.name} metric needs a dense X. For a sparse one, use a function or one "
            f"of: {', '.join(sorted(set(names) - {'callable'}))}."
        )
    return points


def as_units(weights: Floats) -> Integers:
    """Round weights up to whole units."""
    return np.ceil(weights * UNIT).astype(np.int64)


def no_distances(rows: int) -> Any:
    """A stand-in for a precomputed matrix. New rows bring their own distances."""
    from scipy.sparse import csr_array

    return csr_array((rows, rows))


def column_bounds(points: Any) -> tuple[Floats, Floats]:
    """The lowest and highest value in each column."""
    if checks.is_sparse(points):
        low, high = points.min(axis=0).toarray(), points.max(axis=0).toarray()
        return low.ravel().astype(float), high.ravel().astype(float)
    if checks.is_chunked(points):
        return column_bounds(np.concatenate(map_chunks(column_bounds, points)))
    # NumPy is ten times slower on short rows. Many of them are first laid end to end, and the few
    # that are left are turned over.
    columns = points.shape[1]
    for group in 8192 // columns, 512 // columns:
        if group > 1 and len(points) > 8 * group:
            wide = points[: len(points) - len(points) % group].reshape(-1, group * columns)
            extremes = np.append(wide.min(axis=0), wide.max(axis=0)).reshape(-1, columns)
            points = np.concatenate([extremes, points[-group:]])
    points = np.asfortranarray(points) if columns <= 30 else points
    return points.min(axis=0).astype(float), points.max(axis=0).astype(float)


def _check_for_metric(data: Any, metric: Metric) -> Any:
    points = checks.check_points(data, allow_nan=metric.definition.takes_nan)
    metric.definition.check(points, metric.params)
    return points
