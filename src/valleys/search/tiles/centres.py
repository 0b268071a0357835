"""Groups of similar rows, whose centres put the sites in order and give the first floors.

Lengths are in the unit of the bounds, and obey the triangle inequality.
"""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sorted_by
from valleys.search.tiles.bounds import Bounds, power_of
from valleys.search.tiles.cells import Cells
from valleys.search.tiles.panels import Panels
from valleys.search.tiles.pivots import group_rows, middles, nearest_in_runs, nearest_pivots
from valleys.search.tiles.quantiser import Quantiser
from valleys.space.pairs import DenseVectors, all_pairs, tour
from valleys.space.rules import Squares

_BLOCK_CELLS = 1 << 17
_CELLS_PER_GROUP = 4
_SLACK = 2.0**-16  # Far more than exact distances and float32 floors are rounded by.


class Balls(NamedTuple):
    """Each cell lies in a ball around the centre of its first row's group."""

    quantiser: Quantiser
    power: float  # Of a length, which gives a reduced distance.
    centres: Panels
    ranks: Integers  # By centre: its place in an order that keeps similar ones together.
    homes: Integers  # By cell: its centre.
    radii: Bounds

    def clearances(self, rows: Panels, span: int) -> Bounds:
        """By cell of some rows and by centre, a length that no row of the cell is nearer than."""
        bounds, _ = nearest_in_runs(self.quantiser, rows, span, self.centres)
        return bounds.clip(0) ** (1 / self.power) * (1 - _SLACK)

    @np.errstate(all="ignore")
    def floors_from(self, rows: Panels, span: int) -> Bounds:
        """The floors between the cells of any other rows and these cells."""
        gaps = self.clearances(rows, span).take(self.homes, axis=1) - self.radii
        return np.fmax(gaps, 0) ** self.power

    def order(self, rows: Panels, count: int, job: Job) -> Integers:
        """An order of other rows in which they make tight cells."""
        bounds, groups = nearest_pivots(self.quantiser, self.centres, rows, count, job)
        away = np.fmax(bounds, 0) ** (1 / self.power)
        return _by_group(self.ranks[groups], away.astype(np.float32, copy=False))


def arrange(
    points: Any,
    vectors: DenseVectors,
    rows: Integers,
    quantiser: Quantiser,
    job: Job,
    is_grouped: bool,
) -> tuple[Integers, Panels, Cells, Balls]:
    """Put rows that are alike together, unless they are. Returns their order, and their cells."""
    cells, power = Cells(len(rows)), max(power_of(vectors.transform.rule), 1)
    order: Integers = np.arange(len(rows))
    panels = quantiser.pack(vectors, rows, job)
    if is_grouped:
        groups = order // (_CELLS_PER_GROUP * cells.size)
    else:
        groups = group_rows(panels, len(rows), quantiser, job)
    centres, bound = vectors.like(middles(points, rows, groups, job)), quantiser.error_bound

    def lengths(own: Integers, others: DenseVectors, partners: Integers) -> Bounds:
        """For each of some centres, a length that its partner is not further away than."""

        @np.errstate(over="ignore")
        def measure(start: int, stop: int) -> Bounds:
            reduced = centres.reduced(own[start:stop], others, partners[start:stop]) * bound.unit
            length = reduced ** (1 / power) + bound.underflow ** (1 / power)
            return (length * (1 + _SLACK)).astype(np.float32)

        parts = job.map(measure, len(own), 1 + _BLOCK_CELLS // vectors.columns)
        return np.concatenate([np.empty(0, np.float32), *parts])

    numbers = np.arange(len(centres.rows.points))
    apart = all_pairs(numbers, lambda one, other: lengths(one, centres, other))
    away, ranks = lengths(groups, vectors, rows), np.argsort(tour(apart))
    if not is_grouped:
        order = _by_group(ranks[groups], away)
        panels = panels.take(order, job)
    rows, groups, away = (job.take(values, order) for values in (rows, groups, away))
    homes = groups[cells.starts]
    others = np.flatnonzero(groups != homes.repeat(cells.size)[: len(rows)])
    away[others] = lengths(homes[others // cells.size], vectors, rows[others])
    radii = np.maximum.reduceat(away, cells.starts)
    balls = Balls(quantiser, power, quantiser.pack(centres, numbers), ranks, homes, radii)
    is_squares = isinstance(vectors.transform.rule, Squares)
    fill_floors(cells, balls, panels, apart.astype(np.float32), is_squares, job)
    return order, panels, cells, balls


def fill_floors(
    cells: Cells, balls: Balls, panels: Panels, apart: Bounds, is_squares: bool, job: Job
) -> None:
    """Derive the floors between the cells, given the lengths between their centres."""
    parts = job.map(
        lambda start, stop: balls.clearances(panels.part(start, stop), cells.span),
        len(panels.values),
        16 * cells.span,
    )
    clearances, homes, radii = np.concatenate(parts), balls.homes, balls.radii

    @np.errstate(all="ignore")
    def fill(start: int, stop: int) -> None:
        own_homes, own_radii = homes[start:stop], radii[start:stop, None]
        there, back = clearances[start:stop].take(homes, 1), clearances.T[own_homes]
        gaps = np.maximum(there - radii, back - own_radii)
        if is_squares:
            # The gap along the line between the centres. In many columns a ball reaches along
            # any one line far less than its radius, so this is much the sharper floor.
            leads = there**2 - own_radii**2 + (back**2 - radii**2)
            gaps = np.fmax(gaps, leads / (2 * apart[own_homes].take(homes, 1)))
        cells.floors[start:stop] = gaps.clip(0) ** balls.power

    job.map(fill, len(homes), 1 + _BLOCK_CELLS // (2 * len(homes)))


def _by_group(groups: Integers, away: Bounds) -> Integers:
    """Sort by group, but put outliers last, where they swell no cluster's cells."""
    # The high bits of a length rise with it, and one key sorts several times as fast as two.
    order, sizes = sorted_by(groups << 16 | away.view(np.int32) >> 15), np.bincount(groups)
    medians = away[order[sizes.cumsum() - sizes // 2 - 1]]
    is_far = away[order] / 3 > medians[groups[order]]
    return np.r_[order[~is_far], order[is_far]]
