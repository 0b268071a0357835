"""Windows: the basins on either side of a saddle, taken from the saddle outwards."""

from typing import NamedTuple

import numpy as np

from valleys.auto.density.basins import Basins, Borders
from valleys.auto.density.splits import Splits
from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.kernel import inline


class Adjacency(NamedTuple):
    points: Integers  # Where each basin's points start.
    starts: Integers  # Where its neighbours start.
    basins: Integers


class Window(NamedTuple):
    """A breadth-first search on each side. All but ``seen`` have a row for each."""

    basins: Integers
    found: Integers
    taken: Integers
    sizes: Integers  # The points in the basins that are taken.
    seen: Integers  # By basin: the last split that found it.


def adjacency(basins: Basins, borders: Borders) -> Adjacency:
    starts = borders.basins[:, 0].searchsorted(np.arange(len(basins.starts), dtype=INDEX))
    return Adjacency(basins.starts, starts, borders.basins[:, 1].copy())


def make_window(around: Adjacency) -> Window:
    count = len(around.points) - 1
    found, taken, sizes = np.zeros((3, 2), np.intp)
    return Window(np.empty((2, count), INDEX), found, taken, sizes, np.full(count, -1, INDEX))


@inline
def open_window(window: Window, splits: Splits, split: int) -> None:
    for side in range(2):
        basin = splits.basins[split, side]
        window.basins[side, 0], window.seen[basin] = basin, split
        window.found[side], window.taken[side], window.sizes[side] = 1, 0, 0


@inline
def widen(window: Window, around: Adjacency, splits: Splits, split: int, size: int) -> bool:
    """Take basins until each side has ``size`` points or no more. Says whether any was taken."""
    before = window.taken[0] + window.taken[1]
    for side in range(2):
        node = splits.nodes[split, side]
        while window.taken[side] < window.found[side] and window.sizes[side] < size:
            basin = window.basins[side, window.taken[side]]
            window.taken[side] += 1
            window.sizes[side] += around.points[basin + 1] - around.points[basin]
            for entry in range(around.starts[basin], around.starts[basin + 1]):
                other = around.basins[entry]
                is_inside = splits.first[node] <= splits.first[other] < splits.last[node]
                if is_inside and window.seen[other] != split:
                    window.basins[side, window.found[side]], window.seen[other] = other, split
                    window.found[side] += 1
    return window.taken[0] + window.taken[1] > before
