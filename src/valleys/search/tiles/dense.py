"""The filter for dense rows, which bounds pairs a tile at a time."""

from copy import copy
from functools import cache, partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.search.costs import bound_products
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.centres import arrange
from valleys.search.tiles.filter import BLOCK_WORK, CandidateFilter
from valleys.search.tiles.gaps import find_gaps
from valleys.search.tiles.panels import Panels
from valleys.search.tiles.quantiser import SAMPLE, Quantiser, fit_quantiser
from valleys.search.tiles.shortlists import (
    NO_MASK,
    ComponentMask,
    Shortlists,
    make_shortlists,
)
from valleys.search.tiles.sweep import Schedule, sweep
from valleys.search.tiles.triangle import sweep_triangle
from valleys.search.tree.search import TreeSearch
from valleys.space.pairs import DenseVectors
from valleys.space.sites import find_sites
from valleys.space.space import Space


class DenseFilter(CandidateFilter):
    vectors: DenseVectors
    block_work = 8 * BLOCK_WORK  # Most tiles may be skipped, and each block looks at all cells.
    _outside_floors: Bounds | None = None

    def __init__(
        self, space: Space, job: Job, of_run: Quantiser | None = None, may_close: bool = False
    ) -> None:
        """A run brings its quantiser, and its rows are in order already."""
        transform = space.known_transform
        self.vectors = DenseVectors(space.points, transform)
        sites, columns = find_sites(space.points, space.units, job), self.vectors.columns
        sample = sites.rows[sample_indices(sites.size, SAMPLE)]
        self.gaps = find_gaps(self.vectors, sites.rows, sample) if may_close else None
        points, closed = space.points, self.vectors
        if self.gaps:
            closed = self.gaps.close(self.vectors)
            # A tree looks across the gaps, and its order of the sites serves the tiles too.
            self.tree = TreeSearch(space, job)
            points, sites = closed.rows.points, self.tree.sites
        self.quantiser = of_run or fit_quantiser(closed, sample)
        self.error_bound = self.quantiser.error_bound
        self.cost = int(bound_products(transform.rule, columns))
        order, self.panels, self.cells, self._balls = arrange(
            points, closed, sites.rows, self.quantiser, job, is_grouped=bool(of_run or self.gaps)
        )
        self.sites = sites.take(order, job)

        self._shuffled = sample_indices(len(self.cells.starts), len(self.cells.starts))
        self._site_of_row = np.zeros(len(space), INDEX)
        self._site_of_row[self.sites.rows] = np.arange(sites.size)

    def with_floors(self, floors: Floats) -> "DenseFilter":
        """This filter for outside rows that have these floors for equal parts of the sites."""
        informed = copy(self)
        informed._outside_floors = self.error_bound.floors(self.vectors.transform.rule, floors)
        return informed

    def query_order(self, vectors: DenseVectors, rows: Integers, job: Job) -> Integers:
        if len(rows) <= self.cells.size:
            return rows
        return rows[self._balls.order(self._pack(vectors, rows, job), len(rows), job)]

    def shortlist(
        self,
        vectors: DenseVectors,
        rows: Integers,
        cutoffs: Bounds,
        room: int,
        component_mask: ComponentMask = NO_MASK,
    ) -> Shortlists:
        cells, panels = self.cells, cache(partial(self._pack, vectors, rows))
        if vectors is self.vectors:
            own_cells = self._site_of_row[rows] // cells.size
            floors = cells.floors_from(cells.floors, own_cells, component_mask)
        elif self._outside_floors is not None:
            known = cells.least_by_cell(self._outside_floors[rows])
            floors = cells.floors_from(known, np.arange(len(rows)), component_mask)
        else:
            floors = self._balls.floors_from(panels(), cells.span)
        needed = np.maximum.reduceat(cutoffs, np.arange(0, len(rows), cells.size))
        is_far: Any = floors >= needed[:, None]
        if component_mask.is_set:
            # Up to the nearest cell that can be skipped, a higher cutoff costs no more tiles.
            cutoffs = np.where(is_far, floors, np.inf).min(axis=1).repeat(cells.size)[: len(rows)]
        lists = make_shortlists(cutoffs, room)
        # In their own order the sites would get ever nearer, and each would go on the lists.
        near = self._shuffled[~is_far.all(axis=0)[self._shuffled]]
        if len(near):
            near = near[floors.min(axis=0)[near].argsort(kind="stable")]
            schedule = Schedule(cells.span, np.arange(len(floors)), near, floors)
            sweep(self.quantiser, panels(), self.panels, schedule, lists, component_mask)
        return lists

    def _pack(self, vectors: DenseVectors, rows: Integers, job: Job | None = None) -> Panels:
        if vectors is self.vectors:
            return self.panels.take(self._site_of_row[rows])
        if self.gaps:
            vectors, rows = self.gaps.close(vectors, rows), np.arange(len(rows))
        return self.quantiser.pack(vectors, rows, job)

    def shortlist_all(self, cutoffs: Bounds, room: int, job: Job) -> Shortlists:
        lists = make_shortlists(cutoffs, room)
        sweep_triangle(self.quantiser, self.panels, self.cells, lists, job)
        return lists
