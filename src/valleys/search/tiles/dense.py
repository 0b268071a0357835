"""The filter for dense rows, which bounds pairs a tile at a time."""

from collections.abc import Iterator
from functools import partial
from threading import RLock

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.search.costs import bound_products
from valleys.search.tiles.bounds import Bounds
from valleys.search.tiles.cells import arrange
from valleys.search.tiles.filter import CandidateFilter
from valleys.search.tiles.gaps import find_gaps
from valleys.search.tiles.panels import Panels
from valleys.search.tiles.pivots import drawn
from valleys.search.tiles.quantiser import SAMPLE, fit_quantiser
from valleys.search.tiles.shortlists import (
    NO_MASK,
    PANEL,
    ComponentMask,
    Shortlists,
    make_shortlists,
)
from valleys.search.tiles.sweep import Schedule, sweep
from valleys.space.pairs import DenseVectors
from valleys.space.sites import find_sites
from valleys.space.space import Space

_CACHE_BYTES = 1 << 19
_MOST_ROUNDS = 32  # Between two looks at which pairs of blocks can still matter.


class DenseFilter(CandidateFilter):
    vectors: DenseVectors

    def __init__(
        self, space: Space, job: Job, is_grouped: bool = False, may_close: bool = False
    ) -> None:
        embedding = space.embedded
        self.vectors = DenseVectors(space.points, embedding)
        sites, columns = find_sites(space.points, space.units, job), self.vectors.columns
        sample = sites.rows[drawn(sites.size, SAMPLE)]
        self._gaps = find_gaps(self.vectors, sites.rows, sample) if may_close else None
        # The tree that looks across the gaps tells sites apart by their coordinates.
        if self._gaps and _count_places(space, job) < sites.size:
            self._gaps = None
        points, closed = space.points, self.vectors
        if self._gaps:
            closed, self.reach = self._gaps.close(self.vectors), self._gaps.reach
            points = closed.rows.points
        self.quantiser = fit_quantiser(closed, sample)
        self.error_bound = self.quantiser.error_bound
        self.cost = int(bound_products(embedding.rule, columns))
        order, self.panels, self.cells = arrange(
            points, closed, sites.rows, self.quantiser, job, is_grouped
        )
        self.sites = sites.take(order)
        self._shuffled = drawn(len(self.cells.starts), len(self.cells.starts))
        self._site_of_row = np.zeros(len(space), INDEX)
        self._site_of_row[self.sites.rows] = np.arange(sites.size)

    def shortlist(
        self,
        vectors: DenseVectors,
        rows: Integers,
        cutoffs: Bounds,
        room: int,
        component_mask: ComponentMask = NO_MASK,
    ) -> Shortlists:
        cells, count = self.cells, len(self.cells.starts)
        firsts = np.arange(0, len(rows), cells.size)
        if vectors is self.vectors:
            floors = cells.floors_from(self._site_of_row[rows], component_mask)
            site_cells = floors.min(axis=0).argsort()
        else:
            # Met in their order, the sites would come nearer and nearer, and all be noted.
            floors, site_cells = np.zeros((len(firsts), count), np.float32), self._shuffled
        if component_mask.is_set:
            # Up to the nearest cell that can be skipped, a higher cutoff costs no more tiles.
            needed = np.maximum.reduceat(cutoffs, firsts)[:, None]
            cutoffs = np.where(floors >= needed, floors, np.inf).min(axis=1)
            cutoffs = cutoffs.repeat(cells.size)[: len(rows)]
        lists = make_shortlists(cutoffs, room)
        if (floors.min(axis=1) < np.maximum.reduceat(cutoffs, firsts)).any():
            schedule = Schedule(cells.span, np.arange(len(firsts)), site_cells, floors)
            sweep(
                self.quantiser,
                self._pack(vectors, rows),
                self.panels,
                schedule,
                lists,
                component_mask,
            )
        return lists

    def _pack(self, vectors: DenseVectors, rows: Integers) -> Panels:
        if vectors is self.vectors:
            return self.panels.take(self._site_of_row[rows])
        if self._gaps:
            vectors, rows = self._gaps.close(vectors, rows), np.arange(len(rows))
        return self.quantiser.pack(vectors, rows)

    def shortlist_all(self, cutoffs: Bounds, room: int, job: Job) -> Shortlists:
        """Sweep the upper triangle in blocks, such that no two threads touch the same list."""
        cells, lists = self.cells, make_shortlists(cutoffs, room)
        # A block fits in a core's cache, and there are enough of them for all the threads.
        rows = PANEL * _CACHE_BYTES // self.panels.values[0].nbytes
        rows = min(rows, 2048, cells.count // (4 * job.threads))
        size, numbers = max(1, rows // cells.size), np.arange(len(cells.starts))
        blocks = np.split(numbers, numbers[size::size])
        firsts, locks = numbers[::size], [RLock() for _ in blocks]
        lowest = [part.min(axis=0) for part in np.split(cells.floors, firsts[1:])]
        floors = np.minimum.reduceat(lowest, firsts, axis=1)

        def work(pairs: Integers, start: int, stop: int) -> None:
            for first, second in pairs[start:stop]:
                # Going outwards from the diagonal, the cutoffs fall at once.
                outwards = blocks[first][::-1].copy()
                schedule = Schedule(
                    cells.span, outwards, blocks[second], cells.floors, is_mirrored=True
                )
                with locks[first], locks[second]:
                    sweep(self.quantiser, self.panels, self.panels, schedule, lists)

        with job.stage("Neighbours", len(blocks) * (len(blocks) + 1) // 2) as advance:
            for pairs in _rounds(len(blocks)):
                cutoffs = np.maximum.reduceat(lists.cutoffs, cells.starts[firsts])
                near = pairs[floors[*pairs.T] < cutoffs[pairs].max(axis=1)]
                job.map(partial(work, near), len(near), 1)
                advance(len(pairs))
        return lists


def _count_places(space: Space, job: Job) -> int:
    return find_sites(space.embedded.coordinates(space.points), space.units, job).size


def _rounds(count: int) -> Iterator[Integers]:
    """Yield all pairs of blocks, the lower first, a few rounds at a time.

    The pairs of a round share no block, so threads seldom wait. Blocks that are close in the order
    are alike, and they mostly meet early.
    """
    blocks, start = np.arange(count), 0
    while start < 1 << (count - 1).bit_length():
        stop = start + (_MOST_ROUNDS if start else 2)
        partners = blocks ^ np.arange(start, stop)[:, None]
        is_pair = (blocks <= partners) & (partners < count)
        yield np.stack([is_pair.nonzero()[1], partners[is_pair]], axis=1)
        start = stop
