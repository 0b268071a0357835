"""The sieve for dense rows. Sites that are near each other share cells, so tiles can be skipped."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.lanes import WIDTH, rows_of_lanes
from valleys.search.tiles.gauge import Bounds, make_gauge, power_of
from valleys.search.tiles.panels import Panels, fill_panels, make_panels, roughen
from valleys.search.tiles.shortlists import (
    NO_FENCE,
    PANEL,
    Fence,
    Shortlists,
    make_shortlists,
)
from valleys.search.tiles.sieve import BLOCK_WORK, Sieve
from valleys.search.tiles.sweep import Plan, sweep
from valleys.search.tiles.tables import DenseTable
from valleys.space.embedding import Embedding
from valleys.space.rules import Powers
from valleys.space.sites import find_sites
from valleys.space.space import Space

_SAMPLE = 63  # Rows from which the centre and the zoom are taken.
_BLOCK_ROWS = 1024


class DenseSieve(Sieve):
    table: DenseTable

    def __init__(self, space: Space, embedding: Embedding, job: Job) -> None:
        self.table = DenseTable(space.points, embedding)
        sites = find_sites(space.points, space.units, job)
        columns = self.table.rows.points.shape[1]
        sample = sites.rows[_spaced(sites.size, _SAMPLE)]
        coordinates = embedding.coordinates(space.points[sample])[:, :columns]
        centre = np.sort(coordinates, axis=0)[len(sample) // 2]
        gauge = make_gauge(embedding.rule, np.abs(coordinates - centre).max(axis=1), columns)
        self._centre = np.pad(centre, (0, WIDTH))
        self._rule, self.gauge = roughen(embedding.rule, gauge, columns)
        self.cost = (columns + 8) * (16 if isinstance(embedding.rule, Powers) else 1)
        # The table of floors has at most 64 entries a site.
        self._span = math.ceil(math.sqrt(sites.size) / (8 * PANEL))
        self._cell_size = self._span * PANEL
        order, self._floors = self._arrange(sites.rows, job)
        self.sites = sites.take(order)
        self._cell_of_row = np.zeros(len(space), INDEX)
        self._cell_of_row[self.sites.rows] = np.arange(sites.size) // self._cell_size
        self._panels = make_panels(sites.size, columns)
        job.map(self._fill_own, sites.size, _BLOCK_ROWS)

    def _fill_own(self, start: int, stop: int) -> None:
        stop += -stop % PANEL
        values, margins = self._panels
        part = Panels(values[start // PANEL : stop // PANEL], margins[start:stop])
        self._fill(self.table, self.sites.rows[start:stop], part)

    def _fill(self, table: DenseTable, rows: Integers, panels: Panels) -> None:
        square = rows_of_lanes(WIDTH)
        fill_panels(self._rule, self.gauge, self._centre, table.rows, rows, panels, square)

    def _pack(self, table: DenseTable, rows: Integers) -> Panels:
        panels = make_panels(len(rows), table.rows.points.shape[1])
        self._fill(table, rows.astype(INDEX), panels)
        return panels

    def _sweep(
        self, queries: Panels, sites: Panels, plan: Plan, lists: Shortlists, fence: Fence
    ) -> None:
        tile = rows_of_lanes(PANEL).view(np.float32)
        sweep(self._rule, self.gauge.shrink, queries, sites, plan, lists, fence, tile)

    def _arrange(self, rows: Integers, job: Job) -> tuple[Integers, Bounds]:
        """Group the rows by their nearest pivot. Returns their order and the cells' floors."""
        pivots = rows[_spaced(len(rows), math.isqrt(len(rows)))]
        first, second = np.triu_indices(len(pivots), 1)
        apart = np.zeros((len(pivots), len(pivots)))
        apart[first, second] = apart[second, first] = self._lengths(
            pivots[first], pivots[second], job
        )
        find = partial(self._nearest, self._pack(self.table, pivots), rows)
        nearest, away = map(
            np.concatenate, zip(*job.map(find, len(rows), _BLOCK_ROWS), strict=True)
        )
        order = np.lexsort((away, np.argsort(_tour(apart))[nearest]))
        # Each cell lies in a ball around the pivot of its first row.
        firsts = np.arange(0, len(rows), self._cell_size)
        centres = nearest[order[firsts]]
        spokes = self._lengths(
            pivots[centres].repeat(self._cell_size)[: len(rows)], rows[order], job
        )
        return order, self._between_balls(apart, centres, np.maximum.reduceat(spokes, firsts))

    def _lengths(self, rows: Integers, others: Integers, job: Job) -> Floats:
        """Distances in rough units, and in the form that obeys the triangle inequality."""
        parts = job.map(
            lambda start, stop: self.table.reduced(
                rows[start:stop], self.table, others[start:stop]
            ),
            len(rows),
            4 * _BLOCK_ROWS,
        )
        with np.errstate(over="ignore"):
            reduced = np.concatenate([[], *parts]) * self.gauge.unit
        # Capping keeps the inequality, and keeps the floors within float32.
        return reduced.clip(max=2.0**100) ** (1 / max(power_of(self._rule), 1))

    def _between_balls(self, apart: Floats, centres: Integers, radii: Floats) -> Bounds:
        power = max(power_of(self._rule), 1)
        radii = radii * (1 + 2.0**-16) + self.gauge.dust ** (1 / power)
        floors = np.empty((len(centres), len(centres)), np.float32)
        for start in range(0, len(centres), 64):
            part = slice(start, start + 64)
            gaps = apart[centres[part]][:, centres] * (1 - 2.0**-16) - radii[part, None] - radii
            floors[part] = gaps.clip(0) ** power
        return floors

    def _nearest(
        self, pivots: Panels, rows: Integers, start: int, stop: int
    ) -> tuple[Integers, Bounds]:
        queries = self._pack(self.table, rows[start:stop])
        lists = make_shortlists(np.full(stop - start, np.inf, np.float32), WIDTH)
        cells = np.arange(len(queries.values)), np.arange(len(pivots.values))
        floors = np.zeros((len(queries.values), len(pivots.values)), np.float32)
        self._sweep(queries, pivots, Plan(1, *cells, floors, False), lists, NO_FENCE)
        bounds = np.where(np.arange(WIDTH) < lists.lengths[:, None], lists.bounds, np.inf)
        # Ties can empty a list, but its first slot still names one of them.
        slots = np.arange(stop - start), bounds.argmin(axis=1)[: stop - start]
        return lists.sites[slots], lists.bounds[slots]

    def shortlist_all(self, ceilings: Bounds, room: int, job: Job) -> Shortlists:
        lists = make_shortlists(ceilings, room)
        # Two blocks fit in a core's cache, and there are enough of them for all the threads.
        rows = min((1 << 17) // self.cost, 2048, self.sites.size // (4 * job.threads))
        size, cells = max(1, rows // self._cell_size), np.arange(len(self._floors))
        blocks = np.split(cells, cells[size::size])
        most = max(1, BLOCK_WORK // (self.cost * (size * self._cell_size) ** 2))

        def work(pairs: list[tuple[int, int]], start: int, stop: int) -> None:
            for first, second in pairs[start:stop]:
                # Going outwards from the diagonal, the ceilings fall at once.
                plan = Plan(
                    self._span, blocks[first][::-1].copy(), blocks[second], self._floors, True
                )
                self._sweep(self._panels, self._panels, plan, lists, NO_FENCE)

        with job.stage("Neighbours", len(blocks) * (len(blocks) + 1) // 2) as advance:
            for pairs in _rounds(len(blocks)):
                share = min(most, -(-len(pairs) // (2 * job.threads)))
                job.map(partial(work, pairs), len(pairs), share)
                advance(len(pairs))
        self._floors = np.triu(self._floors) + np.triu(self._floors, 1).T
        return lists

    def shortlist(
        self,
        table: DenseTable,
        rows: Integers,
        ceilings: Bounds,
        room: int,
        fence: Fence = NO_FENCE,
    ) -> Shortlists:
        firsts = np.arange(0, len(rows), self._cell_size)
        if table is self.table:
            floors = self._floors_from(rows, firsts, fence)
            site_cells = floors.min(axis=0).argsort()
        else:
            floors = np.zeros((len(firsts), len(self._floors)), np.float32)
            site_cells = _spaced(len(self._floors), len(self._floors))
        if len(fence.of_sites):
            # Up to the nearest cell that can be skipped, a higher ceiling costs no more tiles.
            needed = np.maximum.reduceat(ceilings, firsts)[:, None]
            ceilings = np.where(floors >= needed, floors, np.inf).min(axis=1)
            ceilings = ceilings.repeat(self._cell_size)[: len(rows)]
        lists = make_shortlists(ceilings, room)
        plan = Plan(self._span, np.arange(len(firsts)), site_cells, floors, False)
        self._sweep(self._pack(table, rows), self._panels, plan, lists, fence)
        return lists

    def _floors_from(self, rows: Integers, firsts: Integers, fence: Fence) -> Bounds:
        """The floors for cells of own rows, which may come from anywhere."""
        cells = self._cell_of_row[rows]
        own = fence.of_lists[: len(rows)] if len(fence.of_sites) else cells
        is_new = np.r_[True, (cells[1:] != cells[:-1]) | (own[1:] != own[:-1])]
        is_new[firsts] = True
        floors = self._floors[cells[is_new]]
        if len(fence.of_sites):
            starts, theirs = (
                np.arange(0, self.sites.size, self._cell_size),
                fence.of_sites[: self.sites.size],
            )
            lowest, highest = (
                np.minimum.reduceat(theirs, starts),
                np.maximum.reduceat(theirs, starts),
            )
            floors[own[is_new, None] == np.where(lowest == highest, lowest, -1)] = np.inf
        return np.stack(
            [part.min(axis=0) for part in np.split(floors, is_new.cumsum()[firsts[1:]] - 1)]
        )


def _spaced(total: int, count: int) -> Integers:
    """Some numbers below the total. They are drawn, since rows often repeat with a period."""
    return np.random.default_rng(0).choice(total, min(total, count), replace=False)


def _tour(apart: Floats) -> Integers:
    """Prim's order, which finishes a cluster before it leaves."""
    reach, tour = apart[0].copy(), np.zeros(len(apart), np.int64)
    for step in range(1, len(apart)):
        reach[tour[:step]] = np.inf
        tour[step] = reach.argmin()
        np.minimum(reach, apart[tour[step]], out=reach)
    return tour


def _rounds(count: int) -> Iterator[list[tuple[int, int]]]:
    """Yield all pairs of blocks, each with itself first, in rounds whose pairs share no block."""
    yield [(block, block) for block in range(count)]
    for total in range(count):
        partners = enumerate((total - block) % count for block in range(count))
        if pairs := [(first, second) for first, second in partners if first < second]:
            yield pairs
