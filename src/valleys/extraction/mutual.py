"""The plot of mutual reachability, whose valleys are exactly the clusters of HDBSCAN*.

A valley of the OPTICS plot holds its cluster's border points too. Such a point, one that was
reached below its own core distance, belongs to the hierarchy of HDBSCAN* only from that distance
up. So it waits, and is put back just before the first bar that is as high.
"""

from typing import NamedTuple

import numpy as np

from valleys.extraction.sizes import is_large, scales_for
from valleys.extraction.tree import number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.heap import Heap, make_heap, pop, push
from valleys.runtime.kernel import kernel


class Bars(NamedTuple):
    """Heights, each with its position in the OPTICS plot, its row and its core distance."""

    heights: Floats
    positions: Integers
    rows: Integers
    cores: Floats


def mutual_plot(ordering: Ordering) -> Bars:
    """Return a plot in which two rows join at the height at which HDBSCAN* joins them."""
    count = len(ordering)
    heights, positions = np.empty(count), np.empty(count, np.intp)
    cores = ordering.core_distances[ordering.order]
    _defer_borders(ordering.plot, cores, make_heap(count), heights, positions)
    rows = ordering.order[positions].astype(np.intp, copy=False)
    return Bars(heights, positions, rows, cores[positions])


def cut_mutual(ordering: Ordering, height: float, min_cluster_size: float) -> Integers:
    """Label the groups of rows that join below a height, and call the small ones noise."""
    heights, _, rows, _ = mutual_plot(ordering)
    starts = np.flatnonzero(heights >= height)
    stops = np.append(starts[1:], len(rows))
    is_cluster = is_large(scales_for(ordering.weights, rows, min_cluster_size), starts, stops)
    if min_cluster_size > 1:
        # A heavy row's copies would join each other only at its core distance.
        is_cluster &= ordering.core_distances[rows[starts]] < height
    labels = np.empty(len(rows), np.intp)
    labels[rows] = np.repeat(number(is_cluster), stops - starts)
    return labels


@kernel
def _defer_borders(
    bars: Floats, cores: Floats, waiting: Heap, heights: Floats, positions: Integers
) -> None:
    size = done = 0
    for position in range(len(bars) + 1):
        bar = bars[position] if position < len(bars) else np.inf
        while size and waiting.keys[0] <= bar:
            heights[done], positions[done] = waiting.keys[0], waiting.items[0]
            done += 1
            size -= 1
            pop(waiting, size)
        if position == len(bars):
            break
        if cores[position] > bar:
            push(waiting, size, cores[position], position)
            size += 1
        else:
            heights[done], positions[done] = bar, position
            done += 1
