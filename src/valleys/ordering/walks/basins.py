"""The walk on several threads.

Say that the walk visits a site while nothing else in the frontier costs less than some level. It
then visits all that it can reach from there below that level, a *basin*, before anything else. To
find which sites those are takes only a flood fill. So one thread, the leader, floods each basin,
leaves room for it in the order and walks on from its rim, while followers walk the basins.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.frontier import (
    DONE,
    Frontier,
    improve,
    is_first_visit,
    least_reach,
    visit_next,
    with_empty_heap,
    withdraw,
)
from valleys.ordering.walks.graph import Graph, Scope, offer_edges, prefetch_edges
from valleys.ordering.walks.levels import Levels
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import prefetch, smaller, where

# The site from which a basin is entered, and the positions of its rows in the order.
_BASIN = np.dtype([("entry", np.int64), ("level", float), ("start", np.int64), ("stop", np.int64)])
_BATCH_ROWS = 1 << 14
_BATCH_BASINS = 1 << 10
_AHEAD = 10  # Sites in the queue. A flood waits for memory, and 4 took a third longer.


class _Leader(NamedTuple):
    frontier: Frontier  # A flooded site's reachability is its basin's mark.
    graph: Graph
    patches: Integers
    levels: Floats  # By patch.
    queue: Integers
    is_dry: Flags  # Whether no flood has come to a site.
    is_tied: Flags  # Whether a site is at either end of an offer that tied, from a basin's rim.


class _Inside(NamedTuple):
    """The scope of a follower."""

    level: float
    marks: Floats
    mark: float

    def holds(self, site: int) -> bool:
        return self.marks[site] == self.mark


def walk_basins(frontier: Frontier, graph: Graph, levels: Levels, job: Job) -> None:
    """Walk a fresh frontier to its end."""
    rows, sites = len(frontier.order), len(frontier.reach)
    queue, is_dry, is_tied = np.empty(rows + 1, INDEX), np.ones(sites, bool), np.zeros(sites, bool)
    leader = _Leader(frontier, graph, levels.patches, levels.by_patch, queue, is_dry, is_tied)
    # No two basins share a site, so the followers can share all that is kept by site.
    followers = frontier._replace(reach=job.full(sites, np.inf))

    def lead() -> Iterator[Records]:
        with job.stage("Ordering", rows) as advance:
            while (start := int(frontier.counts["visited"][0])) < rows:
                basins = np.empty(_BATCH_BASINS, _BASIN)
                yield basins[: _lead(leader, min(start + _BATCH_ROWS, rows), basins)]
                advance(int(frontier.counts["visited"][0]) - start)

    def follow(basins: Records) -> None:
        room = (basins["stop"] - basins["start"]).max(initial=0)
        _follow(with_empty_heap(followers, room), graph, frontier.reach, basins)

    job.pipe(lead(), follow)
    positions = queue

    def locate(start: int, stop: int) -> None:
        positions[frontier.order[start:stop]] = np.arange(start, stop, dtype=INDEX)

    job.map(locate, rows, 1 << 16)
    _settle_ties(leader, np.flatnonzero(is_tied), positions)


@kernel
def _lead(leader: _Leader, goal: int, basins: Records) -> int:
    """Walk on to some position, or until there is no room for more basins. Returns their count."""
    frontier, graph = leader.frontier, leader.graph
    counts, found = frontier.counts[0], 0
    while counts.visited < goal and found < len(basins):
        site = visit_next(frontier)
        if not is_first_visit(frontier, graph.rows, site):
            continue
        core, highest = graph.near.radii[site], leader.levels[leader.patches[site]]
        if core >= highest or core >= least_reach(frontier):
            offer_edges(frontier, graph, site, Scope(math.inf))
            continue
        basin, found = basins[found], found + 1
        basin.entry, basin.start = site, counts.visited
        basin.level = smaller(highest, least_reach(frontier))
        for number in range(_flood(leader, site, basin.level)):
            _spill(leader, leader.queue[number], basin.level)
        basin.stop = counts.visited
    return found


@inline
def _flood(leader: _Leader, entry: int, level: float) -> int:
    """Mark a basin, and count its rows as visited. Returns the size of its rim, in the queue."""
    frontier, near, far, queue = leader.frontier, leader.graph.near, leader.graph.far, leader.queue
    mark = _mark(frontier.counts[0].visited)
    queue[0], leader.is_dry[entry] = entry, False
    head, tail, rim, rows = 0, 1, 0, 0
    while head < tail:
        site, head = queue[head], head + 1
        _look_ahead(leader, head, tail)
        if frontier.reach[site] > DONE:
            if frontier.reach[site] < math.inf:
                withdraw(frontier, site)
            frontier.reach[site] = mark
        elif site != entry:
            continue
        leaks = near.radii[site] >= level
        for edge in range(near.starts[site], 0 if leaks else near.starts[site + 1]):
            tail = _wet(leader, near.sites[edge], tail)
        for edge in range(far.starts[site], far.starts[site + 1]):
            is_inner = far.costs[edge] < level
            tail = _wet(leader, where(is_inner, far.targets[edge], site), tail)
            leaks |= not is_inner
        queue[rim], rim, rows = site, rim + leaks, rows + frontier.states[site].left
    frontier.counts[0].visited += rows
    return rim


@inline
def _mark(start: int) -> float:
    """Stands for the basin that starts at a position. Like DONE, no offer improves on it."""
    return DONE - start


@inline
def _wet(leader: _Leader, site: int, tail: int) -> int:
    """Queue a site, unless some flood has done so. Returns the queue's new end."""
    is_new = leader.is_dry[site]
    leader.queue[tail], leader.is_dry[site] = site, False
    return tail + is_new


@inline
def _look_ahead(leader: _Leader, head: int, tail: int) -> None:
    """Fetch the edges of a site that is soon due, and where those of a later one start."""
    prefetch_edges(leader.graph, leader.queue[smaller(head + _AHEAD, tail - 1)])
    later = leader.queue[smaller(head + 3 * _AHEAD, tail - 1)]
    prefetch(leader.graph.near.starts, later)
    prefetch(leader.graph.far.starts, later)
    prefetch(leader.frontier.states, later)
    prefetch(leader.frontier.reach, later)


@inline
def _spill(leader: _Leader, site: int, level: float) -> None:
    """Offer the edges that leave a basin from one site of its rim."""
    near, far, core = leader.graph.near, leader.graph.far, leader.graph.near.radii[site]
    for edge in range(near.starts[site], near.starts[site + 1] if level <= core < math.inf else 0):
        _offer(leader, site, near.sites[edge], core)
    for edge in range(far.starts[site], far.starts[site + 1]):
        _offer(leader, site, far.targets[edge], far.costs[edge])


@inline
def _offer(leader: _Leader, source: int, target: int, cost: float) -> None:
    if cost < leader.frontier.reach[target]:
        improve(leader.frontier, target, cost, source)
    elif cost == leader.frontier.reach[target]:
        # Of two equal offers the earlier counts, and the order within the basin is not known yet.
        leader.is_tied[source] = leader.is_tied[target] = True


@kernel
def _follow(frontier: Frontier, graph: Graph, marks: Floats, basins: Records) -> None:
    for number in range(len(basins)):
        basin = basins[number]
        scope = _Inside(basin.level, marks, _mark(basin.start))
        site, has_offers, frontier.counts[0].visited = basin.entry, True, basin.start
        for _ in range(basin.start, basin.stop):
            if has_offers:
                offer_edges(frontier, graph, site, scope)
            site = visit_next(frontier)
            has_offers = is_first_visit(frontier, graph.rows, site)


@kernel
def _settle_ties(leader: _Leader, tied: Integers, positions: Integers) -> None:
    """Make each tied offer again, now that the positions of all rows are known."""
    near, far = leader.graph.near, leader.graph.far
    for number in range(len(tied)):
        site = tied[number]
        for edge in range(near.starts[site], near.starts[site + 1]):
            _prefer_earlier(leader, positions, site, near.sites[edge], near.radii[site])
        for edge in range(far.starts[site], far.starts[site + 1]):
            _prefer_earlier(leader, positions, site, far.targets[edge], far.costs[edge])


@inline
def _prefer_earlier(
    leader: _Leader, positions: Integers, source: int, target: int, cost: float
) -> None:
    """Make a source the predecessor of the target's rows that a later one reached at this cost."""
    frontier, rows = leader.frontier, leader.graph.rows
    row = rows[target] if leader.is_tied[target] and cost < math.inf else -1
    while row >= 0:
        position, row = positions[row], frontier.next_row[row]
        known = frontier.sources[position]
        if frontier.plot[position] == cost and positions[rows[source]] < positions[rows[known]]:
            frontier.sources[position] = source
