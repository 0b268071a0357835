"""Dips: fewer points in a slab between two sides than in slabs of that width through them.

A saddle is the lowest of many ways across, and its height is noisy. A slab counts all the points
of a cross-section, so it tells overlapping clusters from chance in any number of columns.
"""

import math
from typing import NamedTuple

import numpy as np

from valleys.extract.auto.basins import Basins
from valleys.extract.auto.graph import Graph
from valleys.extract.auto.splits import SIZE, Splits
from valleys.extract.auto.windows import Adjacency, Window, make_window, open_window, widen
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel

BINS = 20  # From one side's centre to the other's. Half as many more lie beyond each.
WIDTHS = 3, 6, 10  # Of the slabs, in bins.
SHIFT = 2  # A side's slab is centred at most this many bins beyond its centre.
FIRST_WINDOW, GROWTH = 16, 2.5
LEAST_ROOTS = 0.8  # Slabs whose counts' roots differ by less than this are not worth recording.

# The columns of a dip: its split; the counts in the sides' slabs and in the slab between; how much
# higher the points lie there than in each side's slab; and the log of the window's length over its
# thickness, how bent it is, and how many points it has to its length.
SPLIT, ONE, OTHER, BETWEEN, ONE_RISE, OTHER_RISE, LENGTH, BEND, FILLING = range(9)
# What each basin and each side of a window adds up, before its coordinates.
PULL, SPACING, EMPHASIS, SUMS = range(4)


class Points(NamedTuple):
    """Grouped by basin."""

    coordinates: Floats
    radii: Floats
    pulls: (
        Floats  # The weights for a centre, which fall with the radius so that strays do not count.
    )
    emphasis: Floats
    basin_sums: Floats
    position: Integers  # Where each point of the graph is among these.


class Line(NamedTuple):
    """The line from one side's centre to the other's, and the points along it."""

    sums: Floats
    origin: Floats
    direction: Floats
    counts: Floats  # These two are summed up to each bin.
    radii: Floats
    counted: Integers  # By basin: the last window that counted it.


def find_dips(
    graph: Graph,
    coordinates: Floats,
    basins: Basins,
    around: Adjacency,
    splits: Splits,
    flatness: Floats,
    job: Job,
) -> Floats:
    """Return the deepest dip of each split, for each size of window and width of slab."""
    points, columns = _arrange(graph, coordinates, basins), coordinates.shape[1]
    smaller = splits.sums[:, :, SIZE].min(axis=1)
    # Among a million points, a side of some dozens can stand only by a gap.
    chosen = np.flatnonzero(smaller >= max(5, len(coordinates) / 20_000))
    chosen = chosen[np.argsort(-smaller[chosen], kind="stable")]
    windows = 2 + np.log(np.maximum(2 * smaller[chosen] / FIRST_WINDOW, 1)) // np.log(GROWTH)
    # Dealing the splits out like cards gives each block its share of the large ones.
    hands = 1 + len(coordinates) // 30_000

    def find_some(hand: int, _: int) -> Floats:
        own = chosen[hand::hands].copy()
        dips = np.empty((int(windows[hand::hands].sum() + 1) * len(WIDTHS), 9))
        counts, radii = np.empty((2, 2 * BINS + 1))
        origin, direction = np.empty((2, columns))
        counted = np.full(len(around.points), -1, np.intp)
        line = Line(np.empty((2, SUMS + columns)), origin, direction, counts, radii, counted)
        found = _find(points, around, splits, flatness, own, make_window(around), line, dips)
        return dips[:found]

    dips = np.concatenate(job.map(find_some, hands, 1))
    # A strand of points has ``rank`` of them to a radius. The window is as thick as its strands.
    strands = np.log(dips[:, FILLING] / graph.rank) - dips[:, LENGTH]
    dips[:, LENGTH] -= strands / np.maximum(1 / flatness[dips[:, SPLIT].astype(np.intp)] - 1, 1)
    if columns == 1:  # There is no curve to mistake for a row of clusters.
        dips[:, LENGTH] = 0
    return dips


def _arrange(graph: Graph, coordinates: Floats, basins: Basins) -> Points:
    order, starts = basins.points, basins.starts[:-1]
    position = np.empty_like(order)
    position[order] = np.arange(len(order), dtype=order.dtype)
    heights = graph.heights[order]
    pulls = np.exp((heights.min() - heights).clip(min=-80))
    sums = np.zeros((len(starts), SUMS + coordinates.shape[1]))
    points = Points(coordinates, graph.radii[order], pulls, graph.emphasis[order], sums, position)
    _sum_basins(points, basins.starts, position[graph.neighbours[:, graph.rank - 1]][order])
    return points


@kernel
def _sum_basins(points: Points, starts: Integers, outermost: Integers) -> None:
    coordinates, sums = points.coordinates, points.basin_sums
    for basin in range(len(sums)):
        for point in range(starts[basin], starts[basin + 1]):
            pull, square = points.pulls[point], 0.0
            for axis in range(coordinates.shape[1]):
                sums[basin, SUMS + axis] += pull * coordinates[point, axis]
                square += (coordinates[point, axis] - coordinates[outermost[point], axis]) ** 2
            sums[basin, PULL] += pull
            sums[basin, SPACING] += pull * math.sqrt(square)
            sums[basin, EMPHASIS] += pull * points.emphasis[point]


@kernel
def _find(
    points: Points,
    around: Adjacency,
    splits: Splits,
    flatness: Floats,
    chosen: Integers,
    window: Window,
    line: Line,
    dips: Floats,
) -> int:
    """Look through ever larger windows, up to twice the smaller side. Returns the dips found."""
    found = stamp = 0
    for split in chosen:
        most = int(2 * min(splits.sums[split, 0, SIZE], splits.sums[split, 1, SIZE]))
        open_window(window, splits, split)
        size = FIRST_WINDOW
        while size < most * GROWTH or size == FIRST_WINDOW:
            if widen(window, around, splits, split, min(size, most)):
                square = _draw(points, window, line)
                if square > 0:
                    _count(points, around, window, line, square, flatness[split], stamp)
                    for width in WIDTHS:
                        if _deepest(
                            line, width, splits.heights[split], flatness[split], dips[found]
                        ):
                            _describe(points, line, splits, split, square, width, dips[found])
                            found += 1
                stamp += 1
            size = int(size * GROWTH)
    return found


@inline
def _draw(points: Points, window: Window, line: Line) -> float:
    """Draw the line through the sides' centres, and return the square of their distance."""
    sums, square = line.sums, 0.0
    for side in range(2):
        for column in range(sums.shape[1]):
            total = 0.0
            for slot in range(window.taken[side]):
                total += points.basin_sums[window.basins[side, slot], column]
            sums[side, column] = total
    for axis in range(len(line.origin)):
        line.origin[axis] = sums[0, SUMS + axis] / sums[0, PULL]
        line.direction[axis] = sums[1, SUMS + axis] / sums[1, PULL] - line.origin[axis]
        square += line.direction[axis] ** 2
    return square


@inline
def _locate(points: Points, point: int, line: Line, square: float) -> tuple[float, float]:
    """Return how far along the line a point is, and the square of how far aside, in its lengths."""
    along = apart = 0.0
    for axis in range(len(line.origin)):
        gap = points.coordinates[point, axis] - line.origin[axis]
        along, apart = along + gap * line.direction[axis], apart + gap * gap
    along /= square
    return along, max(apart / square - along * along, 0.0)


@inline
def _count(
    points: Points,
    around: Adjacency,
    window: Window,
    line: Line,
    square: float,
    flatness: float,
    stamp: int,
) -> None:
    """Count the window's points by bin, and those of other basins that lie between its sides."""
    for slot in range(len(line.counts)):
        line.counts[slot] = line.radii[slot] = 0
    pull = line.sums[0, PULL] + line.sums[1, PULL]
    unit, width = (line.sums[0, EMPHASIS] + line.sums[1, EMPHASIS]) / pull, 0.0
    for side in range(2):
        for slot in range(window.taken[side]):
            basin = window.basins[side, slot]
            line.counted[basin] = stamp
            for point in range(around.points[basin], around.points[basin + 1]):
                along, aside = _locate(points, point, line, square)
                width += points.pulls[point] * math.sqrt(aside) / pull
                # In many columns, a point draws its own centre towards itself. Leave it out.
                along += (1 - 2 * side) * aside * points.pulls[point] / line.sums[side, PULL]
                if -0.5 <= along < 1.5:
                    _add(points, point, line, along, unit)
    # Two round basins touch at a waist even where the density is even. Their neighbours fill it.
    reach = (width * (1 + math.sqrt(flatness))) ** 2
    for side in range(2):
        for slot in range(window.taken[side]):
            basin = window.basins[side, slot]
            for entry in range(around.starts[basin], around.starts[basin + 1]):
                other = around.basins[entry]
                if line.counted[other] != stamp:
                    line.counted[other] = stamp
                    for point in range(around.points[other], around.points[other + 1]):
                        along, aside = _locate(points, point, line, square)
                        if 0 <= along < 1 and aside < reach:
                            _add(points, point, line, along, unit)
    for slot in range(1, len(line.counts)):
        line.counts[slot] += line.counts[slot - 1]
        line.radii[slot] += line.radii[slot - 1]


@inline
def _add(points: Points, point: int, line: Line, along: float, unit: float) -> None:
    slot, count = 1 + min(int((along + 0.5) * BINS), 2 * BINS - 1), points.emphasis[point] / unit
    line.counts[slot] += count
    line.radii[slot] += count * points.radii[point]


@inline
def _deepest(line: Line, width: int, saddle: float, flatness: float, dip: Floats) -> bool:
    """Fill in the counts and rises of the most telling three slabs, if there are any."""
    best, middle = LEAST_ROOTS, BINS // 2
    for between in range(max(width, middle + 1), min(3 * middle - width, 2 * (BINS - width)) + 1):
        last = between - width
        one = _fullest(line, width, min(max(0, middle - width // 2 - SHIFT), last), last)
        first, end = between + width, min(2 * BINS, 3 * middle + width // 2 + SHIFT) - width
        other = _fullest(line, width, first, max(end, first))
        count, level = _slab(line, between, width, saddle)
        one_count, one_level = _slab(line, one, width, saddle)
        other_count, other_level = _slab(line, other, width, saddle)
        if math.sqrt(min(one_count, other_count)) - math.sqrt(count) < best / 1.5:
            continue
        one_rise, other_rise = (level - one_level) / flatness, (level - other_level) / flatness
        one_roots = _roots_apart(one_count, count, one_rise)
        other_roots = _roots_apart(other_count, count, other_rise)
        least = min(one_roots, other_roots)
        roots = least + min(max(one_roots, other_roots) - least, least) / 4
        if roots > best:
            best, dip[ONE], dip[OTHER], dip[BETWEEN] = roots, one_count, other_count, count
            dip[ONE_RISE], dip[OTHER_RISE] = one_rise, other_rise
    return best > LEAST_ROOTS


@inline
def _fullest(line: Line, width: int, first: int, last: int) -> int:
    fullest, most = first, -1.0
    for start in range(first, last + 1):
        count = line.counts[start + width] - line.counts[start]
        if count > most:
            fullest, most = start, count
    return fullest


@inline
def _slab(line: Line, start: int, width: int, saddle: float) -> tuple[float, float]:
    """Return a slab's count and mean radius. The saddle stands in where it is empty."""
    count = max(line.counts[start + width] - line.counts[start], 0.0)
    return count, (line.radii[start + width] - line.radii[start] + saddle) / (count + 1)


@inline
def _roots_apart(count: float, between: float, rise: float) -> float:
    return math.sqrt(count + 0.375) - math.sqrt(max(between, count * math.exp(-2 * rise)) + 0.375)


@inline
def _describe(
    points: Points, line: Line, splits: Splits, split: int, square: float, width: int, dip: Floats
) -> None:
    """Fill in the window's length in radii, how full it is, and how far aside the saddle lies."""
    sums = line.sums
    spacing = sums[0, SPACING] / sums[0, PULL] * sums[1, SPACING] / sums[1, PULL]
    dip[FILLING] = math.sqrt(dip[ONE] * dip[OTHER] + 1) * BINS / width
    dip[SPLIT], dip[LENGTH], aside = split, math.log(square / spacing) / 2, 0.0
    for side in range(2):
        aside += _locate(points, points.position[splits.points[split, side]], line, square)[1] / 2
    dip[BEND] = min(math.sqrt(aside), 1.0)
