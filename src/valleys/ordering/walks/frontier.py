"""The walk's priority queue: the sites that were reached, by reachability and then lowest row."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import bits_of, where
from valleys.space.sites import Sites

# Children of a slot in the heap. Four share a cache line, and halve the depth.
_ARITY = 4
_ENTRY = np.dtype([("key", np.int64), ("row", INDEX), ("site", INDEX)])
# By site: its slot in the heap, its lowest unvisited row, its rows left and its predecessor site.
_STATE = np.dtype([("slot", INDEX), ("row", INDEX), ("left", INDEX), ("source", INDEX)])
_COUNTS = np.dtype([("size", np.int64), ("visited", np.int64), ("restart", np.int64)])

DONE = -1.0  # The reachability of a site with no rows left. No offer improves on it.
_LAST = np.iinfo(np.int64).max
# The key of the first slot after a visit. The next new site is likely to be visited soon, so
# letting it take that slot saves both a long way down and a long way up.
_VACANT = -2

_Contender = tuple[int, int, int]  # A key, a row and a slot.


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


def make_frontier(sites: Sites, job: Job) -> Frontier:
    reach, states, rows = np.empty(sites.size), np.empty(sites.size, _STATE), len(sites.next_row)
    job.map(partial(_reset, sites, reach, states), sites.size, 1 << 16)
    return Frontier(
        reach,
        states,
        _make_heap(sites.size),
        np.zeros(1, _COUNTS),
        sites.next_row,
        sites.of_rows(job),
        np.empty(rows, np.int64),
        np.empty(rows),
        np.empty(rows, INDEX),
    )


@kernel
def _reset(sites: Sites, reach: Floats, states: Records, start: int, stop: int) -> None:
    for site in range(start, stop):
        state, reach[site] = states[site], math.inf
        state.row, state.left, state.source = sites.rows[site], sites.copies[site], -1


def with_empty_heap(frontier: Frontier, room: int) -> Frontier:
    """A frontier that shares all but its heap and counts, for a walk over ``room`` other sites."""
    return frontier._replace(heap=_make_heap(room), counts=np.zeros(1, _COUNTS))


def _make_heap(room: int) -> Records:
    heap = np.empty(room + 2 * _ARITY, _ENTRY)
    heap[: 2 * _ARITY] = 0  # The walk prefetches the sites in the first slots, even if unused.
    return heap


@inline
def improve(frontier: Frontier, site: int, cost: float, source: int) -> None:
    """Lower a site's reachability to a smaller cost."""
    state, counts, heap = frontier.states[site], frontier.counts[0], frontier.heap
    is_new = frontier.reach[site] == math.inf
    frontier.reach[site], state.source = cost, source
    # Floats that are not negative compare as their bits do.
    key, row = bits_of(cost), state.row
    if is_new & (heap[0].key == _VACANT):
        _sink(frontier, key, row, site)
        return
    slot = where(is_new, counts.size, state.slot)
    counts.size += is_new
    # Slots past the end lose every comparison, so that sinking needs no test for them.
    heap[counts.size].key = heap[counts.size + 1].key = heap[counts.size + 2].key = _LAST
    while slot:
        parent = (slot - 1) // _ARITY
        if not precedes(key, row, heap[parent].key, heap[parent].row):
            break
        _place(frontier, slot, heap[parent].key, heap[parent].row, heap[parent].site)
        slot = parent
    _place(frontier, slot, key, row, site)


@inline
def least_reach(frontier: Frontier) -> float:
    """The reachability of the row that would be visited next."""
    _close_vacancy(frontier)
    return frontier.reach[frontier.heap[0].site] if frontier.counts[0].size else math.inf


@inline
def visit_next(frontier: Frontier) -> int:
    """Visit the next row, and return its site."""
    counts, heap = frontier.counts[0], frontier.heap
    _close_vacancy(frontier)
    site = heap[0].site if counts.size else _restart(frontier)
    state, position = frontier.states[site], counts.visited
    frontier.order[position], frontier.sources[position] = state.row, state.source
    frontier.plot[position] = frontier.reach[site]
    counts.visited += 1
    state.left -= 1
    if state.left:
        # A site with rows left stays, under its next row.
        state.row = frontier.next_row[state.row]
        if counts.size:
            _sink(frontier, heap[0].key, state.row, site)
    else:
        frontier.reach[site], state.row = DONE, -1
        heap[0].key = _VACANT if counts.size else _LAST
    return site


@inline
def is_first_visit(frontier: Frontier, rows: Integers, site: int) -> bool:
    """Whether the last visit was to the site's lowest row. Only that has anything new to offer."""
    return frontier.order[frontier.counts[0].visited - 1] == rows[site]


@inline
def withdraw(frontier: Frontier, site: int) -> None:
    """Forget that a site was reached, if it is in the heap."""
    if DONE < frontier.reach[site] < math.inf:
        _close_vacancy(frontier)
        improve(frontier, site, DONE, -1)  # Below every key.
        frontier.heap[0].key, frontier.reach[site] = _VACANT, math.inf


@inline
def _close_vacancy(frontier: Frontier) -> None:
    counts, heap = frontier.counts[0], frontier.heap
    if heap[0].key == _VACANT:
        counts.size -= 1
        last = heap[counts.size]
        key, last.key = last.key, _LAST
        if counts.size:
            _sink(frontier, key, last.row, last.site)


@inline
def _restart(frontier: Frontier) -> int:
    """The site of the lowest unvisited row."""
    counts = frontier.counts[0]
    while True:
        site = frontier.site_of_row[counts.restart]
        if frontier.reach[site] > DONE and frontier.states[site].row == counts.restart:
            return site
        counts.restart += 1


@inline
def _sink(frontier: Frontier, key: int, row: int, site: int) -> None:
    """Put an entry in the first slot, and let it sink to its place."""
    heap, size, slot = frontier.heap, frontier.counts[0].size, 0
    while _ARITY * slot + 1 < size:
        first = _ARITY * slot + 1
        child_key, child_row, child = _earlier(
            _earlier(_read(heap, first), _read(heap, first + 1)),
            _earlier(_read(heap, first + 2), _read(heap, first + 3)),
        )
        if precedes(key, row, child_key, child_row):
            break
        _place(frontier, slot, child_key, child_row, heap[child].site)
        slot = child
    _place(frontier, slot, key, row, site)


@inline
def _read(heap: Records, slot: int) -> _Contender:
    return heap[slot].key, heap[slot].row, slot


@inline
def _earlier(one: _Contender, other: _Contender) -> _Contender:
    wins = precedes(one[0], one[1], other[0], other[1])
    return (
        where(wins, one[0], other[0]),
        where(wins, one[1], other[1]),
        where(wins, one[2], other[2]),
    )


@inline
def precedes(key: int, row: int, other_key: int, other_row: int) -> bool:
    """Compare two pairs without a branch: the lower row wins a tie of keys."""
    return key - (row < other_row) < other_key


@inline
def _place(frontier: Frontier, slot: int, key: int, row: int, site: int) -> None:
    entry = frontier.heap[slot]
    entry.key, entry.row, entry.site = key, row, site
    frontier.states[site].slot = slot
