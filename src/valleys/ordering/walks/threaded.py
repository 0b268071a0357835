"""The walk on several threads.

One thread, the *leader*, walks the sites that are in no basin. When it comes to a basin, it leaves
room for it in the order, and goes on from the edges that lead out. Other threads walk the basins.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.basins import Basins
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
from valleys.ordering.walks.graph import Graph, offer_edges, prefetch_edges
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import prefetch, smaller

# A basin, the site by which it is entered, and the positions of its other rows in the order.
_TASK = np.dtype([(name, np.int64) for name in ("basin", "entry", "start", "stop")])
_BATCH_ROWS, _BATCH_TASKS = 1 << 13, 1 << 10
_AHEAD = 8  # Steps by which memory is fetched before it is needed.
_ENTERED = -1.0


class _Leader(NamedTuple):
    frontier: Frontier
    graph: Graph
    basins: Basins  # A basin also gets the border sites that the walk reaches within it.
    # By basin: the least offer to any of its sites, as no higher one can matter; or _ENTERED.
    ceilings: Floats
    entries: Integers  # By basin: its one site in the heap, which has that offer.
    is_tied: Flags  # Whether a site is at either end of an offer out of a basin that tied.
    borders: Integers  # Scratch.


class _Inside(NamedTuple):
    """The scope of the walk within a basin."""

    level: float
    of_sites: Integers
    basin: int

    def holds(self, site: int) -> bool:
        return self.of_sites[site] == self.basin


def walk_threaded(frontier: Frontier, graph: Graph, basins: Basins, job: Job) -> None:
    """Walk a fresh frontier to its end. Each thread has its own sites, and its own heap."""
    rows, scratch = len(frontier.order), np.empty(len(frontier.order), INDEX)
    ceilings, is_tied = np.full(len(basins.levels), np.inf), np.zeros(len(frontier.reach), bool)
    entries = np.empty(len(ceilings), INDEX)
    leader = _Leader(frontier, graph, basins, ceilings, entries, is_tied, scratch)

    def lead() -> Iterator[Records]:
        with job.stage("Ordering", rows) as advance:
            while (start := int(frontier.counts["visited"][0])) < rows:
                tasks = np.empty(_BATCH_TASKS, _TASK)
                yield tasks[: _lead(leader, min(start + _BATCH_ROWS, rows), tasks)]
                advance(int(frontier.counts["visited"][0]) - start)

    def follow(tasks: Records) -> None:
        room = (tasks["stop"] - tasks["start"]).max(initial=0)
        _follow(with_empty_heap(frontier, room), graph, basins, tasks)

    def locate(start: int, stop: int) -> None:
        scratch[frontier.order[start:stop]] = np.arange(start, stop, dtype=INDEX)

    def touch(start: int, stop: int) -> None:
        frontier.order[start:stop] = frontier.plot[start:stop] = frontier.sources[start:stop] = 0

    job.map(touch, rows, 1 << 16)  # Or the leader would take the page faults for all this memory.
    job.pipe(lead(), follow)
    if len(tied := np.flatnonzero(leader.is_tied)):
        job.map(locate, rows, 1 << 16)
        _settle_ties(leader, tied, scratch)


@kernel
def _lead(leader: _Leader, goal: int, tasks: Records) -> int:
    """Walk on to some position, or until there is no room for more tasks. Returns their count."""
    frontier, graph = leader.frontier, leader.graph
    counts, found = frontier.counts[0], 0
    while counts.visited < goal and found < len(tasks):
        if least_reach(frontier) == math.inf:
            while not _is_waiting(leader, counts.restart):
                counts.restart += 1
        for slot in range(1, 5):
            prefetch_edges(graph, frontier.heap[slot].site)
            prefetch(graph.rows, frontier.heap[slot].site)
        site = visit_next(frontier)
        basin = leader.basins.of_sites[site]
        if basin:
            task, found = tasks[found], found + 1
            task.basin, task.entry, task.start = basin, site, counts.visited
            withdraw(frontier, site)
            counts.visited += _enter(leader, basin)
            task.stop = counts.visited
        elif is_first_visit(frontier, graph.rows, site):
            _offer_all(leader, site, False)
    return found


@inline
def _is_free(leader: _Leader, site: int) -> bool:
    return leader.ceilings[leader.basins.of_sites[site]] != _ENTERED


@inline
def _is_waiting(leader: _Leader, row: int) -> bool:
    """Whether the walk can start afresh at a row."""
    site = leader.frontier.site_of_row[row]
    return _is_free(leader, site) and leader.frontier.states[site].row == row


@inline
def _enter(leader: _Leader, basin: int) -> int:
    """Hand a basin over with its borders, and offer their edges out. Returns its rows left."""
    frontier, basins = leader.frontier, leader.basins
    near, far = leader.graph.near, leader.graph.far
    start, stop, level = basins.starts[basin], basins.starts[basin + 1], basins.levels[basin]
    rows, count, leader.ceilings[basin] = basins.rows[basin] - 1, 0, _ENTERED
    for number in range(start, stop):
        edge, later = basins.exits[number], basins.exits[smaller(number + 4 * _AHEAD, stop - 1)]
        prefetch(frontier.reach, later.target)
        prefetch(frontier.states, later.target)
        prefetch(basins.of_sites, later.target)
        if edge.cost < level and _is_free(leader, edge.target):
            withdraw(frontier, edge.target)
            basins.of_sites[edge.target], leader.borders[count] = basin, edge.target
            rows, count = rows + frontier.states[edge.target].left, count + 1
    for number in range(start, stop):
        edge = basins.exits[number]
        if edge.cost >= level:
            _offer(leader, edge.source, edge.target, edge.cost, True)
    for number in range(count):
        site = leader.borders[number]
        later = leader.borders[smaller(number + 2 * _AHEAD, count - 1)]
        prefetch(near.starts, later)
        prefetch(far.starts, later)
        prefetch_edges(leader.graph, leader.borders[smaller(number + _AHEAD, count - 1)])
        if frontier.reach[site] > DONE:
            _offer_all(leader, site, True)
    return rows


@inline
def _offer_all(leader: _Leader, site: int, is_in_basin: bool) -> None:
    near, far, core = leader.graph.near, leader.graph.far, leader.graph.near.radii[site]
    for edge in range(near.starts[site], near.starts[site + 1] if core < math.inf else 0):
        _offer(leader, site, near.sites[edge], core, is_in_basin)
    for edge in range(far.starts[site], far.starts[site + 1]):
        _offer(leader, site, far.targets[edge], far.costs[edge], is_in_basin)


@inline
def _offer(leader: _Leader, source: int, target: int, cost: float, is_in_basin: bool) -> None:
    frontier, basin = leader.frontier, leader.basins.of_sites[target]
    if cost > leader.ceilings[basin] or cost > frontier.reach[target]:
        return
    if cost == frontier.reach[target]:
        if is_in_basin:
            # Of two equal offers the earlier counts, and the order in the basin is not known yet.
            leader.is_tied[source] = leader.is_tied[target] = True
    elif not basin or _becomes_entry(leader, basin, target, cost):
        prefetch(leader.graph.near.starts, target)
        prefetch(leader.graph.far.starts, target)
        improve(frontier, target, cost, source)


@inline
def _becomes_entry(leader: _Leader, basin: int, site: int, cost: float) -> bool:
    """Let a site replace a basin's entry, if the walk would come to it first."""
    entry, ceiling = leader.entries[basin], leader.ceilings[basin]
    if ceiling < math.inf and entry != site:
        if cost == ceiling and leader.graph.rows[entry] < leader.graph.rows[site]:
            return False
        withdraw(leader.frontier, entry)
    leader.entries[basin], leader.ceilings[basin] = site, cost
    return True


@kernel
def _follow(frontier: Frontier, graph: Graph, basins: Basins, tasks: Records) -> None:
    for number in range(len(tasks)):
        task = tasks[number]
        scope = _Inside(basins.levels[task.basin], basins.of_sites, task.basin)
        site, has_offers, frontier.counts[0].visited = task.entry, True, task.start
        for _ in range(task.start, task.stop):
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
