"""Great-circle distances: places on Earth, directions in the sky, and angles in radians."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.checks import is_sparse
from valleys.space.metric import Definition, Params, register
from valleys.space.metrics.spacetime import TakesSpeed
from valleys.space.names import earth_axes, sky_axes
from valleys.space.rules import ARC, Squares
from valleys.space.transform import Average, Transform

EARTH_RADIUS = 6_371_008.8  # The mean radius of the WGS 84 ellipsoid, in metres.

_ROUNDING = 1e-6  # Lets through a half turn in radians that was rounded to float32.


@dataclass(frozen=True, eq=False)
class Globe(Transform):
    """Unit vectors, between which the chord rises with the arc."""

    half_turn: float
    is_sky: bool  # The longitude comes first, and centres have it from 0 to a whole turn.

    def coordinates(self, points: Any) -> Floats:
        angles, half_turn = np.array(points.T, dtype=float, order="C"), self.half_turn
        latitude, longitude = angles[::-1] if self.is_sky else angles
        # One place gets one vector, on the date line and at the poles too.
        longitude[longitude >= half_turn] -= 2 * half_turn
        is_pole = np.abs(latitude) == half_turn / 2
        latitude, longitude = latitude * (np.pi / half_turn), longitude * (np.pi / half_turn)
        ring = np.where(is_pole, 0, np.cos(latitude))
        return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], 1)

    @property
    def is_bounded(self) -> bool:
        return True

    def centres(self, average: Average) -> Floats:
        if self.half_turn == np.pi:
            return super().centres(average)  # As scikit-learn has them under haversine.
        x, y, z = average(lambda points, _: self.coordinates(points)).T
        latitude, longitude = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        return np.column_stack(
            [longitude % 360, latitude] if self.is_sky else [latitude, longitude]
        )


@dataclass(frozen=True, eq=False)
class GreatCircle(Definition):
    parameters: tuple[str, ...] = ("speed",)
    reads_names: bool = True
    is_triangular: bool = True
    radius: float = 1.0
    half_turn: float = 180.0
    is_sky: bool = False

    def column_order(self, names: Sequence[str]) -> list[int]:
        places = sky_axes(names) if self.is_sky else earth_axes(names)
        order: list[Any] = list(places[::-1] if self.is_sky else places)
        # One name is enough to tell. The other columns fill the gaps, in their own order.
        others = [column for column in range(len(names)) if column not in order]
        order = [others.pop(0) if at is None and others else at for at in order] + others
        return super().column_order(names) if None in order else order

    def check(self, points: Any, params: Params) -> None:
        """Refuse what cannot be two angles in the metric's unit."""
        if is_sparse(points):
            return
        axes = ("right ascension", "declination") if self.is_sky else ("latitude", "longitude")
        if points.shape[1] != 2:
            is_timed = "speed" in params
            raise ValueError(
                f"The {self.name} metric takes {2 + is_timed} columns, {axes[0]} and {axes[1]}"
                f"{' and then the time' * is_timed}, not {points.shape[1] + is_timed}."
            )
        if self.half_turn == np.pi:
            advice = 'It takes radians, latitude first. For degrees, use metric="earth".'
            limits = [(np.pi + _ROUNDING, advice), (2 * np.pi + _ROUNDING, advice)]
        else:
            limits = [(90, f"Are {axes[0]} and {axes[1]} swapped?"), (360, "It takes degrees.")]
        for column, (limit, advice) in enumerate(limits[::-1] if self.is_sky else limits):
            if (is_beyond := np.abs(points[:, column]) > limit).any():
                row = is_beyond.argmax()
                raise ValueError(
                    f"Row {row} has the {axes[column]} {points[row, column]:g}, beyond the "
                    f"{self.name} metric's limit of {limit:.4g}. {advice}"
                )
        # These can be radians, and scikit-learn measures them as places past the pole.
        if self.half_turn == np.pi and np.abs(points[:, 0]).max() > np.pi / 2 + _ROUNDING:
            warnings.warn(
                "Some latitudes lie beyond a pole. The haversine metric takes radians, latitude "
                "first.",
                stacklevel=2,
            )

    def has_transform(self, params: Params) -> bool:
        return True

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        return Globe(Squares(ARC, self.radius), self.half_turn, self.is_sky)


class Sphere(TakesSpeed, GreatCircle):
    """A great-circle distance, perhaps with time."""


register(
    Sphere("earth", unit="m", radius=EARTH_RADIUS),
    Sphere("haversine", unit="rad", half_turn=np.pi),
    Sphere("sky", unit="deg", radius=180 / np.pi, is_sky=True),
)
