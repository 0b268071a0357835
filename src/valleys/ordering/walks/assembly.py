"""From a finished walk over sites to the ordering of the rows."""

import numpy as np

from valleys.ordering.value import Ordering
from valleys.ordering.walks.frontier import Frontier
from valleys.ordering.walks.incoming import Borders
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.search.interface import SiteSet

# A finished walk, the core distances and the border edges, by site.
Walked = tuple[Frontier, Floats, Borders]


def assemble(
    site_set: SiteSet, walked: Walked, min_samples: int, max_eps: float, algorithm: str = "optics"
) -> Ordering:
    """Turn a walk over sites into the ordering of their rows."""
    frontier, core, borders = walked
    space, rows = site_set.space, len(site_set.space)
    distances = tuple(np.empty(rows) for _ in range(3))
    sources = tuple(np.empty(rows, np.int64) for _ in range(2))
    site_set.job.map(
        lambda start, stop: _by_row(
            frontier, core, borders, site_set.sites.rows, start, stop, distances, sources
        ),
        rows,
        1 << 16,
    )
    return Ordering(
        order=frontier.order,
        reachability=distances[0],
        core_distances=distances[1],
        predecessor=sources[0],
        border_distances=distances[2],
        border_source=sources[1],
        min_samples=min_samples,
        max_eps=max_eps,
        metric=space.metric,
        weights=space.weights,
        points=None if space.is_precomputed else space.points,
        columns=space.columns,
        algorithm=algorithm,
        recall=site_set.recall,
    )


@kernel
def _by_row(
    frontier: Frontier,
    core: Floats,
    borders: Borders,
    rows: Integers,
    start: int,
    stop: int,
    distances: tuple[Floats, ...],
    sources: tuple[Integers, ...],
) -> None:
    for position in range(start, stop):
        row, source = frontier.order[position], frontier.sources[position]
        distances[0][row] = frontier.plot[position]
        sources[0][row] = rows[source] if source >= 0 else -1
    for row in range(start, stop):
        site = frontier.site_of_row[row]
        source = borders.sources[site]
        distances[1][row], distances[2][row] = core[site], borders.costs[site]
        sources[1][row] = rows[source] if source >= 0 else -1
