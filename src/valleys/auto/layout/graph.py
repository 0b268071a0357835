"""The graph of nearest neighbours among some distinct rows.

Every run imports this module. The approximate search brings SciPy, and so is imported when needed.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.auto.layout.forces import Positions
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices, sorted_by
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.search.tiles.search import TileSearch
from valleys.space.pairs import make_vectors
from valleys.space.space import Space

NEIGHBOURS = 15  # From 10 to 25 the clusters score alike.
# Texts that share a rare word are nearest, and those on one topic come later. From 40 to 60 alike.
_NEIGHBOURS_OF_WORDS = 50
_FILLED = 0.05  # Rows with at most this share of their cells filled are taken for words.
# Misses gather at the cells' borders, and at a recall of 0.9 they cost up to 0.04 of ARI. Rows that
# need many cells for more have few clusters to lose.
_RECALL, _TRIALS = 0.985, 128
_MOST_CELLS, _MOST_CELLS_IF_MANY, _MANY = 16, 8, 50_000
_ALL_PAIRS = 8192  # Up to so many rows, cells would save little time, and their misses unsettle.
_MARGIN = 0.03  # Neighbours whose distances differ by less than this share weigh about the same.
SAMPLE = 4096  # Nodes that stand for all in a mean or a median.
# These grow like the square of a Euclidean distance.
_SQUARES = {"sqeuclidean", "cosine", "correlation", "hamming", "jaccard", "dice", "gower"}


class Graph(NamedTuple):
    rows: Integers  # By node, like the rest.
    neighbours: Integers  # From the nearest on. A gap holds -1.
    distances: Floats
    recall: float


def length_exponent(space: Space) -> float:
    """The power of a distance that grows like a length."""
    return 0.5 if space.metric.name in _SQUARES else 1.0


def sample_of(rows: Integers, count: int = SAMPLE) -> Integers:
    """Some of the rows, in their own order."""
    return rows[np.sort(sample_indices(len(rows), count))]


def count_words(space: Space, rows: Integers) -> float:
    """The mean number of entries in a row, if nearly all cells are zeros as in TF-IDF. Else 0."""
    if space.is_precomputed:
        return 0.0
    is_entry = space.take(sample_of(rows, _TRIALS)).points != 0
    # Columns of zeros must not make words of dense rows.
    words, used = is_entry.sum() / is_entry.shape[0], np.count_nonzero(is_entry.sum(axis=0))
    return float(words) if words <= _FILLED * used else 0.0


def count_neighbours(nodes: int, words: float) -> int:
    return max(NEIGHBOURS, min(_NEIGHBOURS_OF_WORDS, nodes // NEIGHBOURS) if words else 0)


def find_graph(space: Space, rows: Integers, count: int, job: Job) -> Graph:
    """List each row's nearest others among them. Their order settles ties, samples and seeds."""
    if _suits_cells(space):
        return _by_cells(space, rows, count, job)
    shape, count = (len(rows), count), listed(space, len(rows) - 1, count)
    neighbours, distances = np.full(shape, -1, INDEX), np.full(shape, np.inf)
    if count:
        search = choose_search(space.among(rows), job)
        distances[:, :count], neighbours[:, :count] = nearest_rows(search, count, None)
    return Graph(rows, neighbours, distances, 1.0)


def _suits_cells(space: Space) -> bool:
    """Cells are scanned with the tiles' bounds, which rules such as the periodic box's lack."""
    chunk = space.part(space.take(np.arange(1)).points) if space.is_chunked else space
    return TileSearch.serves(chunk) and not space.is_sparse


def _by_cells(space: Space, rows: Integers, count: int, job: Job) -> Graph:
    from valleys.search.approximate.candidates import Effort, find_candidates

    most = _MOST_CELLS if len(rows) < _MANY else _MOST_CELLS_IF_MANY
    found = find_candidates(space, rows, count, Effort(_RECALL, most, _TRIALS, _ALL_PAIRS), job)
    # Numbered cell by cell, neighbours lie together in memory.
    order = sorted_by(found.homes)
    numbers = np.full(len(rows) + 1, -1, INDEX)
    numbers[order] = np.arange(len(rows))
    return Graph(rows[order], numbers[found.sites[order]], found.distances[order], found.recall)


def listed(queries: Space, others: int, wanted: int = NEIGHBOURS) -> int:
    """How many neighbours to ask for. A sparse matrix of distances may hold only a few."""
    if queries.is_precomputed and queries.is_sparse:
        others = min(others, max(1, int((queries.points > 0).sum(axis=1).min())))
    return min(wanted, others)


def distances_to(
    space: Space, targets: Integers, queries: Space, rows: Integers, job: Job
) -> Floats:
    """The table of distances from some rows of the queries to a few rows of the space."""
    if space.is_precomputed:
        return queries.points[np.ix_(rows, targets)].astype(float)
    measure = partial(_distances, space.part(space.take(targets).points))
    if not queries.is_chunked:
        return measure(queries.points, rows, job)
    from valleys.search.approximate.workers import map_rows

    return map_rows(measure, queries, rows, job)


def _distances(targets: Space, points: Any, rows: Integers, job: Job) -> Floats:
    count, metric = len(targets), targets.metric
    if targets.transform is None:
        return metric.definition.measure(targets.points, metric)(points[rows])
    others = make_vectors(targets.points, targets.transform)
    vectors = others.like(points)

    def work(start: int, stop: int) -> Floats:
        pairs = rows[start:stop].repeat(count), others, np.tile(np.arange(count), stop - start)
        return vectors.distances(*pairs).reshape(-1, count)

    return np.concatenate(job.map(work, len(rows), 1 + (1 << 15) // count))


def find_steps(neighbours: Integers, lengths: Floats) -> Positions:
    """The log of the ratio from each neighbour's length to the next one's, or else 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = np.log((lengths[:, 1:] / lengths[:, :-1]).astype(np.float32))
    return np.where(np.isfinite(steps) & (neighbours[:, 1:] >= 0), steps, 0)


def growth_by_rank(steps: Positions) -> Floats:
    """The median of each step times its rank j.

    In d dimensions that product is exponential with the mean 1 / d, whatever j is (Levina and
    Bickel, 2004). Where most rows lie in small groups, it peaks at the rank at which those end.
    """
    medians = np.median(steps[:: 1 + len(steps) // SAMPLE], axis=0).astype(float)
    return medians * np.arange(1, steps.shape[1] + 1)


def find_affinities(
    neighbours: Integers, steps: Positions, growth: Floats | None = None
) -> Positions:
    """Weigh each neighbour by the steps from it to the last, so that a row sums to 1.

    In a group of three, the other two so get nearly all, and more so if ``growth`` shows that such
    groups are the rule. The nearest gets no more than the second, or a near copy would take all.
    """
    if growth is not None and (usual := np.quantile(growth, 0.25)):
        steps = steps * ((growth / usual).clip(1, 1e3) ** 4).astype(np.float32)
    weights = np.full(neighbours.shape, _MARGIN, np.float32)
    weights[:, 1:-1] += steps[:, :0:-1].cumsum(axis=1)[:, ::-1]
    weights[:, 0] = weights[:, :2].max(axis=1)
    weights[neighbours < 0] = 0
    return weights / weights.sum(axis=1, keepdims=True).clip(1e-30)
