"""Space and time: the larger of the distance in space, and a speed times the gap in time.

A cut at a height ``eps`` is then ST-DBSCAN (Birant and Kut 2007) with the radii ``eps`` and
``eps / speed``. Time is the last column.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import inline
from valleys.runtime.simd import Lanes, larger, magnitude, smaller, square_root, where
from valleys.space.checks import is_sparse
from valleys.space.columns import date_columns, pick_columns
from valleys.space.metric import Definition, Metric, Params
from valleys.space.rules import ARC, FLAT, ROOT, WIDEST, Rule, fold, fold_greatest, fold_least
from valleys.space.transform import Average, Transform

# With s for a chord squared, its angle squared is the sum over n of 2 s^n / (n^2 C(2n, n)). Up to
# _SHORT, which is 2,500 km on Earth, ten terms give all digits. Three halvings bring all there.
_SERIES = tuple(2 / (n * n * math.comb(2 * n, n)) for n in range(1, 11))
_SHORT, _HALVINGS = 0.153, 3


class Timed(Rule):
    """Its terms are the rule of space, the axis of time, and the speed along that axis."""

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        space, time_axis, speed = self.terms
        if axis < time_axis:
            return fold(space, total, gap, axis)
        if space.curve == ARC:
            total = _squared_angle(total) * (space.scale * space.scale)
        return _with_time(space, total, speed * gap)

    def fold_least(self, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
        space, time_axis, speed = self.terms
        if axis < time_axis:
            return fold_least(space, total, near, far, axis)
        if space.curve == ARC:
            total = total * (space.scale * space.scale)  # The chord is short of the arc.
        return _with_time(space, total, speed * near)

    def fold_greatest(self, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
        if axis < self.terms[1]:
            return fold_greatest(self.terms[0], total, near, far, axis)
        return fold(self, total, far, axis)


@inline
def _with_time(space: Rule, total: Lanes, length: Lanes) -> Lanes:
    """The root of a square is exact, so a length in time loses nothing on its way."""
    return larger(total, length * length if space.curve != FLAT else magnitude(length))


@inline
def _squared_angle(chord: Lanes) -> Lanes:
    """From a squared chord of the unit sphere. There is no arcsine in lanes.

    Every step rises with the chord, after rounding too, so bounds on chords stay bounds.
    """
    angle, is_long = _sum_series(smaller(chord, _SHORT)), chord > _SHORT
    if is_long:
        chord = smaller(chord, 4.0)
        for _ in range(_HALVINGS):
            chord = chord / (2.0 + square_root(4.0 - chord))
        angle = where(is_long, larger(_sum_series(chord) * 4.0**_HALVINGS, angle), angle)
    return angle


@inline
def _sum_series(chord: Lanes) -> Lanes:
    total = chord * _SERIES[-1]
    for term in range(len(_SERIES) - 2, -1, -1):
        total = (total + _SERIES[term]) * chord
    return total


@dataclass(frozen=True, eq=False)
class Timeline(Transform):
    """The coordinates of space, and then the time.

    That is stretched to about the unit of space, so that the tree cuts the right sides, and by a
    power of two, which changes no digit.
    """

    space: Transform
    stretch: float

    def coordinates(self, points: Any) -> Floats:
        return self._with_time(self.space.coordinates(points[:, :-1]), points)

    @property
    def is_euclidean(self) -> bool:
        return self.space.is_euclidean

    def flattened(self, points: Any) -> Floats:
        return self._with_time(self.space.flattened(points[:, :-1]), points)

    def centres(self, average: Average) -> Floats:
        places = self.space.centres(
            lambda table_of: average(lambda points, labels: table_of(points[:, :-1], labels))
        )
        return np.hstack([places, average(lambda points, _: points[:, -1:])])

    def _with_time(self, places: Floats, points: Any) -> Floats:
        return np.hstack([places, np.multiply(points[:, -1:], self.stretch, dtype=float)])


class TakesSpeed(Definition):
    """Gives the parameter ``speed`` to a metric, which then sees all columns but the last."""

    def arrange(self, data: Any, params: Params) -> Any:
        if "speed" in params and any(is_date := date_columns(data)):
            if sum(is_date) > 1:
                raise ValueError("With a speed, X may have only one column of dates: the time.")
            data = pick_columns(data, np.argsort(is_date, kind="stable").tolist())
        return super().arrange(data, params)

    def check(self, points: Any, params: Params) -> None:
        if "speed" in params:
            if is_sparse(points) or points.shape[1] < 2:
                raise ValueError("With a speed, X must be dense, with space and then the time.")
            points = points[:, :-1]
        super().check(points, params)

    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        if "speed" not in params:
            return super().settle(params, points, alias)
        speed = params["speed"]
        if not isinstance(speed, Real) or not 0 < float(speed) < math.inf:
            raise ValueError(f"The metric's speed must be a number above 0, not {speed!r}.")
        metric = super().settle({**params, "speed": float(speed)}, points[:, :-1], alias)
        if "p" in metric.params:
            raise ValueError("With a speed, the minkowski metric's p must be 1, 2 or inf.")
        return metric

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        if "speed" not in params:
            return super().make_transform(params, low, high)
        space = super().make_transform(params, low[:-1], high[:-1])
        rule, speed = space.rule, params["speed"] / space.rule.scale
        with np.errstate(over="ignore"):
            latest = np.maximum(-low[-1], high[-1]) * speed * max(rule.scale, 1)
        if not (latest < math.sqrt(WIDEST) / 2 and 2.0**-1000 < speed < 2.0**1000):
            raise ValueError("The speed, or the times at that speed, are too large or too small.")
        stretch = 2.0 ** round(math.log2(speed))
        time_axis = space.coordinates(low[None, :-1]).shape[1]
        if rule.curve == ARC:
            timed = Timed(ROOT, terms=(rule, time_axis, params["speed"] / stretch))
        else:
            timed = Timed(*rule[:3], terms=(rule, time_axis, speed / stretch))
        return Timeline(timed, space, stretch)


def speed_for(distance: float, duration: float) -> float:
    """``distance / duration``, rounded so that a gap of that duration is within the distance."""
    speed = distance / duration
    return speed if speed * duration <= distance else math.nextafter(speed, 0)
