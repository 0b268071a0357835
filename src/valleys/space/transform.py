"""Coordinates in which a metric becomes a rule, so that the tree and the tiles can search it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import larger, magnitude
from valleys.space.algebra import multiply
from valleys.space.rules import Rule, Squares

# Takes a function from some rows and their labels to a table, and gives its mean in each cluster.
Average = Callable[[Callable[[Any, Integers], Any]], Floats]


@dataclass(frozen=True, eq=False)
class Transform:
    """A rule, and the way from rows to the coordinates to which it applies."""

    rule: Rule

    def coordinates(self, points: Any) -> Floats:
        """The float64 coordinates of dense rows. Each row's must depend on that row alone."""
        return np.asarray(points, dtype=float)

    @property
    def is_bounded(self) -> bool:
        """Whether no rows, however far away, make a distance overflow."""
        return False

    @property
    def is_euclidean(self) -> bool:
        """Whether near rows are those that are near in ``flattened``, at least roughly."""
        return type(self.rule) is Squares

    def flattened(self, points: Any) -> Floats:
        """Coordinates for the methods that know only straight lines, such as projections."""
        return self.coordinates(points)

    def centres(self, average: Average) -> Floats:
        """The centre of each cluster, as a row."""
        return average(lambda points, _: points)


@dataclass(frozen=True, eq=False)
class Linear(Transform):
    """The coordinates are ``(row - origin) * stretch``, or ``@ stretch`` for a matrix."""

    origin: Floats | None = None
    stretch: Floats | None = None

    def coordinates(self, points: Any) -> Floats:
        values = np.asarray(points, dtype=float)
        if self.origin is not None:
            values = values - self.origin
        return values if self.stretch is None else stretched(values, self.stretch)


class Frames(NamedTuple):
    """Under an angular metric, a row's coordinates are ``(row - shift) / norm``, and one more.

    That last one is 1 for a *blank* row, which has no direction, and else 0. It puts blank rows
    at distance 1 from all others.
    """

    shift: Floats
    norm: Floats
    blank: Floats


@dataclass(frozen=True, eq=False)
class Angular(Linear):
    """Each row becomes a unit vector, after its own mean is taken off if ``is_centred``."""

    is_centred: bool = False

    def coordinates(self, points: Any) -> Floats:
        values = super().coordinates(points)
        shift, norm, blank = (part[:, None] for part in self.frames(values))
        return np.hstack([(values - shift) / norm, blank])

    @property
    def is_bounded(self) -> bool:
        return True

    def frames(self, points: Any) -> Frames:
        """What turns stretched dense rows into coordinates, without a copy."""
        frames = Frames(*np.zeros((3, len(points))))
        _fill_frames(read_only(points), self.is_centred, frames)
        return frames


def stretched(values: Floats, stretch: Floats) -> Floats:
    return values * stretch if stretch.ndim == 1 else multiply(values, stretch)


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
