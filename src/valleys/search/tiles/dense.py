"""The sieve for dense rows, which bounds pairs a tile at a time."""

from collections.abc import Iterator
from functools import partial
from threading import RLock

import numpy as np

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.job import Job
from valleys.search.tiles.cells import all_pairs, arrange
from valleys.search.tiles.gauge import Bounds
from valleys.search.tiles.panels import make_lens
from valleys.search.tiles.pivots import drawn
from valleys.search.tiles.rough import bound_cost
from valleys.search.tiles.shortlists import NO_FENCE, PANEL, Fence, Shortlists, make_shortlists
from valleys.search.tiles.sieve import BLOCK_WORK, Sieve
from valleys.search.tiles.sweep import Plan, sweep
from valleys.search.tiles.tables import DenseTable
from valleys.space.embedding import Embedding
from valleys.space.sites import find_sites
from valleys.space.space import Space

_CACHE_BYTES = 1 << 19
_MOST_ROUNDS = 32  # Between two looks at which pairs of blocks can still matter.
_SAMPLE = 63  # Rows to which the lens is fitted.


class DenseSieve(Sieve):
    table: DenseTable

    def __init__(
        self, space: Space, embedding: Embedding, job: Job, is_grouped: bool = False
    ) -> None:
        self.table = DenseTable(space.points, embedding)
        sites, columns = find_sites(space.points, space.units, job), self.table.columns
        sample = sites.rows[drawn(sites.size, _SAMPLE)]
        apart = all_pairs(sample, lambda one, other: self.table.reduced(one, self.table, other))
        # An angular metric's last coordinate is left to the exact distances.
        coordinates = embedding.coordinates(space.points[sample])[:, :columns]
        self.lens = make_lens(embedding.rule, coordinates, apart)
        self.gauge = self.lens.gauge
        self.cost = int(bound_cost(embedding.rule, columns))
        order, self.panels, self.cells = arrange(
            space.points, self.table, sites.rows, self.lens, job, is_grouped
        )
        self.sites = sites.take(order)
        self._shuffled = drawn(len(self.cells.starts), len(self.cells.starts))
        self._site_of_row = np.zeros(len(space), INDEX)
        self._site_of_row[self.sites.rows] = np.arange(sites.size)

    def shortlist(
        self,
        table: DenseTable,
        rows: Integers,
        ceilings: Bounds,
        room: int,
        fence: Fence = NO_FENCE,
    ) -> Shortlists:
        cells, count = self.cells, len(self.cells.starts)
        firsts = np.arange(0, len(rows), cells.size)
        if table is self.table:
            floors = cells.floors_from(self._site_of_row[rows], fence)
            site_cells = floors.min(axis=0).argsort()
        else:
            # Met in their order, the sites would come nearer and nearer, and all be noted.
            floors, site_cells = np.zeros((len(firsts), count), np.float32), self._shuffled
        if fence.is_up:
            # Up to the nearest cell that can be skipped, a higher ceiling costs no more tiles.
            needed = np.maximum.reduceat(ceilings, firsts)[:, None]
            ceilings = np.where(floors >= needed, floors, np.inf).min(axis=1)
            ceilings = ceilings.repeat(cells.size)[: len(rows)]
        lists = make_shortlists(ceilings, room)
        if (floors.min(axis=1) < np.maximum.reduceat(ceilings, firsts)).any():
            plan = Plan(cells.span, np.arange(len(firsts)), site_cells, floors)
            sweep(self.lens, self.lens.pack(table, rows), self.panels, plan, lists, fence)
        return lists

    def shortlist_all(self, ceilings: Bounds, room: int, job: Job) -> Shortlists:
        lists = make_shortlists(ceilings, room)
        self._sweep_all(lists, job, "Neighbours")
        return lists

    def expect(self, askers: Integers, ceilings: Bounds, job: Job) -> None:
        """Sharpen the floors that many of the askers would look beyond, once for all rounds."""
        cells = self.cells
        needed, homes = np.zeros(len(cells.starts), np.float32), askers // cells.size
        np.maximum.at(needed, homes, ceilings)
        needed[np.bincount(homes, minlength=len(needed)) < cells.size // 4] = 0
        if not needed.any():
            return
        is_wanted = cells.is_loose & ((cells.floors < needed) | (cells.floors < needed[:, None]))
        # With fewer, the askers' own sweeps cost less than a pass over the floors.
        if np.count_nonzero(is_wanted) * self.cost > 4 * is_wanted.size:
            # Lists that take nothing skip all tiles but those whose floors are negative.
            cells.floors[is_wanted] = -1
            self._sweep_all(make_shortlists(np.zeros(cells.count, np.float32), 1), job)

    def _sweep_all(self, lists: Shortlists, job: Job, title: str = "") -> None:
        """Sweep the upper triangle in blocks, such that no two threads touch the same list."""
        cells, before = self.cells, self.cells.floors.copy()
        # A block fits in a core's cache, and there are enough of them for all the threads.
        rows = PANEL * _CACHE_BYTES // self.panels.values[0].nbytes
        rows = min(rows, 2048, cells.count // (4 * job.threads))
        size, numbers = max(1, rows // cells.size), np.arange(len(cells.starts))
        blocks = np.split(numbers, numbers[size::size])
        most = max(1, BLOCK_WORK // (self.cost * (size * cells.size) ** 2))

        firsts, locks = numbers[::size], [RLock() for _ in blocks]
        lowest = [part.min(axis=0) for part in np.split(before, firsts[1:])]
        floors = np.minimum.reduceat(lowest, firsts, axis=1)

        def work(pairs: Integers, start: int, stop: int) -> None:
            for first, second in pairs[start:stop]:
                # Going outwards from the diagonal, the ceilings fall at once.
                outwards = blocks[first][::-1].copy()
                plan = Plan(cells.span, outwards, blocks[second], cells.floors, is_mirrored=True)
                with locks[first], locks[second]:
                    sweep(self.lens, self.panels, self.panels, plan, lists)

        with job.stage(title, len(blocks) * (len(blocks) + 1) // 2) as advance:
            for pairs in _rounds(len(blocks)):
                ceilings = np.maximum.reduceat(lists.ceilings, cells.starts[firsts])
                near = pairs[floors[*pairs.T] < ceilings[pairs].max(axis=1)]
                job.map(partial(work, near), len(near), most, least=1)
                advance(len(pairs))
        cells.is_loose &= cells.floors == before


def _rounds(count: int) -> Iterator[Integers]:
    """Yield all pairs of blocks, the lower first, a few rounds at a time.

    The pairs of a round share no block, so threads seldom wait. Blocks that are close in the order
    are alike, and they mostly meet early.
    """
    blocks, start = np.arange(count), 0
    while start < 1 << (count - 1).bit_length():
        stop = start + min(start + 1, _MOST_ROUNDS)
        partners = blocks ^ np.arange(start, stop)[:, None]
        is_pair = (blocks <= partners) & (partners < count)
        yield np.stack([is_pair.nonzero()[1], partners[is_pair]], axis=1)
        start = stop
