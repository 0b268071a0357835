"""The plot of mutual reachability, whose valleys are exactly the clusters of HDBSCAN*.

A valley of the OPTICS plot holds its cluster's border points too. Such a point, one that was
reached below its own core distance, belongs to the hierarchy of HDBSCAN* only from that distance
up. So it waits, and is put back just before the first bar that is as high.
"""

from typing import NamedTuple

import numpy as np

from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel


class Bars(NamedTuple):
    """Heights, each with the position in the OPTICS plot that it came from."""

    heights: Floats
    positions: Integers


def mutual_plot(ordering: Ordering) -> Bars:
    """Return a plot in which two rows join at the height at which HDBSCAN* joins them."""
    count = len(ordering)
    plot, waiting = (Bars(np.empty(count), np.empty(count, np.intp)) for _ in range(2))
    _defer_borders(ordering.plot, ordering.core_distances[ordering.order], waiting, plot)
    return plot


@kernel
def _defer_borders(bars: Floats, cores: Floats, waiting: Bars, plot: Bars) -> None:
    size = done = 0
    for position in range(len(bars) + 1):
        bar = bars[position] if position < len(bars) else np.inf
        while size and waiting.heights[0] <= bar:
            plot.heights[done], plot.positions[done] = waiting.heights[0], waiting.positions[0]
            done += 1
            size -= 1
            _pop(waiting, size)
        if position == len(bars):
            break
        if cores[position] > bar:
            _place(waiting, size, cores[position], position)
            size += 1
        else:
            plot.heights[done], plot.positions[done] = bar, position
            done += 1


@inline
def _place(heap: Bars, hole: int, height: float, position: int) -> None:
    """Put a bar into a binary heap, at the hole or above it."""
    while hole > 0:
        above = (hole - 1) >> 1
        if heap.heights[above] <= height:
            break
        heap.heights[hole], heap.positions[hole] = heap.heights[above], heap.positions[above]
        hole = above
    heap.heights[hole], heap.positions[hole] = height, position


@inline
def _pop(heap: Bars, size: int) -> None:
    """Remove the lowest bar, leaving ``size``. Sinking the hole all the way saves a branch."""
    hole = 0
    while 2 * hole + 1 < size:
        below = 2 * hole + 1
        below += heap.heights[below + 1] < heap.heights[below]
        heap.heights[hole], heap.positions[hole] = heap.heights[below], heap.positions[below]
        hole = below
    _place(heap, hole, heap.heights[size], heap.positions[size])
