"""The textbook walk over a stored graph."""

from typing import NamedTuple

import numpy as np

from valleys.ordering.frontier import Frontier, improve, make_frontier, visit_next
from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import lowest_bit, prefetch, smaller
from valleys.search.interface import Neighbours
from valleys.space.sites import Sites

_STEPS = 1 << 18  # Visits between two looks at Ctrl-C.


class FarEdges(NamedTuple):
    """Edges with their own costs, grouped by source."""

    starts: Integers
    targets: Integers
    costs: Floats


def group_edges(parts: list[Records], count: int) -> FarEdges:
    """Sort arrays of EDGE by their sources, of which there are ``count``."""
    total = sum(map(len, parts))
    # Counting two places ahead lets the starts serve as the cursors for filling.
    starts = np.zeros(count + 2, np.int64)
    for part in parts:
        _count_sources(part, starts)
    far = FarEdges(np.cumsum(starts, out=starts), np.empty(total, INDEX), np.empty(total))
    for part in parts:
        _file_edges(part, far)
    return far


def walk_graph(sites: Sites, near: Neighbours, far: FarEdges, job: Job) -> Frontier:
    """Walk neighbour lists, whose edges cost the core distance, and edges with their own costs."""
    frontier = make_frontier(sites)
    rows = len(frontier.order)
    with job.stage("Ordering", rows) as advance:
        for start in range(0, rows, _STEPS):
            _walk(frontier, near, far, sites.rows, min(_STEPS, rows - start))
            advance(min(_STEPS, rows - start))
    return frontier


@kernel
def _count_sources(edges: Records, starts: Integers) -> None:
    for number in range(len(edges)):
        starts[edges[number].source + 2] += 1


@kernel
def _file_edges(edges: Records, far: FarEdges) -> None:
    for number in range(len(edges)):
        edge = edges[number]
        slot = far.starts[edge.source + 1]
        far.targets[slot], far.costs[slot] = edge.target, edge.cost
        far.starts[edge.source + 1] = slot + 1


@kernel
def _walk(frontier: Frontier, near: Neighbours, far: FarEdges, rows: Integers, steps: int) -> None:
    for _ in range(steps):
        site = visit_next(frontier)
        # Only a site's first row has anything new to offer.
        if frontier.order[frontier.counts[0].visited - 1] != rows[site]:
            continue
        core, stop = near.radii[site], near.starts[site + 1]
        for first in range(near.starts[site], stop, 32):
            # Few offers improve, and collecting those in a mask spares a branch for each.
            mask = 0
            for entry in range(smaller(first + 32, stop) - 1, first - 1, -1):
                mask = 2 * mask + (core < frontier.reach[near.sites[entry]])
            while mask:
                target = near.sites[first + lowest_bit(mask)]
                mask &= mask - 1
                # The walk jumps about, so a site's edges are fetched as soon as it is reached.
                prefetch(near.sites, near.starts[target])
                prefetch(far.targets, far.starts[target])
                prefetch(far.costs, far.starts[target])
                prefetch(near.radii, target)
                improve(frontier, target, core, site)
        for edge in range(far.starts[site], far.starts[site + 1]):
            if far.costs[edge] < frontier.reach[far.targets[edge]]:
                improve(frontier, far.targets[edge], far.costs[edge], site)
