"""Cells: runs of sites that lie near each other, with a floor under the distances between any two.

The floors let sweeps skip tiles. They start out loose, from the distances to a few centres, and get
sharp when the tiles are computed. Borůvka's rounds then need not repeat the tiles between clusters.
"""

import math
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.sampling import sorted_by
from valleys.runtime.simd import smaller
from valleys.search.tiles.bounds import Bounds, power_of
from valleys.search.tiles.panels import Panels
from valleys.search.tiles.pivots import group_rows, middles, nearest_in_runs
from valleys.search.tiles.quantiser import Quantiser
from valleys.search.tiles.shortlists import PANEL, ComponentMask
from valleys.space.pairs import DenseVectors, all_pairs, tour
from valleys.space.rules import Squares

_BLOCK_CELLS = 1 << 19
_CELLS_PER_GROUP = 4
_SLACK = 2.0**-16  # Far more than exact distances and float32 floors are rounded by.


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


def arrange(
    points: Any,
    vectors: DenseVectors,
    rows: Integers,
    quantiser: Quantiser,
    job: Job,
    is_grouped: bool,
) -> tuple[Integers, Panels, Cells]:
    """Put rows that are alike together, unless they are. Returns their order, panels and cells."""
    cells = Cells(len(rows))
    order: Integers = np.arange(len(rows))
    panels = quantiser.pack(vectors, rows, job)
    if is_grouped:
        groups = order // (_CELLS_PER_GROUP * cells.size)
    else:
        groups = group_rows(panels, len(rows), quantiser, job)
    centres = Centres(vectors.like(middles(points, rows, groups, job)), quantiser, job)
    away = centres.lengths(groups, vectors, rows)
    if not is_grouped:
        order = _by_group(np.argsort(tour(centres.apart))[groups], away)
        panels = panels.take(order)
    rows, groups, away = rows[order], groups[order], away[order]

    # Each cell lies in a ball around the centre of its first row.
    homes = groups[cells.starts]
    of_other_group = np.flatnonzero(groups != homes.repeat(cells.size)[: len(rows)])
    away[of_other_group] = centres.lengths(
        homes[of_other_group // cells.size], vectors, rows[of_other_group]
    )
    radii = np.maximum.reduceat(away, cells.starts)
    centres.fill_floors(centres.clearances(panels, cells.span), homes, radii, cells.floors)
    return order, panels, cells


class Centres:
    """The middle of each group. Lengths are in the bounds' unit, and obey the triangle law."""

    def __init__(self, vectors: DenseVectors, quantiser: Quantiser, job: Job) -> None:
        self.vectors, self.quantiser, self.job = vectors, quantiser, job
        self.power = max(power_of(vectors.transform.rule), 1)
        self.numbers = np.arange(len(vectors.rows.points))
        self.apart = all_pairs(self.numbers, lambda one, other: self.lengths(one, vectors, other))

    def lengths(self, centres: Integers, vectors: DenseVectors, rows: Integers) -> Bounds:
        """For each of some centres, a length that its partner is not further away than."""
        out, error_bound = np.empty(len(centres), np.float32), self.quantiser.error_bound

        def fill(start: int, stop: int) -> None:
            with np.errstate(over="ignore"):
                reduced = (
                    self.vectors.reduced(centres[start:stop], vectors, rows[start:stop])
                    * error_bound.unit
                )
                lengths = reduced ** (1 / self.power) + error_bound.underflow ** (1 / self.power)
                out[start:stop] = lengths * (1 + _SLACK)

        self.job.map(fill, len(centres), 1 + _BLOCK_CELLS // vectors.columns)
        return out

    def clearances(self, panels: Panels, span: int) -> Bounds:
        """By cell and centre, a length that no row of the cell is nearer than."""
        centres = self.quantiser.pack(self.vectors, self.numbers)

        def find(start: int, stop: int) -> Bounds:
            bounds, _ = nearest_in_runs(self.quantiser, panels.part(start, stop), span, centres)
            return bounds.clip(0) ** (1 / self.power) * (1 - _SLACK)

        return np.concatenate(self.job.map(find, len(panels.values), 32 * span))

    def fill_floors(self, clearances: Bounds, homes: Integers, radii: Bounds, out: Bounds) -> None:
        """Derive the floors between cells, given the centre and the radius of each."""

        @np.errstate(all="ignore")
        def fill(start: int, stop: int) -> None:
            own_homes, own_radii = homes[start:stop], radii[start:stop, None]
            there, back = clearances[start:stop].take(homes, 1), clearances.T[own_homes]
            gaps = np.maximum(there - radii, back - own_radii)
            if isinstance(self.vectors.transform.rule, Squares):
                # The gap along the line between the centres. In many columns a ball reaches along
                # any one line far less than its radius, so this is much the sharper floor.
                leads = there**2 - own_radii**2 + (back**2 - radii**2)
                apart = self.apart[own_homes].astype(np.float32).take(homes, 1)
                gaps = np.fmax(gaps, leads / (2 * apart))
            out[start:stop] = gaps.clip(0) ** self.power

        self.job.map(fill, len(homes), 1 + _BLOCK_CELLS // (8 * len(homes)))


def _by_group(groups: Integers, away: Bounds) -> Integers:
    """Sort by group, but put outliers last, where they swell no cluster's cells."""
    # The high bits of a length rise with it, and one key sorts several times as fast as two.
    order, sizes = sorted_by(groups << 16 | away.view(np.int32) >> 15), np.bincount(groups)
    medians = away[order[sizes.cumsum() - sizes // 2 - 1]]
    is_far = away[order] / 3 > medians[groups[order]]
    return np.r_[order[~is_far], order[is_far]]
