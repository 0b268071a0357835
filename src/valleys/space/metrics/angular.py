"""Cosine and correlation: half the squared distance between unit vectors."""

from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.measures import Measure
from valleys.space.metric import Definition, Metric, Params, register
from valleys.space.rules import FLAT, Squares
from valleys.space.transform import Angular, Transform


class Cosine(Definition):
    def has_transform(self, params: Params) -> bool:
        return True

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        return Angular(Squares(FLAT, 0.5), stretch=np.sqrt(params["w"]) if "w" in params else None)


class Correlation(Definition):
    def has_transform(self, params: Params) -> bool:
        return "w" not in params

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        return Angular(Squares(FLAT, 0.5), is_centred=True)

    def measure(self, points: Any, metric: Metric) -> Measure:
        return _by_correlation(points, metric.params["w"] / metric.params["w"].sum())


def _by_correlation(points: Any, shares: Floats) -> Measure:
    """The weighted correlation, for which SciPy would call Python on every pair."""

    def centre(table: Any) -> Floats:
        table = table.astype(float)
        return table - np.vecdot(table, shares)[:, None]

    others = centre(points)
    weighted = others * shares
    squares = np.vecdot(others, weighted)

    def measure(table: Any) -> Floats:
        rows = centre(table)[:, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            cosines = np.vecdot(rows, weighted) / np.sqrt(np.vecdot(rows, rows * shares) * squares)
        return np.fmax(1 - cosines, 0).clip(max=2)

    return measure


register(Cosine("cosine", (), ("w",), takes_sparse=True), Correlation("correlation", (), ("w",)))
