"""The textbook walk over a stored graph."""

import math
from typing import Any, NamedTuple

import numpy as np

from valleys.ordering.walks.frontier import Frontier, improve, is_first_visit, visit_next
from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.atomic import fetch_add
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import lowest_bit, prefetch, smaller
from valleys.search.neighbours import Neighbours

_STEPS = 1 << 18  # Visits between two looks at Ctrl-C.
_BLOCK = 1 << 16


class FarEdges(NamedTuple):
    """Edges with their own costs, grouped by source."""

    starts: Integers
    targets: Integers
    costs: Floats


class Graph(NamedTuple):
    near: Neighbours  # Edges that cost their source's core distance.
    far: FarEdges
    rows: Integers  # The lowest row of each site.


class Scope(NamedTuple):
    """The edges that a walk may take: those that cost less than a level."""

    level: float

    def holds(self, site: int) -> bool:
        return True


@by_type
def holds(self: Scope, site: int) -> bool:
    """Whether a walk may go to a site."""
    return self.holds(site)


def group_edges(one_way: list[Records], both_ways: list[Records], count: int, job: Job) -> FarEdges:
    """Sort arrays of EDGE by their sources, of which there are ``count``.

    On several threads a source's edges come in any order, which changes no walk.
    """
    parts = [(part, False) for part in one_way] + [(part, True) for part in both_ways]
    parts = [
        (part[first : first + _BLOCK], is_mirrored)
        for part, is_mirrored in parts
        for first in range(0, len(part), _BLOCK)
    ]
    is_shared = job.threads > 1 and count > _BLOCK

    def file_all(far: FarEdges) -> None:
        def work(start: int, stop: int) -> None:
            for part, is_mirrored in parts[start:stop]:
                _file_edges(part, is_mirrored, is_shared, far)

        if is_shared:
            job.map(work, len(parts), 1)
        else:
            work(0, len(parts))

    # Counting one place further ahead lets the counts become the cursors for filling.
    starts = job.full(count + 2, 0)
    file_all(FarEdges(starts[1:], np.empty(0, INDEX), np.empty(0)))
    job.accumulate(starts)
    file_all(far := FarEdges(starts, np.empty(starts[-1], INDEX), np.empty(starts[-1])))
    return far


def walk_graph(frontier: Frontier, graph: Graph, job: Job) -> None:
    """Walk a fresh frontier to its end, on one thread."""
    rows = len(frontier.order)
    with job.stage("Ordering", rows) as advance:
        for start in range(0, rows, _STEPS):
            _walk(frontier, graph, min(_STEPS, rows - start))
            advance(min(_STEPS, rows - start))


@kernel
def _file_edges(edges: Records, is_mirrored: bool, is_shared: bool, far: FarEdges) -> None:
    """Advance the cursor of each edge's source. The edge is written there if ``far`` has room."""
    for number in range(len(edges)):
        edge = edges[number]
        _file_edge(far, is_shared, edge.source, edge.target, edge.cost)
        if is_mirrored:
            _file_edge(far, is_shared, edge.target, edge.source, edge.cost)


@inline
def _file_edge(far: FarEdges, is_shared: bool, source: int, target: int, cost: float) -> None:
    if is_shared:
        slot = fetch_add(far.starts, source + 1, 1)
    else:
        slot = far.starts[source + 1]
        far.starts[source + 1] = slot + 1
    if len(far.costs):
        far.targets[slot], far.costs[slot] = target, cost


@kernel
def _walk(frontier: Frontier, graph: Graph, steps: int) -> None:
    for _ in range(steps):
        site = visit_next(frontier)
        if is_first_visit(frontier, graph.rows, site):
            offer_edges(frontier, graph, site, Scope(math.inf))


@inline
def offer_edges(frontier: Frontier, graph: Graph, site: int, scope: Any) -> None:
    """Offer those of a site's edges that are within the scope."""
    near, far = graph.near, graph.far
    # One of the heap's first few comes soon, and may have waited long enough to leave the cache.
    for slot in range(1, 5):
        prefetch_edges(graph, frontier.heap[slot].site)
    core, stop = near.radii[site], near.starts[site + 1]
    for first in range(near.starts[site], stop if core < scope.level else 0, 32):
        # Few offers improve, and collecting those in a mask spares a branch for each.
        mask = 0
        for entry in range(smaller(first + 32, stop) - 1, first - 1, -1):
            mask = 2 * mask + (core < frontier.reach[near.sites[entry]])
        while mask:
            target = near.sites[first + lowest_bit(mask)]
            mask &= mask - 1
            if holds(scope, target):
                # The walk jumps about, so a site's edges are fetched as soon as it is reached.
                prefetch_edges(graph, target)
                improve(frontier, target, core, site)
    for edge in range(far.starts[site], far.starts[site + 1]):
        target, cost = far.targets[edge], far.costs[edge]
        if cost < smaller(frontier.reach[target], scope.level) and holds(scope, target):
            improve(frontier, target, cost, site)


@inline
def prefetch_edges(graph: Graph, site: int) -> None:
    prefetch(graph.near.sites, graph.near.starts[site])
    prefetch(graph.near.sites, graph.near.starts[site + 1])  # Most lists straddle two lines.
    prefetch(graph.far.targets, graph.far.starts[site])
    prefetch(graph.far.costs, graph.far.starts[site])
    prefetch(graph.near.radii, site)
