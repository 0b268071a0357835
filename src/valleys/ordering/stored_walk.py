"""The fastest walk: over a stored graph of only the edges that OPTICS can take."""

from collections.abc import Callable

from valleys.ordering.assembly import Walked
from valleys.ordering.incoming import incoming_edges
from valleys.ordering.spanning import spanning_edges
from valleys.ordering.walk import group_edges, walk_graph
from valleys.search.interface import Neighbours, Search, SpanningSearch

# Gets the search, min_samples and the neighbour lists, if the walk stores those.
Reader = Callable[[Search, int, Neighbours], None]


def walk_stored(
    search: SpanningSearch, count: int, radius: float, reader: Reader | None = None
) -> Walked:
    """Walk the neighbour lists, in both directions, and the long spanning edges."""
    lists = search.neighbours(count, radius, lean=True)
    if reader:
        reader(search, count, lists)
    edges, borders = incoming_edges(search, lists)
    edges += spanning_edges(search, lists, radius, uphill=borders.sources)
    far = group_edges(edges, search.sites.size)
    del edges
    return walk_graph(search.sites, lists, far, search.job), lists.radii, borders
