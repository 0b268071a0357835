"""How long an exact ordering will take, so that a user can be told before a long wait."""

from valleys.runtime.job import Job, count_threads
from valleys.runtime.scheduler import cluster_threads
from valleys.search.choice import is_linear
from valleys.search.tiles.rough import bound_cost
from valleys.space.metric import BOOLEAN, Metric
from valleys.space.space import Space

# Seconds on one core of an AMD EPYC with AVX-512.
_ROW_IN_TREE = 1.5e-6
_CELL_IN_TILES = 4e-12  # One column of one pair.
_PAIR_IN_ROWS = 5e-10
_CELL_IN_ROWS = 1e-10  # A word of bits counts as one.
_WEIGHTED_CELL = 1e-9
_CALL = 2e-6  # Of a user's own metric, at the least.


def exact_seconds(space: Space, n_jobs: int | None = None, short: float = 0) -> float:
    """A rough figure. Where clusters lie far apart, most pairs are skipped and it is too high.

    A figure up to ``short`` may be that of a slower search, which spares probing the points.
    """
    rows, columns = space.points.shape
    if space.is_precomputed:
        return space.points.size * 2 * _PAIR_IN_ROWS
    if space.embedding is None:
        return rows**2 * _pair_seconds(space.metric, columns)
    threads = cluster_threads() if space.is_chunked else count_threads(n_jobs)
    tree = rows * _ROW_IN_TREE * max(1, columns / 3) ** 2 / threads
    filled = space.points.nnz / rows if space.is_sparse else columns
    tiles = rows**2 / 2 * bound_cost(space.embedding.rule, filled) * _CELL_IN_TILES / threads
    if max(tree, tiles) <= short:
        return max(tree, tiles)
    return tree if is_linear(space, space.embedding, Job(1)) else tiles


def _pair_seconds(metric: Metric, columns: int) -> float:
    if metric.function:
        return _CALL
    if "w" in metric.params:
        return columns * _WEIGHTED_CELL
    packed = 64 if metric.name in BOOLEAN else 16 if metric.name == "hamming" else 1
    return _PAIR_IN_ROWS + columns / packed * _CELL_IN_ROWS
