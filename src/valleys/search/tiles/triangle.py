"""Sweeping over all pairs of sites once, in blocks, such that no two threads touch one list."""

from collections.abc import Iterator
from functools import partial
from threading import RLock

import numpy as np

from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.search.tiles.cells import Cells
from valleys.search.tiles.panels import Panels
from valleys.search.tiles.quantiser import Quantiser
from valleys.search.tiles.shortlists import PANEL, Shortlists
from valleys.search.tiles.sweep import Schedule, sweep

_CACHE_BYTES = 1 << 19
_MOST_ROUNDS = 32  # Between two looks at which pairs of blocks can still matter.


def sweep_triangle(
    quantiser: Quantiser, panels: Panels, cells: Cells, lists: Shortlists, job: Job
) -> None:
    # A block fits in a core's cache, and there are enough of them for all the threads.
    rows = PANEL * _CACHE_BYTES // panels.values[0].nbytes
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
                sweep(quantiser, panels, panels, schedule, lists)

    with job.stage("Neighbours", len(blocks) * (len(blocks) + 1) // 2) as advance:
        for pairs in _rounds(len(blocks)):
            cutoffs = np.maximum.reduceat(lists.cutoffs, cells.starts[firsts])
            near = pairs[floors[*pairs.T] < cutoffs[pairs].max(axis=1)]
            job.map(partial(work, near), len(near), 1)
            advance(len(pairs))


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
