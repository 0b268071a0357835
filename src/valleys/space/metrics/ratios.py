"""The metrics that divide sums over the columns, so that no box bounds them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.simd import (
    Lanes,
    larger,
    load,
    magnitude,
    spread,
    square_root,
    where,
)
from valleys.space.checks import check_squares
from valleys.space.measures import Compiled, Measure, by_scipy
from valleys.space.metric import Definition, Metric, Params, register


class Canberra(NamedTuple):
    blocks: Floats

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        total = spread(0.0)
        for axis in range(rows.shape[1]):
            values, own = load(self.blocks, (block, axis, 0)), rows[row, axis]
            sizes = magnitude(values) + magnitude(own)
            total = where(sizes > 0.0, total + magnitude(values - own) / sizes, total)
        return larger(total, 0.0)


class BrayCurtis(NamedTuple):
    blocks: Floats

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        gaps = sums = spread(0.0)
        for axis in range(rows.shape[1]):
            values, own = load(self.blocks, (block, axis, 0)), rows[row, axis]
            gaps, sums = gaps + magnitude(values - own), sums + magnitude(values + own)
        return larger(gaps / sums, 0.0)  # This turns the NaN of 0 / 0 into 0.


class Gapped(NamedTuple):
    """Euclidean distance over the columns in which neither row is NaN, scaled up to all."""

    blocks: Floats
    is_squared: bool

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        total = shared = spread(0.0)
        for axis in range(rows.shape[1]):
            gaps = load(self.blocks, (block, axis, 0)) - rows[row, axis]
            is_known = gaps * gaps >= 0.0
            total = where(is_known, total + gaps * gaps, total)
            shared = where(is_known, shared + 1.0, shared)
        # Rows with no column in common cannot reach each other.
        total = where(shared > 0.0, total / shared * rows.shape[1], math.inf)
        return total if self.is_squared else square_root(total)


@dataclass(frozen=True, eq=False)
class Ratio(Definition):
    formula: Any = None

    def measure(self, points: Any, metric: Metric) -> Measure:
        if "w" in metric.params:
            return by_scipy(points, self.name, metric.params["w"])
        return Compiled(points, partial(np.ascontiguousarray, dtype=float), self.formula)


class NanEuclidean(Definition):
    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        check_squares(points)
        return Metric(self.name, params)

    def measure(self, points: Any, metric: Metric) -> Measure:
        encode = partial(_with_gaps, missing=metric.params.get("missing_values", np.nan))
        return Compiled(points, encode, Gapped, bool(metric.params.get("squared")))


def _with_gaps(table: Any, missing: float) -> Floats:
    return np.where(table == missing, np.nan, table).astype(float, copy=False)


register(
    Ratio("canberra", (), ("w",), formula=Canberra),
    Ratio("braycurtis", (), ("w",), formula=BrayCurtis),
    NanEuclidean(
        "nan_euclidean", (), ("squared", "missing_values"), takes_nan=True, copies_coincide=False
    ),
)
