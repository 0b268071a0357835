"""The fastest walk: over a stored graph of only the edges that OPTICS can take."""

from collections.abc import Callable
from functools import cache, partial
from typing import cast

from valleys.ordering.walks.assembly import Walked
from valleys.ordering.walks.basins import walk_basins
from valleys.ordering.walks.far import far_length, walk_far
from valleys.ordering.walks.frontier import make_frontier
from valleys.ordering.walks.graph import Graph, group_edges, walk_graph
from valleys.ordering.walks.incoming import incoming_edges
from valleys.ordering.walks.levels import Levels
from valleys.runtime.arrays import Records
from valleys.search import costs
from valleys.search.boruvka import spanning_edges
from valleys.search.interface import Neighbours, Search, TooManyEdges
from valleys.search.tree.search import TreeSearch

# Gets the search, min_samples and the neighbour lists, if the walk stores those.
Reader = Callable[[Search, int, Neighbours], None]


def walk_lists(search: Search, count: int, radius: float, reader: Reader | None = None) -> Walked:
    """Walk the neighbour lists, both ways, and the long spanning edges. Releases the search."""
    lists = search.neighbours(count, radius, lean=True)
    if reader:
        reader(search, count, lists)
    sites, job = search.sites, search.job
    # Where most rows are copies, so many offers tie that settling those costs more than it saves.
    is_shared = job.threads > 1 and sites.size >= max(costs.SHARED_WALK, len(search.space) / 2)
    levels = Levels(job) if is_shared else None
    # The rounds leave threads idle, so the incoming edges are found at the same time.
    span = cache(partial(_span, search, lists, radius, levels))
    edges, borders = incoming_edges(search, lists, meanwhile=span)
    long_edges, tree, stored = span()
    if not tree:
        search.release()
    far, frontier = job.both(
        partial(group_edges, edges, long_edges, sites.size),
        partial(make_frontier, sites),
        sites.size,
    )
    del edges, long_edges, span
    graph = Graph(lists, far, sites.rows)
    if tree:
        walk_far(frontier, graph, cast(TreeSearch, tree), stored, radius)
    elif levels and len(levels.patches):
        walk_basins(frontier, graph, levels, job)
    else:
        walk_graph(frontier, graph, job)
    return frontier, lists.radii, borders


def _span(
    search: Search, lists: Neighbours, radius: float, levels: Levels | None
) -> tuple[list[Records], Search | None, float]:
    """The long edges. If too many tie: only those up to a length, and a tree for the others."""
    try:
        watch = levels.follow if levels else None
        return spanning_edges(search, lists, radius, watch=watch), None, radius
    except TooManyEdges:
        tree, stored = search.by_tree(), far_length(lists.radii)
        if not tree or stored >= radius:
            raise
    return spanning_edges(search, lists, stored), tree, stored
