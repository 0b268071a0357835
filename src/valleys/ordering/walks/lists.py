"""The fastest walk: over a stored graph of only the edges that OPTICS can take."""

from collections.abc import Callable
from functools import cache, partial
from typing import cast

from valleys.ordering.walks.assembly import Walked
from valleys.ordering.walks.basins import cut_forest, find_basins
from valleys.ordering.walks.far import far_length, walk_far
from valleys.ordering.walks.frontier import make_frontier
from valleys.ordering.walks.graph import Graph, group_edges, walk_graph
from valleys.ordering.walks.incoming import incoming_edges
from valleys.ordering.walks.threaded import walk_threaded
from valleys.search import costs
from valleys.search.boruvka import SpanningForest, spanning_forest
from valleys.search.interface import Neighbours, Search, TooManyEdges
from valleys.search.tree.search import TreeSearch

# Gets the search, min_samples and the neighbour lists, if the walk stores those.
Reader = Callable[[Search, int, Neighbours], None]


def walk_lists(search: Search, count: int, radius: float, reader: Reader | None = None) -> Walked:
    """Walk the neighbour lists, both ways, and the long spanning edges. Releases the search."""
    lists = search.neighbours(count, radius, lean=True)
    if reader:
        reader(search, count, lists)
    sites, job, is_shared = search.sites, search.job, _is_worth_threads(search)
    # The rounds leave threads idle, so the incoming edges are found at the same time.
    span = cache(partial(_span, search, lists, radius, is_shared))
    edges, borders = incoming_edges(search, lists, meanwhile=span)
    forest, tree, stored = span()
    if not tree:
        search.release()
    # The cut has one thread, and the others group the edges.
    far, cut = job.both(
        partial(group_edges, edges, forest.edges, sites.size, job),
        partial(cut_forest, forest) if is_shared and not tree else lambda: None,
        sites.size,
    )
    graph, components = Graph(lists, far, sites.rows), forest.components
    del edges, forest, span
    frontier = make_frontier(sites, job)
    if tree:
        walk_far(frontier, graph, cast(TreeSearch, tree), stored, radius)
    elif cut:
        basins = find_basins(graph, borders, sites.copies, components, cut, job)
        walk_threaded(frontier, graph, basins, job)
    else:
        walk_graph(frontier, graph, job)
    return frontier, lists.radii, borders


def _is_worth_threads(search: Search) -> bool:
    """Basins need a true spanning tree. Where most rows are copies, too many offers tie."""
    is_large = search.sites.size >= max(costs.SHARED_WALK, len(search.space) / 2)
    return is_large and search.job.threads > 1 and search.recall is None


def _span(
    search: Search, lists: Neighbours, radius: float, is_whole: bool
) -> tuple[SpanningForest, Search | None, float]:
    """The long edges. If too many tie: only those up to a length, and a tree for the others."""
    try:
        return spanning_forest(search, lists, radius, is_whole=is_whole), None, radius
    except TooManyEdges:
        tree, stored = search.by_tree(), far_length(lists.radii)
        if not tree or stored >= radius:
            raise
    return spanning_forest(search, lists, stored), tree, stored
