"""Shortlists: for each query, the sites with the lowest bounds that it has seen."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.memory import require_memory
from valleys.runtime.simd import WIDTH, count_bits, larger, load, store_packed
from valleys.search.tiles.bounds import Bounds

PANEL = 2 * WIDTH  # Rows are bounded in panels of so many.
# The share of its room that a full list keeps, at the least (but for ties) and at the most.
LEAST_KEPT, _MOST_KEPT = 3 / 8, 1 / 2


class Shortlists(NamedTuple):
    """No site that a list lacks is nearer than its cutoff, which falls as the list fills."""

    sites: Integers  # By list and slot, like ``bounds``.
    bounds: Bounds
    lengths: Integers
    cutoffs: Bounds

    @property
    def room(self) -> int:
        return self.sites.shape[1]

    def part(self, start: int, stop: int | None = None) -> "Shortlists":
        return Shortlists._make(field[start:stop] for field in self)


class ComponentMask(NamedTuple):
    """Keeps the sites of a query's own component off its list."""

    of_lists: Integers  # Both are padded, or empty if there is no mask.
    of_sites: Integers

    @property
    def is_set(self) -> bool:
        return len(self.of_sites) > 0


NO_MASK = ComponentMask(np.empty(0, INDEX), np.empty(0, INDEX))


class Entries(NamedTuple):
    """Entries of some lists, laid end to end."""

    starts: Integers
    sites: Integers
    bounds: Bounds


def make_shortlists(cutoffs: Bounds, room: int) -> Shortlists:
    """Empty lists, and after them some that take nothing, to fill the last panel."""
    require_memory(8 * room * len(cutoffs), f"Searching {len(cutoffs):,} rows")
    cutoffs = padded(cutoffs)
    shape, lengths = (len(cutoffs), room + -room % WIDTH), np.zeros(len(cutoffs), INDEX)
    return Shortlists(np.empty(shape, INDEX), np.empty(shape, np.float32), lengths, cutoffs)


def padded(values: NDArray[Any]) -> NDArray[Any]:
    """A copy, with zeros up to the end of a panel."""
    return np.concatenate([values, np.zeros(-len(values) % PANEL, values.dtype)])


def entries_below(
    lists: Shortlists, chosen: Integers, limits: Bounds, component_mask: ComponentMask = NO_MASK
) -> Entries:
    """The entries of the chosen lists that pass the mask and have bounds below the limits."""
    room = lists.lengths[chosen].sum()
    starts = np.zeros(len(chosen) + 1, np.int64)
    out = Entries(starts, np.empty(room, INDEX), np.empty(room, np.float32))
    _copy_entries(lists, chosen.astype(INDEX), limits, component_mask, out)
    return Entries(starts, out.sites[: starts[-1]], out.bounds[: starts[-1]])


@kernel
def _copy_entries(
    lists: Shortlists, chosen: Integers, limits: Bounds, component_mask: ComponentMask, out: Entries
) -> None:
    (of_lists, of_sites), total = component_mask, 0
    for number in range(len(chosen)):
        owner = chosen[number]
        for slot in range(lists.lengths[owner]):
            site, bound = lists.sites[owner, slot], lists.bounds[owner, slot]
            out.sites[total], out.bounds[total] = site, bound
            passes = not len(of_sites) or of_sites[site] != of_lists[owner]
            total += passes & (bound < limits[number])
        out.starts[number + 1] = total


@inline
def note(lists: Shortlists, owner: int, site: int, bound: float) -> None:
    """Put a site on a list if its bound is below the cutoff."""
    slot, value = lists.lengths[owner], np.float32(larger(bound, 0.0))
    lists.sites[owner, slot], lists.bounds[owner, slot] = site, value
    lists.lengths[owner] = slot + (value < lists.cutoffs[owner])
    if lists.lengths[owner] == lists.sites.shape[1]:
        _trim(lists, owner)


@inline
def _trim(lists: Shortlists, owner: int) -> None:
    """Lower a full list's cutoff to one of its bounds. Counting in lanes beats partitioning."""
    room = lists.sites.shape[1]
    cutoff, too_high = np.float32(-1), np.float32(math.inf)
    for slot in range(room):
        trial = lists.bounds[owner, slot]
        if (cutoff < trial) & (trial < too_high):
            below = 0
            for first in range(0, room, WIDTH):
                below += count_bits(load(lists.bounds, (owner, first)) < trial)
            if below > room * _MOST_KEPT:
                too_high = trial
                continue
            cutoff = trial
            if below >= room * LEAST_KEPT:
                break
    length = 0
    for first in range(0, room, WIDTH):
        bounds, sites = load(lists.bounds, (owner, first)), load(lists.sites, (owner, first))
        kept = bounds < cutoff
        store_packed(lists.bounds, (owner, length), bounds, kept)
        store_packed(lists.sites, (owner, length), sites, kept)
        length += count_bits(kept)
    lists.lengths[owner], lists.cutoffs[owner] = length, cutoff
