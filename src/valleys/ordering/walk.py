"""The textbook walk: over a stored graph, or over edges that are computed at each visit."""

import math
from typing import NamedTuple

import numpy as np

from valleys.ordering.frontier import Frontier, improve, make_frontier, visit_next
from valleys.ordering.incoming import Borders
from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import larger, lowest_bit, prefetch, smaller
from valleys.search.interface import EdgesFrom, Neighbours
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


def walk_directly(
    sites: Sites, core: Floats, radius: float, edges_from: EdgesFrom, job: Job
) -> tuple[Frontier, Borders]:
    """Walk in linear memory. ``edges_from`` may fill in a site's core distance when it is asked."""
    frontier = make_frontier(sites)
    borders = Borders(np.full(sites.size, np.inf), np.full(sites.size, -1, INDEX))
    site = _visit_new_site(frontier, sites.rows)
    with job.stage("Ordering", sites.size) as advance:
        while site >= 0:
            targets, lengths = edges_from(site)
            site = _step(frontier, borders, sites.rows, site, core[site], radius, targets, lengths)
            advance(1)
    is_core_first = borders.costs >= core
    borders.costs[is_core_first], borders.sources[is_core_first] = np.inf, -1
    return frontier, borders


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


@kernel
def _visit_new_site(frontier: Frontier, rows: Integers) -> int:
    """Walk on to the first row of some site, and return that site; or -1 at the end."""
    for position in range(frontier.counts[0].visited, len(frontier.order)):
        site = visit_next(frontier)
        if frontier.order[position] == rows[site]:
            return site
    return -1


@kernel
def _step(
    frontier: Frontier,
    borders: Borders,
    rows: Integers,
    site: int,
    core: float,
    radius: float,
    targets: Integers,
    lengths: Floats,
) -> int:
    """Offer a site's edges, also as border edges to visited sites, and walk on to a new site."""
    for edge in range(len(targets)):
        target, cost = targets[edge], larger(lengths[edge], core)
        if (cost > radius) | (cost == math.inf):
            continue
        if cost < frontier.reach[target]:
            improve(frontier, target, cost, site)
        known = borders.costs[target]
        if cost <= known and (cost < known or rows[site] < rows[borders.sources[target]]):
            borders.costs[target], borders.sources[target] = cost, site
    return _visit_new_site(frontier, rows)
