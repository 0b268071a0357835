"""The fastest walk: over a stored graph of only the edges that OPTICS can take."""

from collections.abc import Callable
from functools import partial

from valleys.ordering.assembly import Walked
from valleys.ordering.basins import walk_basins
from valleys.ordering.ceilings import Ceilings
from valleys.ordering.frontier import make_frontier
from valleys.ordering.incoming import incoming_edges
from valleys.ordering.spanning import spanning_edges
from valleys.ordering.walk import Graph, group_edges, walk_graph
from valleys.search.interface import Neighbours, Search, SpanningSearch

# Below this many sites, sharing the walk among threads costs what it saves.
_LEAST_SHARED = 1 << 16

# Gets the search, min_samples and the neighbour lists, if the walk stores those.
Reader = Callable[[Search, int, Neighbours], None]


def walk_stored(
    search: SpanningSearch, count: int, radius: float, reader: Reader | None = None
) -> Walked:
    """Walk the neighbour lists, both ways, and the long spanning edges. Retires the search."""
    lists = search.neighbours(count, radius, lean=True)
    if reader:
        reader(search, count, lists)
    edges, borders = incoming_edges(search, lists)
    sites, job = search.sites, search.job
    # Where most rows are copies, so many offers tie that settling those costs more than it saves.
    is_shared = job.threads > 1 and sites.size >= max(_LEAST_SHARED, len(search.space) / 2)
    ceilings = Ceilings(job) if is_shared else None
    edges += spanning_edges(search, lists, radius, borders.sources, ceilings)
    search.retire()
    far, frontier = job.both(
        partial(group_edges, edges, sites.size), partial(make_frontier, sites), sites.size
    )
    del edges
    graph = Graph(lists, far, sites.rows)
    if ceilings and len(ceilings.patches):
        walk_basins(frontier, graph, ceilings, job)
    else:
        walk_graph(frontier, graph, job)
    return frontier, lists.radii, borders
