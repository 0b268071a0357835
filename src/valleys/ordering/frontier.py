"""The walk's priority queue: the sites that were reached, by reachability and then lowest row."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import inline
from valleys.runtime.lanes import bits_of, where
from valleys.space.sites import Sites

# Children of a slot in the heap. Four share a cache line, and halve the depth.
_ARITY = 4
_ENTRY = np.dtype([("key", np.int64), ("row", INDEX), ("site", INDEX)])
# By site: its slot in the heap, its lowest unvisited row, its rows left and its predecessor site.
_STATE = np.dtype([("slot", INDEX), ("row", INDEX), ("left", INDEX), ("source", INDEX)])
_COUNTS = np.dtype([("size", np.int64), ("visited", np.int64), ("restart", np.int64)])

DONE = -1.0  # The reachability of a site with no rows left. No offer improves on it.
_LAST = np.iinfo(np.int64).max


class Frontier(NamedTuple):
    reach: Floats
    states: Records
    heap: Records
    counts: Records  # One record.
    next_row: Integers
    site_of_row: Integers
    # The visits so far, by position.
    order: Integers
    plot: Floats
    sources: Integers


def make_frontier(sites: Sites) -> Frontier:
    states, rows = np.empty(sites.size, _STATE), len(sites.next_row)
    states["row"], states["left"], states["source"] = sites.rows, sites.copies, -1
    return Frontier(
        np.full(sites.size, np.inf),
        states,
        np.empty(sites.size + 2 * _ARITY, _ENTRY),
        np.zeros(1, _COUNTS),
        sites.next_row,
        sites.of_rows(),
        np.empty(rows, np.int64),
        np.empty(rows),
        np.empty(rows, INDEX),
    )


@inline
def improve(frontier: Frontier, site: int, cost: float, source: int) -> None:
    """Lower a site's reachability to a smaller cost."""
    state, counts, heap = frontier.states[site], frontier.counts[0], frontier.heap
    is_new = frontier.reach[site] == math.inf
    slot = where(is_new, counts.size, state.slot)
    counts.size += is_new
    # Slots past the end lose every comparison, so that sinking needs no test for them.
    heap[counts.size].key = heap[counts.size + 1].key = heap[counts.size + 2].key = _LAST
    frontier.reach[site], state.source = cost, source
    # Floats that are not negative compare as their bits do.
    key, row = bits_of(cost), state.row
    while slot:
        parent = (slot - 1) // _ARITY
        if not _precedes(key, row, heap[parent].key, heap[parent].row):
            break
        _place(frontier, slot, heap[parent].key, heap[parent].row, heap[parent].site)
        slot = parent
    _place(frontier, slot, key, row, site)


@inline
def visit_next(frontier: Frontier) -> int:
    """Visit the next row, and return its site."""
    counts = frontier.counts[0]
    if counts.size:
        site = frontier.heap[0].site
    else:
        while frontier.states[frontier.site_of_row[counts.restart]].row != counts.restart:
            counts.restart += 1
        site = frontier.site_of_row[counts.restart]
    state, position = frontier.states[site], counts.visited
    frontier.order[position], frontier.sources[position] = state.row, state.source
    frontier.plot[position] = frontier.reach[site]
    counts.visited += 1
    state.left -= 1
    state.row = frontier.next_row[state.row] if state.left else -1
    if counts.size:
        # A site with rows left stays, under its next row. Otherwise the last entry takes its slot.
        counts.size -= state.left == 0
        entry = frontier.heap[where(state.left != 0, 0, counts.size)]
        key, row, moved = entry.key, where(state.left != 0, state.row, entry.row), entry.site
        frontier.heap[counts.size].key = _LAST
        if counts.size:
            _sink(frontier, key, row, moved)
    if not state.left:
        frontier.reach[site] = DONE
    return site


@inline
def _sink(frontier: Frontier, key: int, row: int, site: int) -> None:
    """Put an entry in the first slot, and let it sink to its place."""
    heap, size, slot = frontier.heap, frontier.counts[0].size, 0
    while _ARITY * slot + 1 < size:
        first = _ARITY * slot + 1
        child = _earlier(
            heap, _earlier(heap, first, first + 1), _earlier(heap, first + 2, first + 3)
        )
        if _precedes(key, row, heap[child].key, heap[child].row):
            break
        _place(frontier, slot, heap[child].key, heap[child].row, heap[child].site)
        slot = child
    _place(frontier, slot, key, row, site)


@inline
def _earlier(heap: Records, one: int, other: int) -> int:
    is_first = _precedes(heap[one].key, heap[one].row, heap[other].key, heap[other].row)
    return where(is_first, one, other)


@inline
def _precedes(key: int, row: int, other_key: int, other_row: int) -> bool:
    """Compare two pairs without a branch: the lower row wins a tie of keys."""
    return key - (row < other_row) < other_key


@inline
def _place(frontier: Frontier, slot: int, key: int, row: int, site: int) -> None:
    entry = frontier.heap[slot]
    entry.key, entry.row, entry.site = key, row, site
    frontier.states[site].slot = slot
