"""Coordinates in which a metric becomes a rule, so that the tree and the tiles can search it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, read_only
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import larger, magnitude
from valleys.space.metric import Metric
from valleys.space.rules import ARC, FLAT, POWER, ROOT, Largest, Magnitudes, Powers, Rule, Squares

EARTH_RADIUS = 6_371_008.8  # The mean radius of the WGS 84 ellipsoid, in metres.

_WIDEST = np.finfo(float).max / 4  # Of reduced distances, with room for slack.

ANGULAR = {"cosine", "correlation"}
SPHERICAL = {"haversine": 1.0, "earth": EARTH_RADIUS}
POWERS = {
    "euclidean": 2.0,
    "sqeuclidean": 2.0,
    "seuclidean": 2.0,
    "mahalanobis": 2.0,
    "manhattan": 1.0,
    "chebyshev": math.inf,
    "minkowski": None,
}


class Frames(NamedTuple):
    """Under an angular metric, a row's coordinates are ``(row - shift) / norm``, and one more.

    That last one is 1 for a *blank* row, which has no direction, and else 0. It puts blank rows
    at distance 1 from all others.
    """

    shift: Floats
    norm: Floats
    blank: Floats


@dataclass(frozen=True, eq=False)
class Embedding:
    """A rule, and the way from rows to the coordinates to which it applies.

    A linear metric has the coordinates ``(row - origin) * stretch``, or ``@ stretch`` for a
    matrix. With neither, and a metric that is not angular or spherical, they are the rows.
    """

    metric: Metric
    rule: Rule
    origin: Floats | None = None
    stretch: Floats | None = None

    def coordinates(self, points: Any) -> Floats:
        """The float64 coordinates of dense rows. Each row's depend on that row alone."""
        if self.metric.name in SPHERICAL:
            return _unit_vectors(points, self.metric.name)
        values = np.asarray(points, dtype=float)
        if self.origin is not None:
            values = values - self.origin
        if self.stretch is not None:
            values = _stretched(values, self.stretch)
        if self.metric.name in ANGULAR:
            shift, norm, blank = (part[:, None] for part in self.frames(values))
            values = np.hstack([(values - shift) / norm, blank])
        return values

    def frames(self, points: Any) -> Frames:
        """What turns dense rows into the coordinates of an angular metric, without a copy."""
        frames = Frames(*np.zeros((3, len(points))))
        _fill_frames(read_only(points), self.metric.name == "correlation", frames)
        return frames


def has_embedding(metric: Metric) -> bool:
    if metric.name == "correlation" and "w" in metric.params:
        return False
    return metric.name in {*ANGULAR, *SPHERICAL, *POWERS}


def embed(metric: Metric, low: Floats, high: Floats) -> Embedding:
    """Choose the embedding for points whose columns lie within these bounds."""
    name, weights = metric.name, metric.params.get("w")
    if name in SPHERICAL:
        return Embedding(metric, Squares(ARC, SPHERICAL[name]))
    if name in ANGULAR:
        stretch = None if weights is None else np.sqrt(weights)
        return Embedding(metric, Squares(FLAT, 0.5), stretch=stretch)
    power = POWERS[name] or metric.params["p"]
    stretch = _linear_map(metric, power)
    # Stretching rounds, so an offset would cost digits. The lowest corner is made of the data's
    # own values, whatever the order of the rows.
    origin = None if stretch is None else low
    with np.errstate(over="ignore", invalid="ignore"):
        spans = high - low
        spans = spans if stretch is None else _stretched(spans[None], np.abs(stretch))[0]
        widest = (spans**power).sum() if power < math.inf else spans.max()
    if not widest < _WIDEST:
        raise ValueError(
            f"The values are too large: {name} distances overflow, since column "
            f"{np.argmax(high / 2 - low / 2)} spans so much. Divide the data by a constant."
        )
    scale = 1.0
    if stretch is None and 1 < power < math.inf and name != "sqeuclidean" and widest < 2.0**-700:
        # The powers would underflow. A power of two changes the unit and no digit.
        scale = 2.0 ** max(math.frexp(spans.max())[1], -1000)
        origin, stretch = np.where(spans == 0, low, 0), np.full(len(spans), 1 / scale)
    return Embedding(metric, _rule(name, power, scale), origin, stretch)


def _rule(name: str, power: float, scale: float) -> Rule:
    if power == 2:
        return Squares(FLAT if name == "sqeuclidean" else ROOT, scale)
    if power == 1:
        return Magnitudes(FLAT)
    return Largest(FLAT) if power == math.inf else Powers(POWER, scale, power)


def _linear_map(metric: Metric, power: float) -> Floats | None:
    params = metric.params
    if metric.name == "seuclidean":
        # A constant column adds nothing to any distance.
        return 1 / np.sqrt(np.where(params["V"] > 0, params["V"], np.inf))
    if metric.name == "mahalanobis":
        # Factorising the correlations keeps columns in very different units accurate.
        units = np.sqrt(np.where(np.diag(params["VI"]) > 0, np.diag(params["VI"]), 1))
        values, vectors = np.linalg.eigh(
            (params["VI"] + params["VI"].T) / 2 / np.outer(units, units)
        )
        if values[0] < -1e-8 * abs(values[-1]):
            raise ValueError("The matrix VI of the mahalanobis metric is not positive definite.")
        return units[:, None] * vectors * np.sqrt(values.clip(0))
    if "w" in params:
        return np.where(params["w"] > 0, params["w"] ** (1 / power), 0)
    return None


def _stretched(values: Floats, stretch: Floats) -> Floats:
    if stretch.ndim == 1:
        return values * stretch
    # BLAS rounds by the shape of the block, so equal rows would come out unequal.
    return np.einsum("ri,ij->rj", values, stretch)


def _unit_vectors(points: Any, name: str) -> Floats:
    latitude, longitude = np.array(points.T, dtype=float, order="C")
    half_turn = 180.0 if name == "earth" else np.pi
    # One place gets one vector, on the date line and at the poles too.
    longitude[longitude >= half_turn] -= 2 * half_turn
    is_pole = np.abs(latitude) == half_turn / 2
    latitude, longitude = latitude * (np.pi / half_turn), longitude * (np.pi / half_turn)
    ring = np.where(is_pole, 0, np.cos(latitude))
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


@kernel
def _fill_frames(points: Any, centred: bool, frames: Frames) -> None:
    rows, columns = points.shape
    for row in range(rows):
        shift = 0.0
        if centred:
            # Summing differences makes the mean of a constant row exact.
            first = np.float64(points[row, 0])
            for axis in range(columns):
                shift += points[row, axis] - first
            shift = first + shift / columns
        extent = 0.0
        for axis in range(columns):
            extent = larger(extent, magnitude(points[row, axis] - shift))
        # A power of two keeps the squares in range and changes no digit.
        zoom = 2.0**600 if extent < 2.0**-400 else 2.0**-600 if extent > 2.0**400 else 1.0
        total = 0.0
        for axis in range(columns):
            value = (points[row, axis] - shift) * zoom
            total += value * value
        frames.shift[row], frames.blank[row] = shift, extent == 0
        frames.norm[row] = math.sqrt(total) / zoom if extent else 1.0
