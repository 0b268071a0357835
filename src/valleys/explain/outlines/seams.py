"""Axes that come back on themselves: a group is drawn in one piece, and then cut at the seam."""

from typing import Any

import numpy as np
import shapely

from valleys.explain.outlines.grid import Groups
from valleys.runtime.arrays import Floats


def unwrap(groups: Groups, values: Floats, period: float) -> Floats:
    """Move each value to its image that is nearest to the circular mean of its group."""
    angles = values * (2 * np.pi / period)
    sines, cosines = (groups.each(np.add, wave(angles)) for wave in (np.sin, np.cos))
    means = groups.spread(np.arctan2(sines, cosines) * period / (2 * np.pi))
    return values - period * np.round((values - means) / period)


def wrap(polygons: Any, axis: int, start: float, period: float) -> Any:
    """Cut off what lies beyond a period, and bring it in from the other side."""
    polygons, bounds = polygons.copy(), shapely.bounds(polygons)
    for at in np.flatnonzero((bounds[:, axis] < start) | (bounds[:, axis + 2] > start + period)):
        polygons[at] = wrap_one(polygons[at], axis, start, period)
    return polygons


def wrap_one(polygon: Any, axis: int, start: float, period: float) -> Any:
    window = np.array(polygon.bounds) + np.array([-1, -1, 1, 1]) * period
    first, last = (np.array(polygon.bounds)[[axis, axis + 2]] - start) // period
    window[[axis, axis + 2]] = start, start + period
    shifts = np.outer(np.arange(first, last + 1), np.eye(2)[axis] * period)
    images = [mend(shapely.transform(polygon, shift.__rsub__)) for shift in shifts]
    return mend(shapely.intersection(shapely.union_all(images), shapely.box(*window)))


def mend(shape: Any) -> Any:
    """Return a valid multipolygon, without the lines and points that a cut leaves."""
    shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if part.area > 0])
