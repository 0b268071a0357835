"""The distinct points of a space, each with its nearest others. Copies say nothing of density."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    bits_of,
    from_bits,
    larger,
    load,
    rows_of_lanes,
    smaller,
    store,
    where,
)
from valleys.search.choice import choose_search
from valleys.search.interface import Search
from valleys.search.neighbours import Neighbours
from valleys.space.space import Space

Reals = NDArray[np.floating[Any]]  # What there is one of for each point has 32 bits.

NEIGHBOURS = 12
DENSITY_RANK = 6  # The distance to this neighbour gives the density, so a cluster needs 7 points.
NEAR_COPY = np.log(1000)  # A clump this much tighter than the median neighbourhood is one point.
VISIT = np.log(50)  # So are smaller clumps this much tighter, where they are common.
_BLOCK = 1 << 12
_BATCH = 20  # The entries of a list that are keyed at once.
_ROW_BITS = (1 << 31) - 1
_MISSING = (0x7FF << 52) - (1 << 31)  # The greatest key that is still a finite float.
_LEAST = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True, eq=False)
class Nearest:
    """Points and their neighbours, nearest first. A point is its own where it has too few."""

    space: Space
    rows: Integers  # By point: its row in ``space``.
    point_of_row: Integers  # By row of the user's data.
    neighbours: Integers
    lengths: Reals  # The logs of the distances, less ``unit``, in 32 bits.
    unit: float

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rank(self) -> int:
        """The neighbour that gives the density. A few dozen points can hold smaller clusters."""
        return int(np.clip(round(0.6 * len(self) ** 0.5), 1, DENSITY_RANK))

    @property
    def radii(self) -> Reals:
        """The length to that neighbour."""
        return self.lengths[:, self.rank - 1]


def find_nearest(
    space: Space, job: Job, approximate: bool, known: Nearest | None = None, is_raw: bool = False
) -> Nearest:
    """List each distinct point's neighbours, unless those ``known`` from the ordering serve.

    ``is_raw`` says that the rows are the user's own, none of which stands for others.
    """
    if known is None:
        search = choose_search(replace(space, weights=None), job, approximate)
        if search.sites.size < len(space):
            return _among(space, search.sites.rows[search.sites.of_rows()], job, approximate)
        count = min(NEIGHBOURS + 1, len(space))
        known = _sort(search, search.neighbour_blocks(count))
    originals = _originals(known, is_raw and len(known) == len(space))
    if originals is None:
        return known
    return _among(space, known.rows[originals][known.point_of_row], job, approximate)


def read_nearest(search: Search, lists: Neighbours) -> Nearest | None:
    """Take the neighbours from the lists that OPTICS has made, if those are all long enough."""
    return _sort(search, [lists]) if lists.lengths.min() > NEIGHBOURS else None


def _among(space: Space, original: Integers, job: Job, approximate: bool) -> Nearest:
    """Search only the rows that are their own ``original``, and let them stand for the others."""
    is_kept = original == np.arange(len(space))
    rows = np.flatnonzero(is_kept)
    points = space.points[rows][:, rows] if space.is_precomputed else space.points[rows]
    nearest = find_nearest(space.part(points), job, approximate)
    return replace(nearest, point_of_row=nearest.point_of_row[(is_kept.cumsum() - 1)[original]])


def _originals(nearest: Nearest, is_raw: bool) -> Integers | None:
    """Return for each point the first of those at or very near its place, or None if all differ."""
    radii = nearest.radii
    limit = np.median(radii[:: 1 + len(radii) // 100_000]) - NEAR_COPY
    same_place = max(np.log(_LEAST) + 1, _jitter(nearest) if is_raw else -np.inf)
    clumped = np.flatnonzero((radii < limit) | (nearest.lengths[:, 0] < same_place))
    if not len(clumped) or len(nearest) == 1:
        return None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    reach = np.where(radii[clumped] < limit, max(limit, same_place), same_place)
    is_near = nearest.lengths[clumped] < reach[:, None]
    pairs = clumped.repeat(is_near.sum(axis=1)), nearest.neighbours[clumped][is_near]
    graph = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(nearest),) * 2)
    count, clump = connected_components(graph, directed=False)
    by_row = np.argsort(nearest.rows)
    first = by_row[np.unique(clump[by_row], return_index=True)[1]]
    return first[clump] if count < len(nearest) else None


def _jitter(nearest: Nearest) -> float:
    """Return the length within which rows are visits to one place, if many rows are, or -inf.

    They then lie in clumps too small for a cluster, and far tighter than their surroundings.
    """
    if nearest.rank < DENSITY_RANK:
        return -np.inf
    lengths = nearest.lengths[nearest.point_of_row[:: 1 + len(nearest) // 5000], :DENSITY_RANK]
    is_jump = np.diff(lengths, axis=1) > VISIT
    if is_jump.any(axis=1).mean() < 0.1:  # By chance, 0.02 in one column and less in more.
        return -np.inf
    return float(np.median(lengths[:, :-1][is_jump]) + np.log(4))


def _sort(search: Search, blocks: Iterable[Neighbours]) -> Nearest:
    """Keep the nearest of each list, which the searches give unsorted and with all ties."""
    sites, scale = search.sites, 0.0
    shape, site_of_row = (sites.size, int(np.clip(sites.size - 1, 1, NEIGHBOURS))), sites.of_rows()
    neighbours, lengths = np.empty(shape, INDEX), np.empty(shape, np.float32)

    def sort_some(lists: Neighbours, start: int, stop: int) -> None:
        own = slice(lists.owners[start], lists.owners[stop - 1] + 1)
        distances = search.list_distances(lists, start, stop)
        keys = rows_of_lanes(NEIGHBOURS + 1 + _BATCH)
        found = neighbours[own], lengths[own]
        _sort_lists(lists, distances, sites.rows, site_of_row, scale, start, keys, *found)
        np.log(lengths[own], out=lengths[own])

    for lists in blocks:
        scale = scale or _usual(lists.radii)
        search.job.map(partial(sort_some, lists), len(lists.owners), _BLOCK)
    if lengths[:, -1].max() == np.inf:
        is_missing = np.isinf(lengths)
        lengths[is_missing] = lengths.max(where=~is_missing, initial=0)
    return Nearest(search.space, sites.rows, site_of_row, neighbours, lengths, np.log(scale))


def _usual(radii: Reals) -> float:
    """Return a unit in which the distances fit 32 bits."""
    some = radii[:: 1 + len(radii) // 1000]
    some = some[(some > 0) & (some < np.inf)]
    return float(np.median(some)) if len(some) else 1.0


@kernel
def _sort_lists(
    lists: Neighbours,
    distances: Reals,
    rows: Integers,
    site_of_row: Integers,
    scale: float,
    start: int,
    keys: Floats,
    neighbours: Integers,
    lengths: Reals,
) -> None:
    """Keep the least keys of a list in each lane. A key is a distance with a row in its low bits.

    Ties thus go to the lowest row, whichever search found them.
    """
    for first in range(0, len(lengths), WIDTH):
        count, place, longest = min(WIDTH, len(lengths) - first), 0, NEIGHBOURS
        while place < longest:
            for own in range(count):
                length = _fill_lane(lists, distances, rows, start, first + own, place, keys, own)
                longest = max(longest, length)
            for entry in range(min(_BATCH, longest - place)):
                _insert(
                    keys, load(keys, (NEIGHBOURS + 1 + entry, 0)), min(place + entry, NEIGHBOURS)
                )
            place += _BATCH
        for own in range(count):
            for slot in range(lengths.shape[1]):
                key = np.int64(bits_of(keys[slot, own]))
                neighbours[first + own, slot] = site_of_row[key & _ROW_BITS]
                ratio = larger(from_bits(key & ~_ROW_BITS) / scale, _LEAST)
                lengths[first + own, slot] = where(key < _MISSING, ratio, np.inf)


@inline
def _fill_lane(
    lists: Neighbours,
    distances: Reals,
    rows: Integers,
    start: int,
    point: int,
    place: int,
    keys: Floats,
    lane: int,
) -> int:
    """Write a batch of a list's keys below those that are kept, and return the list's length."""
    owner, first = lists.owners[start + point], lists.starts[start + point]
    length, missing = lists.starts[start + point + 1] - first, _MISSING | rows[owner]
    sites, own = lists.sites[first + place :], distances[first + place - lists.starts[start] :]
    for entry in range(_BATCH):
        key = missing
        if entry < length - place:
            key = np.int64(bits_of(own[entry] + 0.0)) & ~_ROW_BITS | rows[sites[entry]]
            key = where((sites[entry] == owner) | (key >= _MISSING), missing, key)
        keys[NEIGHBOURS + 1 + entry, lane] = from_bits(key)
    return length


@inline
def _insert(keys: Floats, key: Lanes, filled: int) -> None:
    """Pass a key through all slots that are filled. That has no branch to mispredict."""
    for slot in range(filled):
        held = load(keys, (slot, 0))
        store(keys, (slot, 0), smaller(held, key))
        key = larger(held, key)
    store(keys, (filled, 0), key)
