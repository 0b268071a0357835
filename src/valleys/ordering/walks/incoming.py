"""The edges that come into each site from the denser sites in its own neighbour list."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.frontier import precedes
from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import bits_of, from_bits, larger, smaller, where
from valleys.search.forest import EDGE
from valleys.search.interface import Neighbours, SiteSet

_STEP_ENTRIES = 1 << 15  # Distances that are computed and then used while in the cache.


class Borders(NamedTuple):
    """Each site's cheapest incoming edge, where that costs less than its core distance."""

    costs: Floats  # Or inf.
    sources: Integers  # The site with the lowest row that offers it, or -1.


def incoming_edges(
    site_set: SiteSet, neighbours: Neighbours, meanwhile: Callable[[], object] = lambda: None
) -> tuple[list[Records], Borders]:
    """Return the edges that are in their target's list but not their source's, and the borders."""
    count = len(neighbours.radii)
    borders = Borders(np.empty(count), np.empty(count, INDEX))
    step = max(1, _STEP_ENTRIES * count // len(neighbours.sites))

    def work(start: int, stop: int) -> Records:
        # A large array goes back to the system when it is freed, as many small ones would not.
        out, found = np.empty(neighbours.starts[stop] - neighbours.starts[start], EDGE), 0
        for first in range(start, stop, step):
            last, rows = min(first + step, stop), site_set.sites.rows
            distances = site_set.list_distances(neighbours, first, last)
            found += _scan(neighbours, distances, rows, first, last, borders, out[found:])
        out.resize(found, refcheck=False)
        return out

    return site_set.job.map(work, count, 256 * step, least=step, meanwhile=meanwhile), borders


@kernel
def _scan(
    lists: Neighbours,
    distances: Floats,
    rows: Integers,
    start: int,
    stop: int,
    borders: Borders,
    out: Records,
) -> int:
    found, core, offset = 0, lists.radii, lists.starts[start]
    for target in range(start, stop):
        cheapest, lowest, border = bits_of(core[target]), -1, -1
        for entry in range(lists.starts[target], lists.starts[target + 1]):
            source, length = lists.sites[entry], distances[entry - offset]
            out[found].source, out[found].target, out[found].cost = source, target, length
            found += length > core[source]
            cost, row = bits_of(larger(length, core[source])), rows[source]
            wins = precedes(cost, row, cheapest, lowest)
            cheapest, lowest = smaller(cost, cheapest), where(wins, row, lowest)
            border = where(wins, source, border)
        borders.costs[target] = where(border >= 0, from_bits(cheapest), math.inf)
        borders.sources[target] = border
    return found
