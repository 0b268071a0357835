"""Choosing the search for a space. The choice changes the time and never the result."""

from valleys.runtime.job import Job
from valleys.search.direct import DirectSearch, MatrixSearch
from valleys.search.distributed.search import RegionSearch, RunSearch
from valleys.search.interface import Search
from valleys.search.probe import suits_tree
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.space import Space


def choose_search(space: Space, job: Job) -> Search:
    """Build the search that suits the data. It is valid while the job is."""
    if space.is_precomputed:
        return MatrixSearch(space, job)
    if space.embedding is None:
        return DirectSearch(space, job)
    if space.is_chunked:
        kind = RunSearch if space.points.shape[1] > 12 else RegionSearch
        return kind(space, space.embedding, job)
    if not suits_tree(space, space.embedding):
        return TileSearch(space, space.embedding, job)
    return TreeSearch(space, space.embedding, job)
