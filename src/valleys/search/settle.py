"""From candidates with exact distances to neighbour lists: the selection that searches share."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    count_bits,
    first_lanes,
    least,
    load,
    smaller,
    spread,
    store,
    store_packed,
    sum_lanes,
    where,
)
from valleys.search.neighbours import Neighbours
from valleys.space.space import UNIT, UNIT_BITS


class Pool(NamedTuple):
    """Distances, each with the weight that lies there, and room to load lanes past the last."""

    distances: Floats
    units: Integers


def make_pool(room: int) -> Pool:
    return Pool(np.empty(room + WIDTH), np.empty(room + WIDTH, np.int64))


def settle(
    owners: Integers,
    starts: Integers,
    sites: Integers,
    distances: Floats,
    units: Integers,
    count: int,
    radius: float,
) -> Neighbours:
    """Cut lists of candidates down to the neighbours. No list may hold a site twice."""
    candidates = Neighbours(owners, np.empty(len(owners)), starts, sites, distances)
    kept = Neighbours(
        owners, candidates.radii, np.zeros_like(starts), np.empty_like(sites), np.empty(len(sites))
    )
    pool = make_pool(candidates.lengths.max(initial=0))
    _settle(candidates, units, count * UNIT, radius, pool, kept)
    total = kept.starts[-1]
    return kept._replace(sites=kept.sites[:total].copy(), distances=kept.distances[:total].copy())


@kernel
def _settle(
    candidates: Neighbours, units: Integers, need: int, radius: float, pool: Pool, kept: Neighbours
) -> None:
    total = 0
    for owner in range(len(candidates.owners)):
        start, stop = candidates.starts[owner], candidates.starts[owner + 1]
        for entry in range(start, stop):
            pool.distances[entry - start] = candidates.distances[entry]
            pool.units[entry - start] = units[candidates.sites[entry]]
        found = select(pool, stop - start, need)
        kept.radii[owner] = found if found <= radius else math.inf
        for entry in range(start, stop):
            distance = candidates.distances[entry]
            if distance <= smaller(found, radius) and distance < math.inf:
                kept.sites[total], kept.distances[total] = candidates.sites[entry], distance
                total += 1
        kept.starts[owner + 1] = total


@inline
def weighted_radius(row: Pool, length: int, need: int, scratch: Pool) -> float:
    """``select``, which leaves the row as it is, and is faster if few of its entries are needed."""
    # The least entries of a few interleaved parts give a bound below which few others lie.
    parts = WIDTH * (1 + (need >> UNIT_BITS) // 12)
    bound = math.inf
    if 2 * parts <= length:
        for part in range(0, parts, WIDTH):
            lows, units = spread(math.inf), spread(0)
            for entry in range(part, length - WIDTH + 1, parts):
                distances = load(row.distances, entry)
                units = where(distances < lows, load(row.units, entry), units)
                lows = smaller(distances, lows)
            store(scratch.distances, part, lows)
            store(scratch.units, part, units)
        bound = select(scratch, parts, need)
    kept = 0
    for entry in range(0, length, WIDTH):
        distances = load(row.distances, entry)
        mask = (distances < bound) & first_lanes(length - entry)
        if mask:
            kept = add_to_pool(scratch, kept, distances, load(row.units, entry), mask)
    return smaller(bound, select(scratch, kept, need))


@inline
def add_to_pool(pool: Pool, length: int, distances: Lanes, units: Lanes, mask: int) -> int:
    """Append some lanes, and return the new length."""
    store_packed(pool.distances, length, distances, mask)
    store_packed(pool.units, length, units, mask)
    return length + count_bits(mask)


@kernel
def select(pool: Pool, length: int, need: int) -> float:
    """The least distance within which the weight needed lies, or inf. It overwrites the pool.

    This is quickselect: each round keeps only the side of a pivot that holds the answer.
    """
    seed = 12345
    while length > WIDTH:
        # Rows of distances are often sorted or V-shaped, which defeats any fixed pivot.
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        pivot = pool.distances[seed * length >> 32]
        below, within = _weigh(pool, length, pivot)
        if below < need <= within:
            return pivot
        side = where(below >= need, -1.0, 1.0)
        need -= where(below >= need, 0, within)
        kept = 0
        for entry in range(0, length, WIDTH):
            distances = load(pool.distances, entry)
            mask = (side * distances > side * pivot) & first_lanes(length - entry)
            kept = add_to_pool(pool, kept, distances, load(pool.units, entry), mask)
        length = kept
    distances, weights = load(pool.distances, 0), spread(0)
    for entry in range(length):
        weights = where(distances >= pool.distances[entry], weights + pool.units[entry], weights)
    return least(where((weights >= need) & first_lanes(length), distances, math.inf))


@inline
def _weigh(pool: Pool, length: int, pivot: float) -> tuple[int, int]:
    """The weight that is nearer than a pivot, and the weight that is no farther."""
    below, within = spread(0), spread(0)
    for entry in range(0, length, WIDTH):
        distances = where(first_lanes(length - entry), load(pool.distances, entry), math.nan)
        units = load(pool.units, entry)
        below = where(distances < pivot, below + units, below)
        within = where(distances <= pivot, within + units, within)
    return sum_lanes(below), sum_lanes(within)
