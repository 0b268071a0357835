"""The textbook walk over all edges, which are computed or read at each visit."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.ordering.walks.assembly import Walked
from valleys.ordering.walks.frontier import (
    Frontier,
    improve,
    is_first_visit,
    make_frontier,
    visit_next,
)
from valleys.ordering.walks.incoming import Borders
from valleys.runtime.arrays import INDEX, Floats, Integers, read_only
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, lane, larger, load, load_some, lowest_bit, store, where
from valleys.search.interface import Search
from valleys.search.settle import Pool, make_pool, select, weighted_radius
from valleys.space.formulas import Formula, Stored, fill_row
from valleys.space.space import UNIT

# About so many cells, or edges of a graph, are read between two looks at Ctrl-C.
_STEP_CELLS, _STEP_EDGES = 1 << 28, 1 << 22


class RowWalk(NamedTuple):
    frontier: Frontier
    core: Floats
    # The cheapest offer so far, which is also the reachability of a site that waits. The sources
    # are rows until the end. The padding's cost is negative, so that it takes no offer.
    borders: Borders
    rows: Integers
    row: Pool  # The distances from the site that is being visited, beside all sites' weights.
    scratch: Pool
    need: int
    radius: float
    alpha: float


def walk_rows(search: Search, count: int, radius: float, alpha: float = 1.0) -> Walked:
    """Walk all edges, as the textbook does, in linear memory."""
    sites, size = search.sites, search.sites.size
    borders = Borders(np.empty(size + WIDTH), np.empty(size + WIDTH, INDEX))
    frontier = make_frontier(sites, search.job)
    core = np.empty(size)
    pools = (make_pool(size), make_pool(size))
    walk = RowWalk(frontier, core, borders, sites.rows, *pools, count * UNIT, radius, float(alpha))
    site = start_walk(walk, sites.units)
    follow_edges(search, "Ordering", site, partial(_walk_graph, walk), partial(walk_dense, walk))
    finish_walk(walk)
    return frontier, core, Borders(borders.costs[:size], borders.sources[:size])


def follow_edges(
    search: Search,
    title: str,
    site: int,
    in_graph: Callable[..., int],
    in_rows: Callable[..., int],
) -> None:
    """Go to each site once, by kernels that are called as ``_walk_graph`` and ``walk_dense``."""
    size, search = search.sites.size, search.by_rows()
    if graph := search.graph:
        steps = 1 + _STEP_EDGES // (1 + len(graph[1]) // size)

        def go_on(site: int) -> int:
            return in_graph(site, steps, *graph)
    elif search.compiled:
        formula, rows = search.compiled
        steps = 1 + _STEP_CELLS // (size * min(rows.shape[1] + 16, 1024))

        def go_on(site: int) -> int:
            return in_rows(site, steps, formula, rows, 0)
    else:
        steps = 1

        def go_on(site: int) -> int:
            return in_rows(site, 1, Stored(size), read_only(search.edges_from(site)[1][None]), site)

    with search.job.stage(title, size) as advance:
        for start in range(0, size, steps):
            site = go_on(site)
            advance(min(steps, size - start))


@kernel
def start_walk(walk: RowWalk, units: Integers) -> int:
    for site in range(len(walk.borders.costs)):
        walk.borders.costs[site] = where(site < len(units), math.inf, -1.0)
        walk.borders.sources[site] = -1
    for site in range(len(units)):
        walk.row.units[site] = units[site]
    return _visit_new_site(walk.frontier, walk.rows)


@kernel
def finish_walk(walk: RowWalk) -> None:
    costs, sources = walk.borders
    for site in range(len(walk.core)):
        if costs[site] < walk.core[site]:
            sources[site] = walk.frontier.site_of_row[sources[site]]
        else:
            costs[site], sources[site] = math.inf, -1


@kernel
def walk_dense(
    walk: RowWalk, site: int, steps: int, formula: Formula, rows: Any, first: int
) -> int:
    """Take some steps from a site, and return the next one or -1. ``rows`` begin at ``first``."""
    while steps and site >= 0:
        fill_row(formula, rows, site - first, len(walk.core), walk.row.distances, 0)
        site, steps = _offer_row(walk, site), steps - 1
    return site


@kernel
def _offer_row(walk: RowWalk, site: int) -> int:
    """Offer a site's edges, also as border edges to visited sites, and walk on to a new site."""
    distances, (costs, sources) = walk.row.distances, walk.borders
    distances[site], row = 0.0, walk.rows[site]
    core = _set_core(walk, site, weighted_radius(walk.row, len(walk.core), walk.need, walk.scratch))
    for position in range(0, len(walk.core) if core < math.inf else 0, WIDTH):
        offers, known = larger(load(distances, position), core), load(costs, position)
        mask = (offers <= known) & (offers <= walk.radius)
        if mask:
            better, lowest = mask & (offers < known), load(sources, position)
            store(costs, position, where(better, offers, known))
            store(sources, position, where(better | (mask & (lowest > row)), row, lowest))
            mask = offers < load_some(walk.frontier.reach, position, better)
            while mask:
                offset = lowest_bit(mask)
                mask &= mask - 1
                improve(walk.frontier, position + offset, lane(offers, offset), site)
    return _visit_new_site(walk.frontier, walk.rows)


@kernel
def _walk_graph(
    walk: RowWalk, site: int, steps: int, starts: Integers, targets: Integers, lengths: Floats
) -> int:
    """``walk_dense`` for a sparse graph."""
    (costs, sources), pool = walk.borders, walk.scratch
    while steps and site >= 0:
        start, stop, row = starts[site], starts[site + 1], walk.rows[site]
        for edge in range(start, stop):
            pool.distances[edge - start] = lengths[edge]
            pool.units[edge - start] = walk.row.units[targets[edge]]
        core = _set_core(walk, site, select(pool, stop - start, walk.need))
        for edge in range(start, stop):
            target, offer = targets[edge], larger(lengths[edge], core)
            is_lower = (offer < costs[target]) | (
                (offer == costs[target]) & (row < sources[target])
            )
            if is_lower & (offer <= walk.radius):
                costs[target], sources[target] = offer, row
                if offer < walk.frontier.reach[target]:
                    improve(walk.frontier, target, offer, site)
        site, steps = _visit_new_site(walk.frontier, walk.rows), steps - 1
    return site


@inline
def _set_core(walk: RowWalk, site: int, distance: float) -> float:
    walk.core[site] = where(distance <= walk.radius, walk.alpha * distance, math.inf)
    return walk.core[site]


@kernel
def _visit_new_site(frontier: Frontier, rows: Integers) -> int:
    """Walk on to the first row of some site, and return that site; or -1 at the end."""
    for _ in range(frontier.counts[0].visited, len(frontier.order)):
        site = visit_next(frontier)
        if is_first_visit(frontier, rows, site):
            return site
    return -1
