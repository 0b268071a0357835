"""The fastest walk: over a stored graph of only the edges that OPTICS can take."""

from collections.abc import Callable
from functools import partial
from typing import cast

from valleys.ordering.walks.assembly import Walked
from valleys.ordering.walks.basins import walk_basins
from valleys.ordering.walks.far import far_length, walk_far
from valleys.ordering.walks.frontier import make_frontier
from valleys.ordering.walks.graph import Graph, group_edges, walk_graph
from valleys.ordering.walks.incoming import incoming_edges
from valleys.ordering.walks.levels import Levels
from valleys.search import costs
from valleys.search.boruvka import spanning_edges
from valleys.search.interface import Neighbours, Search, TooManyEdges
from valleys.search.tree.search import TreeSearch

# Gets the search, min_samples and the neighbour lists, if the walk stores those.
Reader = Callable[[Search, int, Neighbours], None]


def walk_lists(search: Search, count: int, radius: float, reader: Reader | None = None) -> Walked:
    """Walk the neighbour lists, both ways, and the long spanning edges. Retires the search."""
    lists = search.neighbours(count, radius, lean=True)
    if reader:
        reader(search, count, lists)
    edges, borders = incoming_edges(search, lists)
    sites, job = search.sites, search.job
    # Where most rows are copies, so many offers tie that settling those costs more than it saves.
    is_shared = job.threads > 1 and sites.size >= max(costs.SHARED_WALK, len(search.space) / 2)
    levels = Levels(job) if is_shared else None
    tree, stored = None, radius
    try:
        long_edges = spanning_edges(
            search, lists, radius, borders.sources, levels.follow if levels else None
        )
        search.retire()
    except TooManyEdges:
        tree, stored = search.by_tree(), far_length(lists.radii)
        if not tree or stored >= radius:
            raise
    if tree:
        long_edges = spanning_edges(search, lists, stored, borders.sources)
    far, frontier = job.both(
        partial(group_edges, edges, long_edges, sites.size),
        partial(make_frontier, sites),
        sites.size,
    )
    del edges, long_edges
    graph = Graph(lists, far, sites.rows)
    if tree:
        walk_far(frontier, graph, cast(TreeSearch, tree), stored, radius)
    elif levels and len(levels.patches):
        walk_basins(frontier, graph, levels, job)
    else:
        walk_graph(frontier, graph, job)
    return frontier, lists.radii, borders
