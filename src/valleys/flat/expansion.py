"""DBSCAN as the paper has it: a cluster grows from each row in turn that is core and in none.

This looks at every edge once, and the distances need not be symmetric.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.ordering.walks.rows import follow_edges
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, count_bits, first_lanes, load, ramp, store_packed
from valleys.search.interface import Search
from valleys.space.formulas import Formula, fill_row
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
    distances: Floats  # From the site whose turn it is.
    near: Integers  # The sites within the radius of it.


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
        np.empty(sites.size + WIDTH),
        np.empty(sites.size + WIDTH, INDEX),
    )
    site = int(state.site_of_row[0])
    follow_edges(
        search, "Expanding", site, partial(_expand_graph, state), partial(_expand_rows, state)
    )
    return state.seeds, state.is_core


@kernel
def _expand_graph(
    state: Expansion, site: int, steps: int, starts: Integers, targets: Integers, lengths: Floats
) -> int:
    while steps and site >= 0:
        found = 0
        for edge in range(starts[site], starts[site + 1]):
            state.near[found] = targets[edge]
            found += lengths[edge] <= state.radius
        site, steps = _step(state, site, found), steps - 1
    return site


@kernel
def _expand_rows(
    state: Expansion, site: int, steps: int, formula: Formula, rows: Any, first: int
) -> int:
    """Take some steps from a site, and return the next one or -1. ``rows`` begin at ``first``."""
    size = len(state.seeds)
    while steps and site >= 0:
        fill_row(formula, rows, site - first, size, state.distances, 0)
        state.distances[site], found = 0.0, 0
        for position in range(0, size, WIDTH):
            mask = (load(state.distances, position) <= state.radius) & first_lanes(size - position)
            store_packed(state.near, found, ramp() + position, mask)
            found += count_bits(mask)
        site, steps = _step(state, site, found), steps - 1
    return site


@inline
def _step(state: Expansion, site: int, found: int) -> int:
    """If a site is core, let all that were found near it join. Returns the next site, or -1."""
    counts, rows, weight = state.counts[0], len(state.site_of_row), 0
    for number in range(found):
        weight += state.units[state.near[number]]
    state.is_seen[site], state.is_core[site] = True, weight >= state.need
    for number in range(found if state.is_core[site] else 0):
        target = state.near[number]
        if state.seeds[target] == rows:
            state.seeds[target], state.stack[counts.waiting] = counts.seed, target
            counts.waiting += not state.is_seen[target]
    if counts.waiting:
        counts.waiting -= 1
        return state.stack[counts.waiting]
    while counts.seed < rows and state.is_seen[state.site_of_row[counts.seed]]:
        counts.seed += 1
    return state.site_of_row[counts.seed] if counts.seed < rows else -1
