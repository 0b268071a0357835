"""Cells: runs of sites that lie near each other, with a floor under the distances between any two.

The floors let sweeps skip tiles. They start out loose, from a ball around each cell, and become
sharp when the tiles are computed. Borůvka's rounds then need not repeat the tiles between clusters.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.search.tiles.gauge import Bounds, power_of
from valleys.search.tiles.panels import Lens, Panels
from valleys.search.tiles.shortlists import PANEL, Fence, make_shortlists
from valleys.search.tiles.sweep import Plan, sweep
from valleys.search.tiles.tables import DenseTable

_BLOCK = 1024
_CELLS_PER_PIVOT = 4
_SLACK = 2.0**-16  # Far more than exact distances and float32 floors are rounded by.


class Cells:
    def __init__(self, count: int) -> None:
        self.span = _span_for(count)
        self.size, self.count = self.span * PANEL, count
        self.starts = np.arange(0, count, self.size)
        self.floors = np.zeros((len(self.starts), len(self.starts)), np.float32)
        self.is_loose = np.ones(self.floors.shape, bool)

    def floors_from(self, queries: Integers, fence: Fence) -> Bounds:
        """The floors for some sites, from anywhere, when they are put into cells of their own."""
        cells, firsts = queries // self.size, np.arange(0, len(queries), self.size)
        own = fence.of_lists[: len(queries)] if fence.is_up else cells
        is_new = np.r_[True, (cells[1:] != cells[:-1]) | (own[1:] != own[:-1])]
        is_new[firsts] = True
        floors = self.floors[cells[is_new]]
        if fence.is_up:
            components = fence.of_sites[: self.count]
            lowest = np.minimum.reduceat(components, self.starts)
            is_pure = lowest == np.maximum.reduceat(components, self.starts)
            floors[own[is_new, None] == np.where(is_pure, lowest, -1)] = np.inf
        parts = np.split(floors, is_new.cumsum()[firsts[1:]] - 1)
        return np.stack([part.min(axis=0) for part in parts])


def _span_for(count: int) -> int:
    """The panels in a cell: so many that there are at most 64 floors for each site."""
    return math.ceil(math.sqrt(count) / (8 * PANEL))


def arrange(
    table: DenseTable, rows: Integers, lens: Lens, job: Job, is_grouped: bool
) -> tuple[Integers, Cells]:
    """Group some rows by their nearest pivot, unless they are. Returns their order and cells."""
    power, cells = max(power_of(table.embedding.rule), 1), Cells(len(rows))

    def lengths(first: Integers, second: Integers) -> Floats:
        """Distances in the lens's unit, in the form that obeys the triangle inequality."""
        reduced = _joined(job, lambda part: table.reduced(first[part], table, second[part]), first)
        # A cap keeps the inequality, and keeps the floors within float32.
        with np.errstate(over="ignore"):
            return (reduced * lens.gauge.unit).clip(max=2.0**100) ** (1 / power)

    order: Integers = np.arange(len(rows))
    if is_grouped:
        step = _CELLS_PER_PIVOT * cells.size
        pivots, nearest = rows[::step], order // step
    else:
        pivots = rows[drawn(len(rows), math.isqrt(len(rows)))]
        find = partial(_nearest, lens, pivots=lens.pack(table, pivots))
        nearest = _joined(job, lambda part: find(lens.pack(table, rows[part])), rows)[: len(rows)]
    apart, away = all_pairs(pivots, lengths), lengths(pivots[nearest], rows)
    if not is_grouped:
        order = _by_group(np.argsort(tour(apart))[nearest], away)

    # Each cell lies in a ball around the pivot of its first row.
    centres = nearest[order[cells.starts]]
    spokes, hubs = away[order], centres.repeat(cells.size)[: len(rows)]
    strays = np.flatnonzero(hubs != nearest[order])
    spokes[strays] = lengths(pivots[hubs[strays]], rows[order[strays]])
    radii = np.maximum.reduceat(spokes, cells.starts) * (1 + _SLACK)
    radii += lens.gauge.dust ** (1 / power)
    for start in range(0, len(centres), 64):
        part = slice(start, start + 64)
        gaps = apart[centres[part]][:, centres] * (1 - _SLACK) - radii[part, None] - radii
        cells.floors[part] = gaps.clip(0) ** power
    return order, cells


def drawn(total: int, count: int) -> Integers:
    """Some numbers below the total. Even steps might fall in with a period of the rows."""
    return np.random.default_rng(0).choice(total, min(total, count), replace=False)


def _joined(job: Job, work: Callable[[slice], Integers | Floats], items: Integers) -> Any:
    parts = job.map(lambda start, stop: work(slice(start, stop)), len(items), _BLOCK)
    return np.concatenate(parts) if parts else np.empty(0)


def _nearest(lens: Lens, queries: Panels, pivots: Panels) -> Integers:
    """The pivot with the lowest bound for each row of the panels."""
    lists = make_shortlists(np.full(len(queries.margins), np.inf, np.float32), PANEL)
    lists.sites[:, 0] = 0  # For the padding.
    floors = np.zeros((len(queries.values), len(pivots.values)), np.float32)
    plan = Plan(1, np.arange(len(queries.values)), np.arange(len(pivots.values)), floors)
    sweep(lens, queries, pivots, plan, lists)
    # Ties can empty a list, but its first slot still names a pivot.
    bounds = np.where(np.arange(PANEL) < lists.lengths[:, None], lists.bounds, np.inf)
    return lists.sites[np.arange(len(bounds)), bounds.argmin(axis=1)]


def all_pairs(rows: Integers, measure: Callable[[Integers, Integers], Floats]) -> Floats:
    """The square matrix of distances among some rows."""
    first, second = np.triu_indices(len(rows))
    apart = np.empty((len(rows), len(rows)))
    apart[first, second] = apart[second, first] = measure(rows[first], rows[second])
    return apart


def tour(apart: Floats) -> Integers:
    """Prim's order, which finishes a cluster before it leaves."""
    reach, order = apart[0].copy(), np.zeros(len(apart), np.int64)
    for step in range(1, len(apart)):
        reach[order[:step]] = np.inf
        order[step] = reach.argmin()
        np.minimum(reach, apart[order[step]], out=reach)
    return order


def _by_group(groups: Integers, away: Floats) -> Integers:
    """Sort by group, but put outliers last, where they swell no cluster's cells."""
    order, sizes = np.lexsort((away, groups)), np.bincount(groups)
    medians = away[order[sizes.cumsum() - sizes // 2 - 1]]
    is_far = away[order] > 3 * medians[groups[order]]
    return np.r_[order[~is_far], order[is_far]]
