"""Groups on a sphere, each drawn on a map of its own and then brought back to degrees."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from valleys.explain.outlines.grid import Groups
from valleys.explain.outlines.seams import mend, unwrap, wrap, wrap_one
from valleys.runtime.arrays import Flags, Floats, Integers

_WIDE = np.radians(25)  # An outline around a group of this radius cannot reach both poles.
_LONG_STEP = 0.5  # In degrees of longitude. Longer edges are bent on the way back.
_BLOCK = 2**13  # Vertices whose frames stay in the processor's cache.


class Maps(NamedTuple):
    """Lambert's equal-area map around each centre, on a sphere of radius 1.

    A wide group has plain longitude and latitude instead, which hold the whole globe.
    """

    frames: Floats  # By group, the unit vectors that point east, north and up at its centre.
    is_wide: Flags

    def to_degrees(self, flat: Floats, groups: Integers) -> Floats:
        squares = np.minimum(flat[:, 0] ** 2 + flat[:, 1] ** 2, 4)
        local = np.column_stack([flat * np.sqrt(1 - squares / 4)[:, None], 1 - squares / 2])
        x, y, z = np.einsum("pi,pij->jp", local, self.frames[groups])
        angles = np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return np.degrees(np.where(self.is_wide[groups, None], flat, angles))


def flatten(places: Groups) -> tuple[Groups, Maps]:
    """Take longitudes and latitudes in radians."""
    vectors = _vectors(places.x, places.y)
    x, y, z = places.each(np.add, vectors).T
    longitudes, latitudes = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
    east, up = _vectors(longitudes + np.pi / 2, 0 * latitudes), _vectors(longitudes, latitudes)
    frames = np.stack([east, np.cross(up, east), up], axis=1)
    x, y, height = (
        np.einsum("pi,pi->p", vectors, places.spread(frames[:, axis])) for axis in range(3)
    )
    is_wide = places.each(np.minimum, height) < np.cos(_WIDE)
    stretch = np.sqrt(2 / (1 + np.maximum(height, 0)))
    x, y = x * stretch, y * stretch
    if (rows := places.spread(is_wide)).any():
        wide = places.take(np.flatnonzero(is_wide))
        x[rows], y[rows] = unwrap(wide, wide.x, 2 * np.pi), wide.y
    return places._replace(x=x, y=y), Maps(frames, is_wide)


def restore(flat: Any, maps: Maps, cells: Floats, west: float) -> tuple[Any, Floats]:
    """Return the polygons in degrees, from ``west`` to a turn east of it, and their areas."""
    areas, (vertices, groups) = shapely.area(flat), shapely.get_coordinates(flat, return_index=True)
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(groups), _BLOCK))
    degrees = np.vstack([maps.to_degrees(vertices[block], groups[block]) for block in blocks])
    polygons = shapely.set_coordinates(flat.copy(), degrees)
    is_long = (np.abs(np.diff(degrees[:, 0])) > _LONG_STEP) & (np.diff(groups) == 0)
    for group in np.unique(groups[1:][is_long & ~maps.is_wide[groups[1:]]]).tolist():
        polygons[group] = _ring_by_ring(flat[group], maps, group, cells[group], west)
    polygons = wrap(polygons, 0, west, 360)
    for group in np.flatnonzero(maps.is_wide):
        polygons[group] = mend(polygons[group] & shapely.box(west, -90, west + 360, 90))
        areas[group] = shapely.transform(shapely.segmentize(polygons[group], 1), _cylinder).area
    return polygons, areas


def _ring_by_ring(flat: Any, maps: Maps, group: int, cell: float, west: float) -> Any:
    """Bring back a polygon that may cross the date line or lie around a pole."""
    pole = np.copysign(90, maps.frames[group, 2, 2])

    def inside(ring: Any) -> Any:
        vertices = shapely.get_coordinates(shapely.segmentize(ring, cell / 8))
        degrees = maps.to_degrees(vertices, np.full(len(vertices), group))
        degrees[:, 0] = np.unwrap(degrees[:, 0], period=360)
        if abs(turn := 360 * round((degrees[-1, 0] - degrees[0, 0]) / 360)):
            # It goes around the pole. A few turns of it cover the map wherever it starts.
            line = np.vstack([degrees[:-1] + np.array([at * turn, 0]) for at in range(-3, 3)])
            cap = shapely.Polygon([*line, (line[-1, 0], pole), (line[0, 0], pole)])
            return mend(mend(cap) & shapely.box(west, -90, west + 360, 90))
        return wrap_one(shapely.Polygon(degrees), 0, west, 360)

    parts = [
        inside(part.exterior) - shapely.union_all([shapely.Polygon(), *map(inside, part.interiors)])
        for part in flat.geoms
    ]
    return mend(shapely.union_all(parts))


def _vectors(longitudes: Floats, latitudes: Floats) -> Floats:
    ring = np.cos(latitudes)
    return np.stack([ring * np.cos(longitudes), ring * np.sin(longitudes), np.sin(latitudes)], 1)


def _cylinder(degrees: Floats) -> Floats:
    """Lambert's cylindrical map, on which areas are true."""
    longitudes, latitudes = np.radians(degrees).T
    return np.column_stack([longitudes, np.sin(latitudes)])
