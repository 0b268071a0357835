"""Basins: the points that run down to one low point, and the borders between them."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.auto.density.graph import Graph
from valleys.auto.density.linkage import rising_order
from valleys.auto.density.nearest import AHEAD, BLOCK, Reals
from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import prefetch


class Basins(NamedTuple):
    """Numbered from the deepest up."""

    of_point: Integers
    rising: Integers  # All points, from low to high.
    points: Integers  # The same, grouped by basin.
    starts: Integers

    @property
    def lowest(self) -> Integers:
        """Each basin's lowest point."""
        return self.points[self.starts[:-1]]


class Borders(NamedTuple):
    """The edges from one basin's points to another's, summed up by their lowest."""

    basins: Integers  # These two are pairs: from and to.
    points: Integers
    heights: Reals
    edges: Integers


def find_basins(graph: Graph, job: Job) -> Basins:
    """Let each point follow its steepest way down."""
    count, heights = len(graph.heights), graph.heights
    below = np.empty(count, INDEX)
    arrays = graph.neighbours, graph.lengths, heights
    job.map(partial(_step_down, *arrays, graph.rank, below), count, BLOCK)
    rising = rising_order(heights, job)
    basins = Basins(np.empty_like(below), rising, np.empty_like(below), np.zeros(count + 2, INDEX))
    found = _gather(below, basins)
    return basins._replace(starts=basins.starts[: found + 1].copy())


def find_borders(graph: Graph, basins: Basins, job: Job) -> Borders:
    """Return the borders in the order of the basins that they lead from."""
    count, arrays = len(basins.starts) - 1, (graph.neighbours, graph.lengths, graph.heights)

    def find_some(start: int, stop: int) -> list[Any]:
        room = int(basins.starts[stop] - basins.starts[start]) * graph.neighbours.shape[1]
        pairs = np.empty((2, room, 2), INDEX)
        borders = Borders(pairs[0], pairs[1], np.empty(room, np.float32), np.empty(room, INDEX))
        found = _sum_edges(*arrays, basins, start, stop, np.full(count, -1, INDEX), borders)
        return [array[:found].copy() for array in borders]

    parts = job.map(find_some, count, max(2048, count // 64))
    return Borders._make(map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _step_down(
    neighbours: Integers,
    lengths: Reals,
    heights: Reals,
    rank: int,
    below: Integers,
    start: int,
    stop: int,
) -> None:
    """Find each point's steepest lower neighbour within its own radius, or else itself."""
    for point in range(start, stop):
        height, steepest, below[point] = heights[point], 0.0, point
        for slot in range(rank):
            if lengths[point, slot] > height + 1e-5:
                break
            other = neighbours[point, slot]
            drop = height - heights[other]
            if drop > 0 or (drop == 0 and other < point):
                slope = (drop + 1e-9) * math.exp(lengths[point, 0] - lengths[point, slot])
                if slope > steepest:
                    steepest, below[point] = slope, other


@kernel
def _gather(below: Integers, basins: Basins) -> int:
    """Number the basins, group their points by counting, and return how many there are."""
    count, starts = 0, basins.starts
    for point in basins.rising:
        basin = basins.of_point[below[point]]
        if below[point] == point:
            basin, count = count, count + 1
        basins.of_point[point] = basin
        starts[basin + 2] += 1
    for basin in range(count):
        starts[basin + 2] += starts[basin + 1]
    for point in basins.rising:
        basin = basins.of_point[point]
        basins.points[starts[basin + 1]] = point
        starts[basin + 1] += 1
    return count


@kernel
def _sum_edges(
    neighbours: Integers,
    lengths: Reals,
    heights: Reals,
    basins: Basins,
    start: int,
    stop: int,
    latest: Integers,
    borders: Borders,
) -> int:
    """An edge is as high as its ends, or as its own length if that is more."""
    found = 0
    for basin in range(start, stop):
        first = found
        for entry in range(basins.starts[basin], basins.starts[basin + 1]):
            point, later = basins.points[entry], basins.points[min(entry + AHEAD, len(heights) - 1)]
            prefetch(neighbours, (later, 0))
            prefetch(lengths, (later, 0))
            for slot in range(neighbours.shape[1]):
                other = neighbours[point, slot]
                across = basins.of_point[other]
                if across == basin:
                    continue
                if latest[across] < first:
                    latest[across], borders.heights[found], borders.edges[found] = found, np.inf, 0
                    borders.basins[found, 0], borders.basins[found, 1] = basin, across
                    found += 1
                border = latest[across]
                borders.edges[border] += 1
                height = max(heights[point], heights[other], lengths[point, slot])
                if height < borders.heights[border]:
                    borders.heights[border] = height
                    borders.points[border, 0], borders.points[border, 1] = point, other
    return found
