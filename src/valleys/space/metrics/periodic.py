"""A periodic box: along some axes, what leaves on one side comes back on the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.runtime.arrays import Flags, Floats
from valleys.runtime.simd import Lanes, magnitude, smaller
from valleys.space.checks import is_sparse
from valleys.space.metric import Definition, Metric, Params
from valleys.space.rules import Rule, fold
from valleys.space.transform import Average, Linear, Transform


class Periodic(Rule):
    """Takes each gap the shorter way round. Its terms are a rule and the periods, inf for none.

    No two coordinates may be more than a period apart.
    """

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        rule, periods = self.terms
        size = magnitude(gap)
        return fold(rule, total, smaller(size, periods[axis] - size), axis)

    def fold_least(self, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
        rule, periods = self.terms
        return fold(rule, total, smaller(near, periods[axis] - far), axis)

    def fold_greatest(self, total: Lanes, near: Lanes, far: Lanes, axis: int) -> Lanes:
        rule, periods = self.terms
        return fold(rule, total, smaller(far, periods[axis] - near), axis)


@dataclass(frozen=True, eq=False)
class Torus(Transform):
    """Brings the periodic columns into one period each, which runs from a start to a stop."""

    inner: Linear
    axes: Flags
    periods: Floats  # Like the next two, by periodic axis.
    starts: Floats
    stops: Floats

    def coordinates(self, points: Any) -> Floats:
        return self.inner.coordinates(self._wrap(points))

    @property
    def is_euclidean(self) -> bool:
        return self.inner.is_euclidean

    def flattened(self, points: Any) -> Floats:
        """Each periodic axis becomes a circle of that circumference."""
        coordinates, periods = self.coordinates(points), self.rule.terms[1]
        is_round = (periods > 0) & (periods < np.inf)
        radii = periods[is_round] / (2 * np.pi)
        angles = coordinates[:, is_round] / radii
        return np.hstack(
            [coordinates[:, ~is_round], radii * np.cos(angles), radii * np.sin(angles)]
        )

    def centres(self, average: Average) -> Floats:
        """The mean of the rows, each taken at its image nearest to the circular mean."""
        periods, turn = self.periods, 2 * np.pi / self.periods
        sines = average(lambda points, _: np.sin(points[:, self.axes] * turn))
        cosines = average(lambda points, _: np.cos(points[:, self.axes] * turn))
        guesses = np.arctan2(sines, cosines) / turn

        def nearest_images(points: Any, labels: Any) -> Floats:
            images = points.astype(float)
            turns = np.round((images[:, self.axes] - guesses[labels]) / periods)
            images[:, self.axes] -= turns * periods
            return images

        return self._wrap(average(nearest_images))

    def _wrap(self, points: Any) -> Floats:
        """Move the values that lie outside their period. The others keep their bits."""
        values = np.asarray(points, dtype=float)
        sides = zip(np.flatnonzero(self.axes), self.periods, self.starts, self.stops, strict=True)
        for axis, period, start, stop in sides:
            is_outside = (values[:, axis] < start) | (values[:, axis] > stop)
            if is_outside.any():
                values = values.copy()
                inside = start + (values[is_outside, axis] - start) % period
                values[is_outside, axis] = np.minimum(inside, stop)
        return values


class TakesBox(Definition):
    """Gives the parameter ``box`` to a metric whose transform stretches each column by itself."""

    def check(self, points: Any, params: Params) -> None:
        if "box" in params and is_sparse(points):
            raise ValueError("A periodic box needs a dense X. Pass X.toarray().")
        super().check(points, params)

    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        if "box" in params:
            params = {**params, "box": _check_box(params["box"], points.shape[1])}
        return super().settle(params, points, alias)

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        if "box" not in params or not (axes := params["box"] < np.inf).any():
            return super().make_transform(params, low, high)
        periods, low, high = params["box"][axes], low.copy(), high.copy()
        starts, stops = _choose_periods(periods, low[axes], high[axes])
        low[axes], high[axes] = starts, stops
        inner = super().make_transform(params, low, high)
        assert isinstance(inner, Linear)
        lengths = params["box"].copy()
        lengths[axes] *= 1 if inner.stretch is None else inner.stretch[axes]
        rule = Periodic(*inner.rule[:3], terms=(inner.rule, lengths))
        return Torus(rule, inner, axes, periods, starts, stops)


def _choose_periods(periods: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Where each period starts and stops: around the data if it fits, since moving it rounds."""
    starts = np.zeros(len(periods))
    for start in low, -periods / 2, 0:  # The last that fits wins.
        starts = np.where((start <= low) & (high - start <= periods), start, starts)
    stops = starts + periods
    stops = np.where(stops - starts > periods, np.nextafter(stops, -np.inf), stops)
    return starts, np.where(high - starts <= periods, np.maximum(stops, high), stops)


def _check_box(box: Any, columns: int) -> Floats:
    try:
        sides = [box] * columns if np.ndim(box) == 0 else list(box)
        periods = np.array([np.inf if side is None else side for side in sides], dtype=float)
    except (TypeError, ValueError):
        periods = np.empty(0)
    if periods.shape != (columns,) or not (periods > 0).all():
        raise ValueError(
            f"The metric's box must be one length above 0, or {columns} of them, one for each "
            f"axis of space, with None where that is not periodic. Got {box!r}."
        )
    return periods
