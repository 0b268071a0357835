"""The core of each row: its ``min_samples``-th least (level, length) pair."""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, count_bits, first_lanes, load, spread, store_packed
from valleys.search.settle import Pool, add_to_pool, make_pool, select
from valleys.subspace.models import LENGTH, LEVEL, Model, measure, precedes


class Shortlist(NamedTuple):
    """The pairs that precede a bound on the core. When they pile up, the bound is lowered."""

    rank: int
    most: int
    pairs: Floats  # (LEVEL or LENGTH, entry)
    pool: Pool


def make_shortlist(rank: int) -> Shortlist:
    most = 2 * rank + WIDTH
    return Shortlist(rank, most, np.empty((2, most + 2 * WIDTH)), make_pool(most + WIDTH))


@kernel
def find_cores(
    model: Model,
    tiles: Model,
    scratch: Floats,
    shortlist: Shortlist,
    cores: Floats,
    start: int,
    stop: int,
) -> None:
    """The tiles are sorted by dimension, and no pair's level is below that."""
    for row in range(start, stop):
        core, held, dimension = cores[row], 0, 0.0
        core[LEVEL] = core[LENGTH] = np.inf
        for tile in range(len(tiles.points)):
            if held > shortlist.most or tiles.dimensions[tile, 0] > dimension:
                held, dimension = _lower(shortlist, held, core), tiles.dimensions[tile, 0]
            if dimension > core[LEVEL]:
                break
            levels, lengths = measure(model, row, tiles, tile, scratch)
            held = _keep(shortlist, held, levels, lengths, len(cores) - tile * WIDTH, core)
        _lower(shortlist, held, core)


@inline
def _keep(
    shortlist: Shortlist, held: int, levels: Lanes, lengths: Lanes, size: int, bound: Floats
) -> int:
    """Append those of the first ``size`` pairs that precede the bound. Returns the new count."""
    mask = precedes(levels, lengths, bound[LEVEL], bound[LENGTH]) & first_lanes(size)
    if mask:
        store_packed(shortlist.pairs, (LEVEL, held), levels, mask)
        store_packed(shortlist.pairs, (LENGTH, held), lengths, mask)
    return held + count_bits(mask)


@kernel
def _lower(shortlist: Shortlist, held: int, bound: Floats) -> int:
    """Make the bound the core of the pairs so far. Returns how many pairs precede it."""
    if held < shortlist.rank:
        return held
    pairs, pool, ones = shortlist.pairs, shortlist.pool, spread(1)
    for entry in range(0, held, WIDTH):
        add_to_pool(pool, entry, load(pairs, (LEVEL, entry)), ones, first_lanes(held - entry))
    bound[LEVEL], below, tied = select(pool, held, shortlist.rank), 0, 0
    for entry in range(0, held, WIDTH):
        levels, mask = load(pairs, (LEVEL, entry)), first_lanes(held - entry)
        below += count_bits(mask & (levels < bound[LEVEL]))
        mask &= levels == bound[LEVEL]
        tied = add_to_pool(pool, tied, load(pairs, (LENGTH, entry)), ones, mask)
    bound[LENGTH], kept = select(pool, tied, shortlist.rank - below), 0
    for entry in range(0, held, WIDTH):
        levels, lengths = load(pairs, (LEVEL, entry)), load(pairs, (LENGTH, entry))
        kept = _keep(shortlist, kept, levels, lengths, held - entry, bound)
    return kept
