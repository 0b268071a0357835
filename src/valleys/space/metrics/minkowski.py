"""Minkowski's metrics, and those that are Euclidean after a linear map."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space import algebra
from valleys.space.checks import check_squares, is_chunked
from valleys.space.metric import Definition, Metric, Params, check_array, register
from valleys.space.metrics.periodic import TakesBox
from valleys.space.metrics.spacetime import TakesSpeed
from valleys.space.rules import FLAT, POWER, ROOT, WIDEST, Largest, Magnitudes, Powers, Squares
from valleys.space.transform import Linear, Transform, stretched


@dataclass(frozen=True, eq=False)
class Norm(Definition):
    """The sum of the gaps to a power, and then its root."""

    power: float = 2.0
    is_rooted: bool = True

    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        metric = super().settle(params, points, alias)
        if "p" not in self.parameters:
            return metric
        params = dict(metric.params)
        power = params.pop("p", 2)
        if not isinstance(power, Real) or not float(power) > 0:
            raise ValueError(f"The minkowski metric needs a p above 0, not {power!r}.")
        if alias == "wminkowski" and "w" in params:
            params["w"] = params["w"] ** power
        name = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(float(power))
        return Metric(name, params) if name else Metric(self.name, {**params, "p": float(power)})

    def has_transform(self, params: Params) -> bool:
        return True

    def linear_map(self, params: Params, power: float) -> Floats | None:
        return np.where(params["w"] > 0, params["w"] ** (1 / power), 0) if "w" in params else None

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        power = params.get("p", self.power)
        stretch = self.linear_map(params, power)
        # Stretching rounds, so an offset would cost digits. The lowest corner is made of the
        # data's own values, whatever the order of the rows.
        origin = None if stretch is None else low
        with np.errstate(over="ignore", invalid="ignore"):
            spans = high - low
            spans = spans if stretch is None else stretched(spans[None], np.abs(stretch))[0]
            widest = (spans**power).sum() if power < math.inf else spans.max()
        if not widest < WIDEST:
            raise ValueError(
                f"The values are too large: {self.name} distances overflow, since column "
                f"{np.argmax(high / 2 - low / 2)} spans so much. Divide the data by a constant."
            )
        scale = 1.0
        if stretch is None and 1 < power < math.inf and self.is_rooted and widest < 2.0**-700:
            # The powers would underflow. A power of two changes the unit and no digit.
            scale = 2.0 ** max(math.frexp(spans.max())[1], -1000)
            origin, stretch = np.where(spans == 0, low, 0), np.full(len(spans), 1 / scale)
        if power == 2:
            return Linear(Squares(ROOT if self.is_rooted else FLAT, scale), origin, stretch)
        if power in (1, math.inf):
            return Linear((Magnitudes if power == 1 else Largest)(FLAT), origin, stretch)
        return Linear(Powers(POWER, scale, power), origin, stretch)


class Minkowski(TakesSpeed, TakesBox, Norm):
    """A norm, in a box that may be periodic, and perhaps with time."""


class Standardised(Norm):
    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        if "V" in params:
            return Metric(self.name, {"V": check_array("V", params["V"], (points.shape[1],))})
        variances = _from_corner(points, self.name).var(axis=0, ddof=min(1, len(points) - 1))
        return Metric(self.name, {"V": variances})

    def linear_map(self, params: Params, power: float) -> Floats:
        # A constant column adds nothing to any distance.
        return 1 / np.sqrt(np.where(params["V"] > 0, params["V"], np.inf))


class Mahalanobis(Norm):
    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        given = {key: check_array(key, params[key], (points.shape[1],) * 2) for key in params}
        if "VI" in given:
            return Metric(self.name, given)
        spread = given["V"] if given else algebra.covariance(_from_corner(points, self.name))
        return Metric(self.name, {"VI": _require_definite("V", algebra.invert(spread))})

    def linear_map(self, params: Params, power: float) -> Floats:
        return _require_definite("VI", algebra.factorise(params["VI"]))


def _require_definite(key: str, result: Floats | None) -> Floats:
    if result is None:
        raise ValueError(f"The matrix {key} of the mahalanobis metric is not positive definite.")
    return result


def _from_corner(points: Any, name: str) -> Floats:
    """The points from which to estimate variances, without their offset."""
    # Sums over chunks would round otherwise than on one machine.
    if is_chunked(points):
        raise ValueError(f'On Dask, the {name} metric needs metric_params={{"V": ...}}.')
    check_squares(points)
    return np.subtract(points, points.min(axis=0), dtype=float)


_EUCLIDEAN = Minkowski(
    "euclidean", ("l2",), ("w", "box", "speed"), takes_sparse=True, is_triangular=True
)
register(
    _EUCLIDEAN,
    replace(_EUCLIDEAN, name="manhattan", aliases=("cityblock", "l1"), power=1.0),
    replace(_EUCLIDEAN, name="chebyshev", aliases=("infinity",), power=math.inf),
    Minkowski("sqeuclidean", (), ("w", "box"), takes_sparse=True, is_rooted=False),
    Minkowski("minkowski", ("p", "wminkowski"), ("p", "w", "box", "speed"), takes_sparse=True),
    Standardised("seuclidean", (), ("V",), is_triangular=True),
    Mahalanobis("mahalanobis", (), ("V", "VI"), is_triangular=True),
)
