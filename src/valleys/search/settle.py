"""From candidates with exact distances to neighbour lists: the selection that searches share."""

import math

import numpy as np

from valleys.runtime.arrays import Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import smaller, where
from valleys.search.interface import Neighbours
from valleys.space.space import UNIT

_WEIGHED = np.dtype([("distance", float), ("units", np.int64)])
_SAMPLE_STRIDE = 32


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
    scratch = np.empty(candidates.lengths.max(initial=0), _WEIGHED)
    _settle(candidates, units, count * UNIT, radius, scratch, kept)
    total = kept.starts[-1]
    return kept._replace(sites=kept.sites[:total].copy(), distances=kept.distances[:total].copy())


def weighted_radius(sites: Integers, distances: Floats, units: Integers, count: int) -> float:
    """The least distance within which some sites weigh ``count``, or inf."""
    scratch = np.empty(len(sites), _WEIGHED)
    return _weighted_radius(sites, distances, units, count * UNIT, scratch)


@kernel
def _weighted_radius(
    sites: Integers, distances: Floats, units: Integers, need: int, scratch: Records
) -> float:
    # A sample gives an upper bound, and then few distances are left to select from.
    bound = math.inf
    for stride in _SAMPLE_STRIDE, 1:
        length = 0
        for entry in range(0, len(sites), stride):
            if distances[entry] < bound:
                scratch[length].distance = distances[entry]
                scratch[length].units = units[sites[entry]]
                length += 1
        bound = smaller(bound, _select(scratch, length, need))
    return bound


@kernel
def _settle(
    candidates: Neighbours,
    units: Integers,
    need: int,
    radius: float,
    scratch: Records,
    kept: Neighbours,
) -> None:
    total = 0
    for owner in range(len(candidates.owners)):
        start, stop = candidates.starts[owner], candidates.starts[owner + 1]
        sites, distances = candidates.sites[start:stop], candidates.distances[start:stop]
        found = _weighted_radius(sites, distances, units, need, scratch)
        kept.radii[owner] = found if found <= radius else math.inf
        for entry in range(len(sites)):
            distance = distances[entry]
            if distance <= smaller(found, radius) and distance < math.inf:
                kept.sites[total], kept.distances[total] = sites[entry], distance
                total += 1
        kept.starts[owner + 1] = total


@inline
def _select(items: Records, length: int, need: int) -> float:
    """Weighted quickselect. Each round keeps only the side of the pivot that holds the answer."""
    seed = 12345
    while length:
        # Rows of distances are often sorted or V-shaped, which defeats any fixed pivot.
        seed = (seed * 48271) % 2147483647
        pivot = items[seed % length].distance
        below = within = 0
        for item in range(length):
            below += where(items[item].distance < pivot, items[item].units, 0)
            within += where(items[item].distance <= pivot, items[item].units, 0)
        if below < need <= within:
            return pivot
        side = -1.0 if below >= need else 1.0
        need -= 0 if below >= need else within
        kept = 0
        for item in range(length):
            distance, weight = items[item].distance, items[item].units
            items[kept].distance, items[kept].units = distance, weight
            kept += side * distance > side * pivot
        length = kept
    return math.inf
