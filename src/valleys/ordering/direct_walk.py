"""The textbook walk over edges that are computed at each visit."""

import math

import numpy as np

from valleys.ordering.assembly import Walked
from valleys.ordering.frontier import Frontier, improve, make_frontier, visit_next
from valleys.ordering.incoming import Borders
from valleys.ordering.spanning import spanning_edges
from valleys.ordering.walk import group_edges
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.lanes import larger
from valleys.search.interface import EdgesFrom, LocalSearch, Search
from valleys.search.settle import weighted_radius
from valleys.space.sites import Sites


def walk_near(search: LocalSearch, count: int, radius: float, alpha: float = 1.0) -> Walked:
    """Walk the same edges, but ask for a site's near ones only when it is visited."""
    core = alpha * np.concatenate(
        [block.radii for block in search.neighbour_blocks(count, radius, lean=True)]
    )
    far = group_edges(spanning_edges(search, search.no_lists(core), radius), len(core))
    near_edges = search.near_edges(core, radius)

    def edges_from(site: int) -> tuple[Integers, Floats]:
        targets, lengths = near_edges(site)
        start, stop = far.starts[site], far.starts[site + 1]
        if start == stop:
            return targets, lengths
        return np.append(targets, far.targets[start:stop]), np.append(
            lengths, far.costs[start:stop]
        )

    frontier, borders = walk_directly(search.sites, core, radius, edges_from, search.job)
    return frontier, core, borders


def walk_all(search: Search, count: int, radius: float, alpha: float = 1.0) -> Walked:
    """Walk all edges, as the textbook does."""
    core = np.empty(search.sites.size)

    def edges_from(site: int) -> tuple[Integers, Floats]:
        targets, lengths = search.edges_from(site)
        found = weighted_radius(targets, lengths, search.sites.units, count)
        core[site] = alpha * found if found <= radius else np.inf
        return targets, lengths

    frontier, borders = walk_directly(search.sites, core, radius, edges_from, search.job)
    return frontier, core, borders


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
