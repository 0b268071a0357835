"""The walk of OPTICS over (level, length) pairs, which HiSC, HiCO and DiSH share.

The level is about the dimension of the least subspace that holds two rows, and the length is their
distance within it. Pairs compare by level first. No index prunes such a distance, so each row is
measured against all others, a tile of lanes at a time, and nothing but the keys is stored.
"""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    load,
    lowest_bit,
    rows_of_lanes,
    store,
    where,
)
from valleys.subspace.cores import find_cores, make_shortlist
from valleys.subspace.models import LENGTH, LEVEL, Model, measure, precedes

# Multiplications between two chances for Ctrl-C: about 0.05 s.
BLOCK_WORK = 2**28


class Walk(NamedTuple):
    order: Integers
    keys: Floats  # (row, LEVEL or LENGTH)
    predecessor: Integers
    cores: Floats  # (row, LEVEL or LENGTH)

    @property
    def levels(self) -> Integers:
        """The level at which each row was reached, and -1 for the first."""
        return np.where(self.predecessor < 0, -1, self.keys[:, LEVEL]).astype(np.intp)


class Front(NamedTuple):
    """The unvisited rows, by tile and lane."""

    rows: Integers
    levels: Floats
    lengths: Floats
    predecessor: Integers
    waiting: Integers  # By tile: the mask of the lanes that are still unvisited.


def walk(model: Model, min_samples: int, job: Job, scratch_rows: int = 0) -> Walk:
    """Visit all rows from row 0, always taking the least key and among equals the lowest row."""
    count, columns = model.points.shape
    # Sorted by dimension, a tile's rows cost the same, and the search for a core can stop early.
    # The shuffle changes no result. In a sorted table, row after row would be the nearest so far.
    rows = np.lexsort((np.random.default_rng(0).permutation(len(model.points)), model.dimensions))
    block = max(1, BLOCK_WORK // (count * columns * (1 + scratch_rows // 4)))
    result = Walk(
        order=np.zeros(count, np.intp),
        keys=np.full((count, 2), np.inf),
        predecessor=np.full(count, -1),
        cores=np.zeros((count, 2)),
    )
    if min_samples > 1:
        tiles = _tile_model(model, rows)

        def work(start: int, stop: int) -> None:
            shortlist, scratch = make_shortlist(min_samples), rows_of_lanes(scratch_rows)
            find_cores(model, tiles, scratch, shortlist, result.cores, start, stop)

        job.map(work, count, min(block, 256), "core distances")

    scratch, done = rows_of_lanes(scratch_rows), 1
    with job.stage("ordering", count - 1) as advance:
        while done < count:
            # Visited rows are dead weight in the tiles, so we repack after each sixth of them.
            rows = rows[~np.isin(rows, result.order[:done], kind="table")]
            tiles, front = _tile_model(model, rows), _front(result, rows)
            repack_at = min(count, done + max(len(rows) // 6, 256))
            while done < repack_at:
                stop = min(done + block, repack_at)
                _visit(model, tiles, scratch, front, result, done, stop)
                advance(stop - done)
                done = stop
            result.keys[rows, LEVEL] = front.levels.flat[: len(rows)]
            result.keys[rows, LENGTH] = front.lengths.flat[: len(rows)]
            result.predecessor[rows] = front.predecessor.flat[: len(rows)]
    return result


def _tile(values: np.ndarray, rows: Integers) -> np.ndarray:
    """Lay these rows out in tiles. Copies of the last row fill the last tile."""
    padded = np.pad(rows, (0, -len(rows) % WIDTH), mode="edge").reshape(-1, WIDTH)
    return np.ascontiguousarray(np.moveaxis(values[padded], 1, -1))


def _tile_model(model: Any, rows: Integers) -> Any:
    return model._make(_tile(part, rows) if np.ndim(part) else part for part in model)


def _front(result: Walk, rows: Integers) -> Front:
    by_row = np.arange(len(result.order)), *result.keys.T, result.predecessor
    filled = np.minimum(len(rows) - np.arange(0, len(rows), WIDTH), WIDTH)
    return Front._make([*(_tile(values, rows) for values in by_row), (1 << filled) - 1])


@kernel
def _visit(
    model: Model, tiles: Model, scratch: Floats, front: Front, result: Walk, start: int, stop: int
) -> None:
    """Fill these positions of the order. A visited row's key stays in the front, unchanged."""
    for position in range(start, stop):
        row = result.order[position - 1]
        best, best_tile, best_lane = (np.inf, np.inf, 0), 0, 0
        for tile in range(len(front.rows)):
            levels, lengths = measure(model, row, tiles, tile, scratch)
            levels, lengths = _relax(front, tile, result, row, levels, lengths)
            rivals = front.waiting[tile] & ~precedes(best[0], best[1], levels, lengths)
            while rivals:
                at = lowest_bit(rivals)
                rival = (front.levels[tile, at], front.lengths[tile, at], front.rows[tile, at])
                if rival < best:
                    best, best_tile, best_lane = rival, tile, at
                rivals &= rivals - 1
        result.order[position] = best[2]
        front.waiting[best_tile] &= ~(1 << best_lane)


@inline
def _relax(
    front: Front, tile: int, result: Walk, row: int, levels: Lanes, lengths: Lanes
) -> tuple[Lanes, Lanes]:
    """Offer a tile's rows these pairs, raised to the row's core. Return their keys."""
    core_level, core_length = result.cores[row, LEVEL], result.cores[row, LENGTH]
    in_core = precedes(levels, lengths, core_level, core_length)
    levels, lengths = where(in_core, core_level, levels), where(in_core, core_length, lengths)
    old_levels, old_lengths = load(front.levels, (tile, 0)), load(front.lengths, (tile, 0))
    better = precedes(levels, lengths, old_levels, old_lengths) & front.waiting[tile]
    levels, lengths = where(better, levels, old_levels), where(better, lengths, old_lengths)
    store(front.levels, (tile, 0), levels)
    store(front.lengths, (tile, 0), lengths)
    store(front.predecessor, (tile, 0), where(better, row, load(front.predecessor, (tile, 0))))
    return levels, lengths
