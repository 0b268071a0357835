"""Choosing the search for a space. Among the exact ones, that changes only the time."""

from valleys.runtime.extras import import_extra
from valleys.runtime.job import Job
from valleys.runtime.simd import WIDTH
from valleys.search.direct import DirectSearch, MatrixSearch
from valleys.search.distributed.search import RegionSearch, RunSearch, sample_rows
from valleys.search.interface import Search
from valleys.search.probe import suits_tree
from valleys.search.tiles.dense import DenseSieve
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.embedding import Embedding
from valleys.space.rules import FLAT, ROOT, Squares
from valleys.space.space import Space

# A sample hides what the tiles' quadratic time comes to, so it judges only past this many columns.
_FEW_COLUMNS = 12
_SAMPLE_CELLS = 1 << 20
# All pairs draw level with the tree at 750 rows of 2 columns, and with the tiles at 500 of 384.
_SMALL_ROWS, _SMALL_CELLS = 150, 8e7
# Lists draw level at 90 to 250 neighbours in 2 columns, by shape, and at a fifteenth of the rows
# in 32 columns.
_LISTED_IN_TREE, _LISTED_IN_TILES = 64, 1e-3


def choose_search(space: Space, job: Job, approximate: bool = False) -> Search:
    """Build the search that suits the data. It is valid while the job is."""
    if approximate:
        return _choose_approximate(space, job)
    if space.is_precomputed:
        return MatrixSearch(space, job)
    if space.embedding is None:
        return DirectSearch(space, job)
    if is_linear(space, space.embedding, job):
        return (RegionSearch if space.is_chunked else TreeSearch)(space, space.embedding, job)
    return (RunSearch if space.is_chunked else TileSearch)(space, space.embedding, job)


def is_small(space: Space) -> bool:
    """Whether walking all pairs takes less time than any search needs to get going."""
    rows, columns = space.points.shape
    cells = (rows + WIDTH) ** 2 * (columns + 32)
    return rows <= _SMALL_ROWS * (columns + 3) and cells <= _SMALL_CELLS and _has_formula(space)


def lists_pay(search: Search, count: int) -> bool:
    """Whether a walk over stored neighbour lists is faster than one that does without."""
    length, size = search.expected_length(count), search.sites.size
    columns = search.space.points.shape[1]
    if isinstance(search, TreeSearch):
        is_short = length <= _LISTED_IN_TREE * max(2, columns)
        return is_short and length * size <= search.edge_budget(count)
    return not _is_dense(search) or length <= _LISTED_IN_TILES * size * (columns + 32)


def for_all_pairs(search: Search) -> Search:
    """The search, or another on the same sites that gives whole rows of distances sooner."""
    return DirectSearch(search.space, search.job, search.sites) if _is_dense(search) else search


def _is_dense(search: Search) -> bool:
    is_dense = isinstance(search, TileSearch) and isinstance(search.sieve, DenseSieve)
    return is_dense and _has_formula(search.space)


def _has_formula(space: Space) -> bool:
    if space.embedding is None or space.is_sparse or space.is_chunked:
        return False
    return space.embedding.rule.curve in (FLAT, ROOT)


def is_linear(space: Space, embedding: Embedding, job: Job) -> bool:
    """Whether the points go into trees, whose time is about linear in the rows."""
    if not space.is_chunked:
        return suits_tree(space, embedding, job)
    if (columns := space.points.shape[1]) <= _FEW_COLUMNS:
        return True
    sample = Space(sample_rows(space, 1 + _SAMPLE_CELLS // columns), space.metric)
    return suits_tree(sample, embedding, job)


def _choose_approximate(space: Space, job: Job) -> Search:
    import_extra("pynndescent", "approximate", "The approximate search")
    if space.is_chunked:
        raise ValueError(
            "The approximate search runs on one machine. Pass X.compute(), or leave it out."
        )
    embedding = None if space.is_precomputed or space.is_sparse else space.embedding
    if embedding is None or not isinstance(embedding.rule, Squares):
        raise ValueError(
            "The approximate search takes dense rows under a metric that is Euclidean at heart, "
            "such as euclidean, cosine or correlation."
        )
    if suits_tree(space, embedding, job):
        # No index is faster than the tree.
        search = TreeSearch(space, embedding, job)
        search.recall = 1.0
        return search
    from valleys.search.approximate.search import ApproximateSearch

    return ApproximateSearch(space, embedding, job)
