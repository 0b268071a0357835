"""Dips: fewer points in a slab between two sides than in slabs of that width through them.

A saddle is the lowest of many ways across, and its height is noisy. A slab counts all the points
of a cross-section, so it tells overlapping clusters from chance in any number of columns.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.auto.density.basins import Basins
from valleys.auto.density.graph import Graph
from valleys.auto.density.nearest import BLOCK, Reals
from valleys.auto.density.splits import SIZE, Splits
from valleys.auto.density.windows import Adjacency, Window, make_window, open_window, widen
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel

BINS = 20  # From one side's centre to the other's. Half as many more lie beyond each.
WIDTHS = 3, 6, 10  # Of the slabs, in bins.
SHIFT = 2  # A side's slab is centred at most this many bins beyond its centre.
FIRST_WINDOW, GROWTH = 16, 2.5
_THIN = 1e-9
WILD = np.log(1000)  # A point this far above its basin's floor says nothing of the basin.
LEAST_ROOTS = 0.8  # Slabs whose counts' roots differ by less than this are not worth recording.

# The columns of a dip: its split; the counts in the sides' slabs and in the slab between; how much
# higher the points lie there than in each side's slab; and the log of the window's length over its
# thickness, how bent it is, how many points it has to its length, and its squared radius.
SPLIT, ONE, OTHER, BETWEEN, ONE_RISE, OTHER_RISE, LENGTH, BEND, FILLING, ASIDE = range(10)
# What each basin and each side of a window adds up, before its coordinates.
WEIGHT, SPACING, MASS, SCATTER, SUMS = range(5)


class Points(NamedTuple):
    """Grouped by basin."""

    coordinates: Reals
    radii: Reals
    weights: Reals  # Weights for a centre. They fall with the radius, so that strays do not count.
    masses: Reals
    basin_sums: Reals
    position: Integers  # Where each point of the graph is among these.


class Line(NamedTuple):
    """The line from one side's centre to the other's, and the points along it."""

    sums: Reals
    origin: Reals
    direction: Reals
    counts: Reals  # These two are summed up to each bin.
    radii: Reals
    counted: Integers  # By basin: the last window that counted it.
    queue: Integers


def find_dips(
    graph: Graph,
    points: Points,
    around: Adjacency,
    splits: Splits,
    is_open: Flags,
    inverse: Reals,
    job: Job,
) -> Reals:
    """Return the deepest dip of each open split, for each size of window and width of slab.

    ``inverse`` has each split's inverse dimension.
    """
    coordinates, columns = points.coordinates, points.coordinates.shape[1]
    smaller = splits.sums[:, 0, SIZE]
    # Among a million points chance makes such deep dips that a hundred can stand only by a gap.
    least = len(coordinates) // 6000
    chosen, first = np.flatnonzero(is_open & (smaller >= max(5, least))), max(FIRST_WINDOW, least)
    chosen = chosen[np.argsort(-smaller[chosen], kind="stable")]
    windows = 3 + np.log(np.maximum(2 * smaller[chosen] / first, 1)) // np.log(GROWTH)
    # Dealing the splits out like cards gives each block its share of the large ones.
    hands = 1 + len(coordinates) // 30_000

    def find_some(hand: int, _: int) -> Reals:
        own = chosen[hand::hands].copy()
        dips = np.empty((int(windows[hand::hands].sum() + 1) * len(WIDTHS), ASIDE + 1))
        counts, radii = np.empty((2, 2 * BINS + 1))
        origin, direction = np.empty((2, columns))
        counted, queue = np.full((2, len(around.points)), -1, np.intp)
        line = Line(np.empty((2, SUMS + columns)), origin, direction, counts, radii, counted, queue)
        found = _find(points, around, splits, inverse, own, first, make_window(around), line, dips)
        return dips[:found]

    dips = np.concatenate(job.map(find_some, hands, 1))
    # A strand of points has ``rank`` of them to a radius. The window is as thick as its strands.
    strands = np.log(dips[:, FILLING] / graph.rank) - dips[:, LENGTH]
    dips[:, LENGTH] -= strands / np.maximum(1 / inverse[dips[:, SPLIT].astype(np.intp)] - 1, 1)
    # On a straight line there is no curve to mistake for a row of clusters.
    dips[dips[:, ASIDE] < 2 * _THIN, LENGTH] = 0
    return dips


def arrange(graph: Graph, coordinates: Reals, basins: Basins, job: Job) -> Points:
    """Gather what is needed of the points, and sum it up for each basin."""
    order, count = basins.points, len(basins.starts) - 1
    position, sums = np.empty_like(order), np.zeros((count, SUMS + coordinates.shape[1]))
    weights, outermost = np.empty_like(graph.radii), np.empty_like(order)
    radii, masses = job.take(graph.radii, order), job.take(graph.masses, order)
    points = Points(coordinates, radii, weights, masses, sums, position)
    lists = graph.neighbours, graph.rank
    job.map(partial(_weigh, basins, graph.heights, *lists, points, outermost), count, BLOCK // 8)
    job.map(partial(_sum_basins, points, basins.starts, outermost), count, BLOCK // 8)
    return points


@kernel
def _weigh(
    basins: Basins,
    heights: Reals,
    neighbours: Integers,
    rank: int,
    points: Points,
    outermost: Integers,
    start: int,
    stop: int,
) -> None:
    """Fill in the points' weights and positions, and the neighbour that gives each its radius."""
    lowest = heights[basins.rising[0]]
    for basin in range(start, stop):
        wild = heights[basins.points[basins.starts[basin]]] + WILD
        for place in range(basins.starts[basin], basins.starts[basin + 1]):
            point = basins.points[place]
            weight = math.exp(max(lowest - heights[point], np.float32(-80)))
            points.weights[place] = weight * (heights[point] <= wild)
            points.position[point], outermost[place] = place, neighbours[point, rank - 1]


@kernel
def _sum_basins(
    points: Points, starts: Integers, outermost: Integers, start: int, stop: int
) -> None:
    coordinates, sums = points.coordinates, points.basin_sums
    for basin in range(start, stop):
        for point in range(starts[basin], starts[basin + 1]):
            weight, square, far = points.weights[point], 0.0, points.position[outermost[point]]
            for axis in range(coordinates.shape[1]):
                sums[basin, SUMS + axis] += weight * coordinates[point, axis]
                square += (coordinates[point, axis] - coordinates[far, axis]) ** 2
            sums[basin, WEIGHT] += weight
            sums[basin, SPACING] += weight * math.sqrt(square)
            sums[basin, MASS] += weight * points.masses[point]
        for point in range(starts[basin], starts[basin + 1]):
            for axis in range(coordinates.shape[1]):
                gap = coordinates[point, axis] - sums[basin, SUMS + axis] / sums[basin, WEIGHT]
                sums[basin, SCATTER] += points.weights[point] * gap * gap


@kernel
def _find(
    points: Points,
    around: Adjacency,
    splits: Splits,
    inverse: Reals,
    chosen: Integers,
    first: int,
    window: Window,
    line: Line,
    dips: Reals,
) -> int:
    """Look through ever larger windows, up to twice the smaller side. Returns the dips found."""
    found = stamp = 0
    for split in chosen:
        most = int(2 * splits.sums[split, 0, SIZE])
        open_window(window, splits, split)
        size = first
        while size < most * GROWTH or size == first:
            # A window that is nearly the last would tell the same.
            size = max(size, most) if 1.5 * size > most else size
            if widen(window, around, splits, split, min(size, most)):
                square = _aim(points, window, line)
                if square > 0:
                    reach = _reach(points, around, window, line, square, inverse[split])
                    _count(points, around, window, line, square, reach, stamp)
                    for width in WIDTHS:
                        if _deepest(
                            line,
                            width,
                            splits.heights[split],
                            inverse[split],
                            dips[found],
                        ):
                            _describe(points, line, splits, split, square, width, dips[found])
                            dips[found, ASIDE] = reach
                            found += 1
                stamp += 1
            size = int(size * GROWTH)
    return found


@inline
def _aim(points: Points, window: Window, line: Line) -> float:
    """Lay the line through the sides' centres, and return the square of their distance."""
    sums, square = line.sums, 0.0
    for side in range(2):
        for column in range(sums.shape[1]):
            total = 0.0
            for slot in range(window.taken[side]):
                total += points.basin_sums[window.basins[side, slot], column]
            sums[side, column] = total
    for axis in range(len(line.origin)):
        line.origin[axis] = sums[0, SUMS + axis] / sums[0, WEIGHT]
        line.direction[axis] = sums[1, SUMS + axis] / sums[1, WEIGHT] - line.origin[axis]
        square += line.direction[axis] ** 2
    return square


@inline
def _locate(points: Points, point: int, line: Line, square: float) -> tuple[float, float]:
    """Return how far along the line a point is, and the square of how far aside, in its lengths."""
    along = apart = 0.0
    for axis in range(len(line.origin)):
        gap = points.coordinates[point, axis] - line.origin[axis]
        along, apart = along + gap * line.direction[axis], apart + gap * gap
    along *= 1 / square
    return along, max(apart * (1 / square) - along * along, 0.0)


@inline
def _reach(
    points: Points,
    around: Adjacency,
    window: Window,
    line: Line,
    square: float,
    inverse: float,
) -> float:
    """Return the square of the cylinder's radius, judging by a dozen basins of each side."""
    total = weight = 0.0
    for side in range(2):
        for slot in range(0, window.taken[side], 1 + window.taken[side] // 12):
            basin = window.basins[side, slot]
            for point in range(around.points[basin], around.points[basin + 1]):
                total += points.weights[point] * math.sqrt(_locate(points, point, line, square)[1])
                weight += points.weights[point]
    # One that holds the sides' bulk lets in few points of third clusters. But what it leaves out
    # would pass for a dip among thousands of points, so there it must hold the sides whole.
    size = window.sizes[0] + window.sizes[1]
    return (total / weight * (1 + math.sqrt(inverse) * (1 + size / (size + 800)))) ** 2 + _THIN


@inline
def _count(
    points: Points,
    around: Adjacency,
    window: Window,
    line: Line,
    square: float,
    reach: float,
    stamp: int,
) -> None:
    """Count by bin the sides' points, and all others in a cylinder between their centres.

    The sides alone would not do: two round ones touch at a waist even where the density is even.
    """
    for slot in range(len(line.counts)):
        line.counts[slot] = line.radii[slot] = 0
    sums, queued, at = line.sums, 0, 0
    unit = (sums[0, MASS] + sums[1, MASS]) / (sums[0, WEIGHT] + sums[1, WEIGHT])
    for side in range(2):
        for slot in range(window.taken[side]):
            line.queue[queued], queued = window.basins[side, slot], queued + 1
            line.counted[window.basins[side, slot]] = stamp
    own = queued
    while at < queued:
        basin, is_inside = line.queue[at], False
        # In many columns, a point pulls its own centre towards itself. This takes that back.
        back = (
            1 / sums[0, WEIGHT] if at < window.taken[0] else -1 / sums[1, WEIGHT] if at < own else 0
        )
        for point in range(around.points[basin], around.points[basin + 1]):
            along, aside = _locate(points, point, line, square)
            along += back * aside * points.weights[point]
            is_between = 0 <= along < 1 and aside <= reach
            if is_between or (at < own and -0.5 <= along < 1.5):
                _add(points, point, line, along, unit)
                is_inside |= is_between
        for entry in range(around.starts[basin], around.starts[basin + 1] if is_inside else 0):
            if line.counted[around.basins[entry]] != stamp:
                line.counted[around.basins[entry]] = stamp
                line.queue[queued], queued = around.basins[entry], queued + 1
        at += 1
    for slot in range(1, len(line.counts)):
        line.counts[slot] += line.counts[slot - 1]
        line.radii[slot] += line.radii[slot - 1]


@inline
def _add(points: Points, point: int, line: Line, along: float, unit: float) -> None:
    slot, count = (
        1 + min(int((along + 0.5) * BINS), 2 * BINS - 1),
        points.masses[point] * (1 / unit),
    )
    line.counts[slot] += count
    line.radii[slot] += count * points.radii[point]


@inline
def _deepest(line: Line, width: int, saddle: float, inverse: float, dip: Reals) -> bool:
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
        one_rise, other_rise = (
            (level - one_level) / inverse,
            (level - other_level) / inverse,
        )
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
    points: Points, line: Line, splits: Splits, split: int, square: float, width: int, dip: Reals
) -> None:
    """Fill in the window's length in radii, how full it is, and how far aside the saddle lies."""
    sums = line.sums
    spacing = sums[0, SPACING] / sums[0, WEIGHT] * sums[1, SPACING] / sums[1, WEIGHT]
    dip[FILLING] = math.sqrt(dip[ONE] * dip[OTHER] + 1) * BINS / width
    dip[SPLIT], dip[LENGTH], aside = split, math.log(square / spacing) / 2, 0.0
    for side in range(2):
        aside += _locate(points, points.position[splits.points[split, side]], line, square)[1] / 2
    dip[BEND] = min(math.sqrt(aside), 1.0)
