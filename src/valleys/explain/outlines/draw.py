"""From clusters to their outlines: the plane to draw in, and the way back to the data's own."""

from typing import Any

import numpy as np

from valleys.explain.outlines.value import Outlines
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.extras import import_extra
from valleys.space.checks import is_sparse
from valleys.space.metrics.sphere import EARTH_RADIUS, GreatCircle
from valleys.space.space import Space
from valleys.tables.crs import WGS84, transform
from valleys.tables.selection import Selection

# As a share of the coordinates. Finer grids would drown in their rounding.
_FINEST_CELL, _FINEST_ANGLE = 1e-11, 1e-9
_CELLS_A_GAP, _DOT_METRES = 16, 3  # The largest cell of a dot, which is three cells across.
_SAME_METRES = 0.02  # On a map, finer cells only tell apart the roundings of one address.


def check_drawable(width: int, is_timed: bool, metric: str) -> None:
    """Refuse points that have no plane, and say how to install what draws."""
    import_extra("shapely", "maps", "Drawing outlines")
    if metric == "precomputed" or width - is_timed not in (2, 3):
        raise ValueError(
            "Outlines need places, or two coordinates, or three, which are seen from above."
        )


def outlines(space: Space, labels: Integers, selection: Selection | None) -> Outlines:
    """Draw around the points of each label, which count from 0 without gaps."""
    points, metric = space.points, space.metric
    check_drawable(points.shape[1], "speed" in metric.params, metric.name)
    import shapely

    from valleys.explain.outlines import globe, grid, seams

    count = np.bincount(labels + 1, space.weights)[1:]
    sizes = np.bincount(labels + 1)[1:]
    rows = np.argsort(labels.astype(np.min_scalar_type(-len(sizes) - 1)), kind="stable")
    rows = rows[len(rows) - sizes.sum() :]
    plane = np.asarray(points[:, :2].toarray() if is_sparse(points) else points[:, :2], float)
    groups = grid.Groups(plane[rows, 0], plane[rows, 1], np.cumsum(sizes) - sizes, sizes)
    sphere = metric.definition if isinstance(metric.definition, GreatCircle) else None
    metres = selection.metres if selection else None
    crs = (selection and selection.crs) or (WGS84 if sphere and not sphere.is_sky else None)
    target = (selection and selection.source_crs) or crs
    unit = sphere.unit if sphere else "m" if metres else ""
    if not len(sizes):
        return Outlines(np.empty(0, object), count, np.empty(0), unit, target, np.arange(0))

    if sphere:
        x, y = np.array(groups[:2] if sphere.is_sky else groups[1::-1]) * (np.pi / sphere.half_turn)
        groups, maps = globe.flatten(groups._replace(x=x, y=y))
        centres, metres = maps.frames[:, 2], None if sphere.is_sky else EARTH_RADIUS
        cells = _for_copies(grid.choose_cells(groups), centres, _FINEST_ANGLE, metres)
        west = 0 if sphere.is_sky else -180
        polygons, area = globe.restore(grid.trace(groups, cells), maps, cells, west)
        area *= sphere.radius**2
    else:
        periods = metric.params.get("box", [np.inf] * 2)[:2]
        round_axes = [axis for axis in range(2) if periods[axis] < np.inf]
        for axis in round_axes:
            values = (groups.x, groups.y)[axis]
            values[:] = seams.unwrap(groups, values, periods[axis])
        finest = _FINEST_CELL * groups.each(np.maximum, np.abs(groups.x) + np.abs(groups.y))
        spots, is_map = (
            plane[rows[groups.starts]],
            points.shape[1] - ("speed" in metric.params) == 2,
        )
        cells = _for_copies(grid.choose_cells(groups), spots, finest, metres if is_map else None)
        polygons = grid.trace(groups, cells)
        for axis in round_axes:
            low, high = plane[:, axis].min(), plane[:, axis].max()
            start = 0 if low >= 0 and high <= periods[axis] else low
            polygons = seams.wrap(polygons, axis, start, periods[axis])
        if selection and selection.scaling.name != "none":
            polygons = shapely.transform(polygons, lambda each: _unscaled(each, selection))
        area = shapely.area(polygons) * (metres or 1) ** 2

    if crs and target and crs != target:
        polygons = shapely.transform(polygons, lambda each: transform(each, crs, target))
        for label in np.flatnonzero(~shapely.is_valid(polygons)):  # Where a seam has closed.
            polygons[label] = seams.mend(polygons[label])
    polygons = shapely.orient_polygons(polygons)
    return Outlines(polygons, count, area, unit, target, np.arange(len(count)))


def _for_copies(cells: Floats, spots: Floats, finest: Any, metres: float | None) -> Floats:
    """A cluster at one place has no scale, so it gets a dot that is small beside the others.

    ``spots`` has a point of each cluster. ``metres`` is the unit of a map.
    """
    from scipy.spatial import KDTree

    is_lone = (cells < finest) | (cells == 0) | (cells * (metres or np.nan) < _SAME_METRES)
    if not is_lone.any():
        return cells
    distinct = np.unique(spots, axis=0)
    gaps = KDTree(distinct).query(spots, [2])[0][:, 0]
    usual = np.median(gaps) / _CELLS_A_GAP if is_lone.all() else np.median(cells[~is_lone])
    usual = (
        _DOT_METRES / metres if metres else usual if usual < np.inf else 1e3 * np.max(finest) or 1
    )
    dots = np.maximum(np.minimum(usual, gaps / _CELLS_A_GAP), finest)
    return np.where(is_lone, np.maximum(dots, cells), cells)


def _unscaled(plane: Floats, selection: Selection) -> Floats:
    padded = np.pad(plane, [(0, 0), (0, selection.width - 2)])
    return selection.scaling.undo(padded)[:, :2]
