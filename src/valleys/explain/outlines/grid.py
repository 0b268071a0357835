"""Polygons around groups of points in a plane, by closing the gaps between them on a grid.

Each group gets the finest grid on which it holds together, so its shape sets the scale, whatever
the metric was. The grids of many groups lie below one another in one image, and are worked on
at once. Contours of an image never cross, so the polygons are valid.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import shapely
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy import ndimage

from valleys.runtime.arrays import Flags, Floats, Integers

# In cells. Gaps of about 8 close, and the cell of each point keeps all its eight neighbours.
_DISC, _MARGIN = 6, 1.5
# Among many points, chance leaves wider gaps. The small disc loses a fifth of a uniform square.
_MANY_POINTS, _LARGE_DISC = 500, 9
_LEVEL = 7.5  # Smoothed, those nine cells have at least 9 of 16, and a line one cell wide has 8.
_PINHOLE = 200  # Holes of fewer cells are chance.
_STEP = np.sqrt(2)
_IMAGE_CELLS = 2**20
_ALL_CELLS, _CELLS_A_POINT = 2**23, (8, 64)
# A group stays in a few parts if joining them would multiply its area.
_FEW_PARTS, _CELLS_A_PART, _WASTE = 5, 8, 4


class Groups(NamedTuple):
    """Points sorted by their group, none of which is empty."""

    x: Floats
    y: Floats
    starts: Integers
    sizes: Integers

    def each(self, reduction: np.ufunc, values: NDArray[Any]) -> Any:
        return reduction.reduceat(values, self.starts)

    def spread(self, values: NDArray[Any]) -> Any:
        return np.repeat(values, self.sizes, axis=0)

    def take(self, chosen: Integers) -> "Groups":
        sizes = self.sizes[chosen]
        starts = np.cumsum(sizes) - sizes
        rows = np.arange(sizes.sum()) + np.repeat(self.starts[chosen] - starts, sizes)
        return Groups(self.x[rows], self.y[rows], starts, sizes)

    def boxes(self) -> tuple[Floats, Floats]:
        """The lower corner and the sides of the box around each group."""
        low, high = (
            np.column_stack([self.each(end, self.x), self.each(end, self.y)])
            for end in (np.minimum, np.maximum)
        )
        return low, high - low


class Image(NamedTuple):
    """The grids of some groups. Each starts at a row, and its first cell lies at a corner."""

    groups: Integers
    tops: Integers
    corners: Floats
    occupied: Flags
    field: NDArray[np.uint8]

    def totals(self, cells: Flags) -> Integers:
        return np.add.reduceat(np.count_nonzero(cells, axis=1), self.tops)


def choose_cells(groups: Groups) -> Floats:
    """Return the side of a cell for each group, or 0 if all its points are at one place."""
    sides = groups.boxes()[1]
    most = np.clip(_ALL_CELLS / len(groups.x), *_CELLS_A_POINT) * groups.sizes
    most = np.minimum(most, _IMAGE_CELLS)
    along = sides.max(axis=1) / np.minimum(most / 4, 4096)
    cells = np.maximum(np.sqrt(sides.prod(axis=1) / most), along)
    # For the finest grid on which a group is in a few parts, and for the last one tried.
    parted_cells, parted_areas, areas = cells.copy(), np.full(len(cells), np.inf), 0 * cells
    is_apart = cells > 0
    while is_apart.any():
        for image in _images(groups, np.flatnonzero(is_apart), cells, _DISC):
            at, inside = image.groups, image.field > _LEVEL
            # Parts are numbered from the top down.
            highest = np.maximum.reduceat(ndimage.label(inside)[0].max(axis=1), image.tops)
            parts = np.diff(highest, prepend=0)
            areas[at], is_apart[at] = image.totals(inside) * cells[at] ** 2, parts > 1
            is_few = parts <= np.minimum(_FEW_PARTS, image.totals(image.occupied) / _CELLS_A_PART)
            first = at[is_few & (parted_areas[at] == np.inf)]
            parted_cells[first], parted_areas[first] = cells[first], areas[first]
        cells[is_apart] *= _STEP
    return np.where(areas > _WASTE * parted_areas, parted_cells, cells)


def trace(groups: Groups, cells: Floats) -> Any:
    """Return a multipolygon for each group, which leaves half a cell or more around its points."""
    polygons = np.empty(len(cells), object)
    is_many = groups.sizes >= _MANY_POINTS
    for image in chain(
        _images(groups, np.flatnonzero(~is_many), cells, _DISC),
        _images(groups, np.flatnonzero(is_many), cells, _LARGE_DISC),
    ):
        gaps = ndimage.label(image.field < _LEVEL, np.ones((3, 3)))[0]
        if gaps.max() > 1:  # The first is the outside.
            is_pinhole = np.bincount(gaps.ravel()) < _PINHOLE
            is_pinhole[:2] = False
            image.field[is_pinhole[gaps]] = 16
        contours: Any = contour_generator(z=image.field, fill_type="ChunkCombinedOffsetOffset")
        [vertices], [rings], [parts] = contours.filled(_LEVEL, np.inf)
        rings, parts = rings.astype(np.intp), parts.astype(np.intp)
        grid = image.tops.searchsorted(vertices[rings[parts[:-1]], 1], "right") - 1
        of_vertex = np.repeat(grid, np.diff(rings[parts]))
        vertices[:, 1] -= image.tops[of_vertex]
        vertices = image.corners[of_vertex] + vertices * cells[image.groups][of_vertex, None]
        pieces = shapely.from_ragged_array(shapely.GeometryType.POLYGON, vertices, (rings, parts))
        order = np.argsort(grid, kind="stable")
        polygons[image.groups] = shapely.multipolygons(pieces[order], indices=grid[order])
    return polygons


def _images(groups: Groups, chosen: Integers, cells: Floats, disc: int) -> Iterator[Image]:
    """Draw the chosen groups, those of like width together."""
    pad = disc + 1
    low, sides = (each[chosen] for each in groups.boxes())
    widths, heights = (sides / cells[chosen, None]).astype(np.intp).T + 2 * pad + 2
    order = np.argsort(widths, kind="stable")
    while len(order):
        taken = np.cumsum(heights[order]) * widths[order] <= _IMAGE_CELLS
        taken &= widths[order] <= 1.5 * widths[order[0]]
        batch, order = np.split(order, [max(1, int(taken.sum()))])
        some, cell = groups.take(chosen[batch]), cells[chosen[batch]]
        tops = np.cumsum(heights[batch]) - heights[batch]
        corners = low[batch] - pad * cell[:, None]
        columns, rows = (
            np.rint((values - some.spread(corner)) / some.spread(cell)).astype(np.intp)
            for values, corner in zip((some.x, some.y), corners.T, strict=True)
        )
        occupied = np.zeros((heights[batch].sum(), widths[batch].max()), bool)
        occupied[rows + some.spread(tops), columns] = True
        # On a grid, what a larger disc closes need not include all that a smaller one does.
        closed = reduce(or_, (~_grow(~_grow(occupied, r), r - _MARGIN) for r in {_DISC, disc}))
        yield Image(chosen[batch], tops, corners, occupied, _smooth(closed))


def _grow(image: Flags, radius: float) -> Flags:
    """Dilate by a disc, a row of it at a time. SciPy's dilation takes many times as long.

    Shifts run on into the next row, where they meet only padding.
    """
    flat, width = image.ravel(), image.shape[1]
    grown, wide, half = np.zeros_like(flat), flat.copy(), 0
    for row in range(int(radius), -1, -1):
        while (half + 1) ** 2 + row**2 <= radius**2:
            half += 1
            wide[half:] |= flat[:-half]
            wide[:-half] |= flat[half:]
        shift, stop = row * width, len(flat) - row * width
        grown[shift:] |= wide[:stop]
        grown[:stop] |= wide[shift:]
    return grown.reshape(image.shape)


def _smooth(image: Flags) -> NDArray[np.uint8]:
    """Weigh by 1, 2, 1 along both axes, which takes the steps out of a contour."""
    field = image.ravel().astype(np.uint8)
    for shift in 1, image.shape[1]:
        field[shift:-shift] = field[: -2 * shift] + 2 * field[shift:-shift] + field[2 * shift :]
    return field.reshape(image.shape)
