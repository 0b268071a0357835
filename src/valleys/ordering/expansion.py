"""DBSCAN as the paper has it: a cluster grows from each row in turn that is core and in none.

This looks at every edge once, and the distances need not be symmetric.
"""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import where
from valleys.search.direct import MatrixSearch
from valleys.search.interface import Search
from valleys.space.space import UNIT

_COUNTS = np.dtype([("waiting", np.int64), ("seed", np.int64)])


class Expansion(NamedTuple):
    units: Integers
    need: int
    radius: float
    site_of_row: Integers
    seeds: Integers  # By site: the row from which its cluster grew, or the number of rows.
    is_core: Flags
    is_seen: Flags
    stack: Integers  # The sites that have joined and wait for their turn.
    counts: Records  # One record.


def expand(search: Search, count: int, radius: float) -> tuple[Integers, Flags]:
    """By site: its cluster's lowest core row, or the number of rows, and whether it is core."""
    sites = search.sites
    state = Expansion(
        sites.units,
        count * UNIT,
        radius,
        sites.of_rows(),
        np.full(sites.size, len(search.space), INDEX),
        np.zeros(sites.size, bool),
        np.zeros(sites.size, bool),
        np.empty(sites.size, INDEX),
        np.zeros(1, _COUNTS),
    )
    site = int(state.site_of_row[0])
    if isinstance(search, MatrixSearch) and search.space.is_sparse:
        _expand_graph(state, site, *search.candidates(range(sites.size), 0, sites.size))
        return state.seeds, state.is_core
    with search.job.stage("Expanding", sites.size) as advance:
        while site >= 0:
            site = _expand_site(state, site, *search.edges_from(site))
            advance(1)
    return state.seeds, state.is_core


@kernel
def _expand_graph(
    state: Expansion, site: int, starts: Integers, targets: Integers, lengths: Floats
) -> None:
    while site >= 0:
        site = _step(state, site, targets, lengths, (starts[site], starts[site + 1]))


@kernel
def _expand_site(state: Expansion, site: int, targets: Integers, lengths: Floats) -> int:
    return _step(state, site, targets, lengths, (0, len(targets)))


@inline
def _step(
    state: Expansion, site: int, targets: Integers, lengths: Floats, edges: tuple[int, int]
) -> int:
    """If a site is core, let all within the radius join. Returns the next site, or -1."""
    counts, rows, weight = state.counts[0], len(state.site_of_row), 0
    for edge in range(edges[0], edges[1]):
        weight += where(lengths[edge] <= state.radius, state.units[targets[edge]], 0)
    state.is_seen[site], state.is_core[site] = True, weight >= state.need
    for edge in range(edges[0], edges[1] if state.is_core[site] else 0):
        target = targets[edge]
        if (lengths[edge] <= state.radius) & (state.seeds[target] == rows):
            state.seeds[target], state.stack[counts.waiting] = counts.seed, target
            counts.waiting += not state.is_seen[target]
    if counts.waiting:
        counts.waiting -= 1
        return state.stack[counts.waiting]
    while counts.seed < rows and state.is_seen[state.site_of_row[counts.seed]]:
        counts.seed += 1
    return state.site_of_row[counts.seed] if counts.seed < rows else -1
