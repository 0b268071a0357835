"""Reference systems: in which of them distances are true, and what their unit is.

Coordinates are in the order of files, x or the longitude first, whatever a system declares.
"""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.extras import import_extra
from valleys.tables.wording import Message

WGS84 = "EPSG:4326"
_TOLERATED = 0.01  # The share by which a map may stretch lengths. National grids keep within it.
_SAMPLE_ROWS = 200
_EARTH_AXIS = 6_378_137


class Measured(NamedTuple):
    """Coordinates, in a system in which the metric gives true distances."""

    values: Floats
    metric: str
    crs: str
    metres: float | None
    note: str


def system(crs: str) -> Any:
    """Return pyproj's reference system."""
    pyproj = import_extra("pyproj", "maps", "A reference system")
    try:
        return pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        raise ValueError(
            f"{crs[:60]!r} is no known reference system. "
            + Message("Give {crs}, such as EPSG:32633.")
        ) from None


def transform(values: Floats, source: str, target: str) -> Floats:
    """Move the first two columns to another system. A place that it lacks becomes infinite."""
    if source == target:
        return values
    start, end = system(source).to_2d(), system(target).to_2d()
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transformer = Transformer.from_crs(start, end, always_xy=True)
    except ProjError:
        raise ValueError(f"Nothing leads from {start.name} to {end.name}.") from None
    return np.column_stack([*transformer.transform(values[:, 0], values[:, 1]), values[:, 2:]])


def measure(
    values: Floats, crs: str, metric: str | None, target: str | None, keeps_height: bool
) -> Measured:
    """Choose the metric, and a system that suits it, where the user or an earlier fit has not.

    Degrees, and maps that stretch as Web Mercator does, are measured on the globe. With
    ``keeps_height`` they are put on a map of their own instead, so that z counts.
    """
    own = system(crs)
    sample = _sample(values)
    if own.is_geographic:
        _check_degrees(own, sample)
    is_bent = own.is_geographic or (own.is_projected and _stretch(crs, sample) > _TOLERATED)
    if metric is None and is_bent and keeps_height and values.shape[1] > 2:
        target = _local_map(transform(sample, crs, WGS84))
    elif metric is None and is_bent:
        metric = "earth"
    name = f"The reference system is {own.name}"
    if metric == "earth":
        target = target or (crs if _is_in_degrees(own) else WGS84)
        places = transform(values[:, :2], crs, target)[:, ::-1]
        how = ", which stretches distances, so they are taken on the globe" * (
            own.is_projected and is_bent
        )
        return Measured(places, metric, target, 1.0, f"{name}{how}.")

    target = target or crs
    values, metric, plane = transform(values, crs, target), metric or "euclidean", system(target)
    if plane.is_geographic:
        return Measured(values, metric, target, None, f"{name}. Distances are in its degrees.")
    axis, *_ = plane.axis_info
    metres = axis.unit_conversion_factor
    if values.shape[1] > 2 and (ratio := _height_unit(own) / metres) != 1:
        values = values * [1, 1, ratio]
    note = f"{name}. The unit of distance is the {axis.unit_name}."
    return Measured(values, metric, target, metres, note)


def is_wgs84(crs: str) -> bool:
    return crs == WGS84 or system(crs).to_2d().equals(WGS84, ignore_axis_order=True)


def _is_in_degrees(crs: Any) -> bool:
    return crs.is_geographic and np.isclose(crs.axis_info[0].unit_conversion_factor, np.pi / 180)


def _check_degrees(crs: Any, sample: Floats) -> None:
    if abs(crs.ellipsoid.semi_major_metre / _EARTH_AXIS - 1) > _TOLERATED:
        raise ValueError(f"{crs.name} is not on the Earth. Project the points onto a map first.")
    if len(sample) and np.median(np.abs(sample).max(axis=1)) > 400:
        raise ValueError(
            f"The reference system is {crs.name}, but the coordinates are no degrees. "
            + Message("Give the true one with {crs}, such as EPSG:32633.")
        )


def _height_unit(crs: Any) -> float:
    """Where a system has no heights, they are in the unit of its map, or else in metres."""
    if len(crs.axis_info) > 2 or not crs.is_geographic:
        return float(crs.axis_info[-1].unit_conversion_factor)
    return 1.0


def _sample(values: Floats) -> Floats:
    flat = values[:: 1 + len(values) // (50 * _SAMPLE_ROWS), :2]
    flat = flat[np.isfinite(flat).all(axis=1)]
    return flat[:: 1 + len(flat) // _SAMPLE_ROWS]


def _stretch(crs: str, sample: Floats) -> float:
    """Return the share by which a step on the map differs from its length on the ground."""
    own = system(crs)
    if abs(own.ellipsoid.semi_major_metre / _EARTH_AXIS - 1) > _TOLERATED:
        return 0.0
    step = 100 / own.axis_info[0].unit_conversion_factor
    steps = step * np.array([[0, 0], [1, 0], [0, 1], [0.6, 0.8], [-0.6, 0.8]])
    places = transform((steps[:, None] + sample).reshape(-1, 2), crs, WGS84).reshape(5, -1, 2)
    start, *ends = places[:, np.isfinite(places).all(axis=(0, 2))]
    if not len(start):
        return 0.0
    lengths = np.array([system(WGS84).get_geod().inv(*start.T, *end.T)[2] for end in ends])
    # A few bad geocodes lie where any grid stretches.
    return float(np.quantile(np.abs(lengths / 100 - 1).max(axis=0), 0.9))


def _local_map(places: Floats) -> str:
    longitude, latitude = places[np.argsort(places[:, 1])[len(places) // 2]].round(3)
    return f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +datum=WGS84 +type=crs"
