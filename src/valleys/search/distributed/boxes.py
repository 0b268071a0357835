"""Cutting space into cells of about equal numbers of points, and distances between regions."""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.space.rules import SLACK, Rule, finish, fold_nearest


class Box(NamedTuple):
    """The corners of one box, or by row of many. A point is a box whose corners coincide."""

    low: Floats
    high: Floats


class Cut(NamedTuple):
    """A plane, with the further cuts on either side. Points on the plane count as below it."""

    axis: int
    value: float
    below: "Cut | None"
    above: "Cut | None"


def choose_cuts(sample: Floats, cells: int) -> Cut | None:
    """Cut distinct points into at most so many cells, none empty, across their widest sides."""
    if min(cells, len(sample)) < 2:
        return None
    # A few far rows must not pick the axis, so the whole range only decides where the bulk is flat.
    spans = np.ptp(np.quantile(sample, [0.1, 0.9], axis=0), axis=0)
    axis = int((spans if spans.any() else np.ptp(sample, axis=0)).argmax())
    values, counts = np.unique(sample[:, axis], return_counts=True)
    shares = np.cumsum(counts[:-1]) / len(sample)
    nearest = np.abs(shares - cells // 2 / cells).argmin()
    lower = int(np.clip(round(shares[nearest] * cells), 1, cells - 1))
    is_below = sample[:, axis] <= values[nearest]
    below = choose_cuts(sample[is_below], lower)
    above = choose_cuts(sample[~is_below], cells - lower)
    return Cut(axis, values[nearest], below, above)


def sort_into_cells(cut: Cut | None, coordinates: Floats, rows: Integers) -> list[Integers]:
    """Those of the rows that lie in each cell."""
    if cut is None:
        return [rows]
    is_below = coordinates[rows, cut.axis] <= cut.value
    return [
        *sort_into_cells(cut.below, coordinates, rows[is_below]),
        *sort_into_cells(cut.above, coordinates, rows[~is_below]),
    ]


def walls_of_cells(cut: Cut | None, whole: Box) -> list[Box]:
    if cut is None:
        return [whole]
    low, high = whole.low.copy(), whole.high.copy()
    low[cut.axis] = high[cut.axis] = cut.value
    return [
        *walls_of_cells(cut.below, Box(whole.low, high)),
        *walls_of_cells(cut.above, Box(low, whole.high)),
    ]


def gaps_to(rule: Rule, boxes: Box, box: Box) -> Floats:
    """For each of many boxes, a distance that is less than any to a point in one box."""
    out = np.empty(len(boxes.low))
    _measure_gaps(rule, Box(*map(np.ascontiguousarray, boxes)), box, out)
    return out


def clearances(rule: Rule, coordinates: Floats, walls: Box, whole: Box) -> Floats:
    """For each point in a cell, a distance that is less than any to a point in another cell.

    Such a point lies in the part of the whole that is beyond one of the walls.
    """
    nearest, points = np.full(len(coordinates), np.inf), Box(coordinates, coordinates)
    for side, wall in enumerate(walls):
        for axis in np.flatnonzero(np.isfinite(wall)):
            beyond = Box(whole.low.copy(), whole.high.copy())
            beyond[1 - side][axis] = wall[axis]
            np.minimum(nearest, gaps_to(rule, points, beyond), out=nearest)
    return nearest


@kernel
def _measure_gaps(rule: Rule, boxes: Box, box: Box, out: Floats) -> None:
    for row in range(len(out)):
        total = 0.0
        for axis in range(len(box.low)):
            side = boxes.low[row, axis], boxes.high[row, axis]
            total = fold_nearest(rule, total, side, (box.low[axis], box.high[axis]), axis)
        out[row] = finish(rule, total * (1 / SLACK))
