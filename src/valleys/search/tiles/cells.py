"""Cells: runs of sites that lie near each other, with a floor under the distances between any two.

The floors let sweeps skip tiles. They start out loose, from the distances to a few centres, and get
sharp when the tiles are computed. Borůvka's rounds then need not repeat the tiles between clusters.
"""

import math

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import smaller
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.shortlists import PANEL, ComponentMask


class Cells:
    def __init__(self, count: int, span: int = 0) -> None:
        self.span = span or _span_for(count)
        self.size, self.count = self.span * PANEL, count
        self.starts = np.arange(0, count, self.size)
        self.floors = np.zeros((len(self.starts), len(self.starts)), np.float32)

    def floors_from(
        self, floors: Bounds, queries: Integers, component_mask: ComponentMask
    ) -> Bounds:
        """The floors of some queries in cells of their own. Each is a row of the given floors."""
        # The cells that lie wholly within a query's own component are out of its reach.
        own: Integers = np.zeros(len(queries), INDEX)
        owners = np.full(len(self.starts), -1, INDEX)
        if component_mask.is_set:
            own, components = component_mask.of_lists, component_mask.of_sites[: self.count]
            lowest = np.minimum.reduceat(components, self.starts)
            np.copyto(owners, lowest, where=lowest == np.maximum.reduceat(components, self.starts))
        out = np.full((-(-len(queries) // self.size), len(owners)), np.inf, np.float32)
        _lower_floors(floors, queries.astype(INDEX), own, owners, self.size, out)
        return out

    def least_by_cell(self, floors: Bounds) -> Bounds:
        """Turn columns for equal parts of the sites into one for each cell."""
        starts, _ = part_spans(self.count, floors.shape[1])
        ends = self.starts, np.minimum(self.starts + self.size, self.count) - 1
        first, last = starts.searchsorted(ends, side="right") - 1
        return least_over(floors, first, last + 1)


def part_spans(count: int, parts: int) -> tuple[Integers, Integers]:
    """Cut a range into so many parts. In a short range they overlap, so that none is empty."""
    cuts = np.arange(parts + 1) * count // parts
    return cuts[:-1], np.maximum(cuts[1:], cuts[:-1] + 1)


def least_over(floors: Bounds, starts: Integers, stops: Integers, size: int = 1) -> Bounds:
    """Each row's least floor in some spans of items, of which a column stands for ``size``."""
    out = np.empty((len(floors), len(starts)), np.float32)
    _least_over(np.ascontiguousarray(floors), starts // size, -(-stops // size), out)
    return out


@kernel
def _least_over(floors: Bounds, starts: Integers, stops: Integers, out: Bounds) -> None:
    for row in range(len(out)):
        for span in range(len(starts)):
            least = floors[row, starts[span]]
            for column in range(starts[span] + 1, stops[span]):
                least = smaller(least, floors[row, column])
            out[row, span] = least


@kernel
def _lower_floors(
    floors: Bounds, cells: Integers, own: Integers, owners: Integers, size: int, out: Bounds
) -> None:
    for query in range(len(cells)):
        cell, component, row = cells[query], own[query], query // size
        if query % size and cell == cells[query - 1] and component == own[query - 1]:
            continue
        for other in range(len(owners)):
            is_lower = (owners[other] != component) & (floors[cell, other] < out[row, other])
            out[row, other] = floors[cell, other] if is_lower else out[row, other]


def _span_for(count: int) -> int:
    """The panels in a cell: so many that there are at most 64 floors for each site."""
    return math.ceil(math.sqrt(count) / (8 * PANEL))
