"""The graph of nearest neighbours among the distinct rows, and which rows have no real ones.

Every run imports this module. The approximate search brings SciPy, and so is imported when needed.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices, sorted_by
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.search.tiles.search import TileSearch
from valleys.space.pairs import make_vectors
from valleys.space.space import Space

NEIGHBOURS = 15  # From 10 to 25 the clusters score alike.
# Texts that share a rare word are nearest, and those on one topic come later. From 40 to 60 alike.
_NEIGHBOURS_OF_WORDS, _ROWS_FOR_EACH = 50, 15
_FILLED = 0.05  # Rows with at most this share of their cells filled are taken for words.
# Misses gather at the cells' borders, and at a recall of 0.9 they cost up to 0.04 of ARI. Rows that
# need many cells for more have few clusters to lose.
_RECALL, _TRIALS = 0.985, 128
_MOST_CELLS, _MOST_CELLS_IF_MANY, _MANY = 12, 8, 50_000
_CLOSEST = 5  # The neighbours that tell how closely a row is attached.
_ANCHORS = 15  # The random rows that tell how far off a row's strangers are.
_SAMPLE = 4096  # Nodes that tell the dimension, and the usual looseness.
# A stray is so many deviations looser than the usual row on a log scale, within these factors.
# Of real texts and images, up to 1% are.
_DEVIATIONS, _LEAST_FACTOR, _MOST_FACTOR = 3.5, 1.5, 2.2
_ROUNDS = 4
# The others grow like the square of a Euclidean distance, or may.
_LENGTHS = {"euclidean", "seuclidean", "mahalanobis", "minkowski", "chebyshev"}


class Graph(NamedTuple):
    nodes: Integers  # By row. Copies share one.
    neighbours: Integers  # By node, from the nearest on. A gap holds -1.
    distances: Floats  # Beside those, in proportion to lengths.
    recall: float


def count_words(space: Space) -> float:
    """The mean number of entries in a row, if nearly all cells are zeros as in TF-IDF. Else 0."""
    if space.is_precomputed:
        return 0.0
    sample = space.take(np.sort(sample_indices(len(space), _TRIALS))).points
    words = float((sample != 0).sum()) / sample.shape[0]
    return words if words <= _FILLED * sample.shape[1] else 0.0


def count_neighbours(rows: int, words: float) -> int:
    return max(NEIGHBOURS, min(_NEIGHBOURS_OF_WORDS, rows // _ROWS_FOR_EACH) if words else 0)


def find_graph(space: Space, job: Job, count: int = NEIGHBOURS) -> Graph:
    """List each distinct row's nearest others. Weights play no part."""
    space = replace(space, weights=None)
    graph = (_by_cells if _suits_cells(space) else _by_search)(space, count, job)
    return graph._replace(distances=as_lengths(space, graph.distances))


def as_lengths(space: Space, distances: Floats) -> Floats:
    return distances if space.metric.name in _LENGTHS else np.sqrt(distances)


def _suits_cells(space: Space) -> bool:
    """Cells are scanned with the tiles' bounds, which rules such as the periodic box's lack."""
    chunk = space.part(space.take(np.arange(1)).points) if space.is_chunked else space
    return TileSearch.serves(chunk) and not space.is_sparse


def _by_cells(space: Space, count: int, job: Job) -> Graph:
    from valleys.search.approximate.candidates import Effort, find_candidates
    from valleys.search.approximate.workers import distinct_rows

    sites = distinct_rows(space, job)
    effort = Effort(_RECALL, _MOST_CELLS if sites.size < _MANY else _MOST_CELLS_IF_MANY, _TRIALS)
    found = find_candidates(space, sites.rows, count, effort, job)
    # Numbered cell by cell, neighbours lie together in memory.
    order = sorted_by(found.homes)
    numbers = np.full(sites.size + 1, -1, INDEX)
    numbers[order] = np.arange(sites.size)
    neighbours = numbers[found.sites[order]]
    return Graph(numbers[sites.of_rows()], neighbours, found.distances[order], found.recall)


def _by_search(space: Space, count: int, job: Job) -> Graph:
    search = choose_search(space, job)
    rows, nodes = np.unique(search.sites.rows[search.sites.of_rows()], return_inverse=True)
    if len(rows) < len(space):
        search = choose_search(space.take(rows), job)
    shape, count = (len(rows), count), listed(space, len(rows) - 1, count)
    neighbours, distances = np.full(shape, -1, INDEX), np.full(shape, np.inf)
    if count:
        distances[:, :count], neighbours[:, :count] = nearest_rows(search, count, None)
    return Graph(nodes.astype(INDEX), neighbours, distances, 1.0)


def listed(queries: Space, others: int, wanted: int = NEIGHBOURS) -> int:
    """How many neighbours to ask for. A sparse matrix of distances may hold only a few."""
    if queries.is_precomputed and queries.is_sparse:
        others = min(others, max(1, int((queries.points > 0).sum(axis=1).min())))
    return min(wanted, others)


def choose_anchors(nodes: Integers) -> Integers:
    """A few distinct rows, which stand for all."""
    rows = first_rows(nodes)
    return np.sort(rows[sample_indices(len(rows), _ANCHORS)])


def first_rows(nodes: Integers) -> Integers:
    """The lowest row of each node, in rising order."""
    return np.sort(np.unique(nodes, return_index=True)[1])


def stranger_distances(
    space: Space, anchors: Integers, queries: Space, rows: Integers, job: Job
) -> Floats:
    """For some rows of the queries, in rising order, the median length to the space's anchors."""
    from valleys.search.approximate.workers import on_blocks

    if len(anchors) < _ANCHORS or (space.is_precomputed and queries.is_sparse):
        return np.full(len(rows), np.inf)
    if space.is_precomputed:
        return as_lengths(space, np.median(queries.points[np.ix_(rows, anchors)], axis=1))
    measure = partial(_median_distances, space.part(space.take(anchors).points))
    return as_lengths(space, np.concatenate(on_blocks(measure, queries, rows, job)[0]))


def _median_distances(anchors: Space, points: Any, rows: Integers, job: Job) -> Floats:
    count, metric = len(anchors), anchors.metric
    if anchors.transform is None:
        return np.median(metric.definition.measure(anchors.points, metric)(points[rows]), axis=1)
    targets = make_vectors(anchors.points, anchors.transform)
    vectors = targets.like(points)

    def work(start: int, stop: int) -> Floats:
        pairs = rows[start:stop].repeat(count), targets, np.tile(np.arange(count), stop - start)
        return np.sort(vectors.distances(*pairs).reshape(-1, count))[:, count // 2]

    return np.concatenate(job.map(work, len(rows), 1 << 11))


def without_strangers(neighbours: Integers, distances: Floats, strangers: Floats) -> Integers:
    """Drop the neighbours that tie with all other rows, as texts do that share no word."""
    is_tied = np.abs(distances - strangers[:, None].clip(max=1e300)) <= 1e-6 * distances
    return np.where(is_tied, INDEX(-1), neighbours)


def without_blanks(neighbours: Integers, distances: Floats) -> None:
    """Take off all lists the nodes that have none of their own.

    A text with no known word is a row of zeros, which is nearer to most texts than any other is.
    """
    is_blank = np.append((neighbours < 0).all(axis=1), False)[neighbours]
    rows = np.flatnonzero(is_blank.any(axis=1))
    neighbours[is_blank], distances[is_blank] = -1, np.inf
    order = is_blank[rows].argsort(axis=1, kind="stable")
    for table in neighbours, distances:
        table[rows] = np.take_along_axis(table[rows], order, axis=1)


def find_looseness(distances: Floats, strangers: Floats) -> Floats:
    """The length to each row's closest neighbours, stretched as it nears that to its strangers.

    In many columns an unrelated row's neighbours are hardly farther off than anyone's. But they are
    almost as far off as its strangers. For unit vectors, the square of this goes as the odds
    against the neighbours' cosine.
    """
    closest = distances[:, :_CLOSEST]
    is_listed = closest < np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = closest.sum(axis=1, where=is_listed) / is_listed.sum(axis=1)
        looseness = reach / np.sqrt(1 - (reach / strangers) ** 2)
    return np.where(reach == 0, 0, np.nan_to_num(looseness, nan=np.inf, posinf=np.inf))


def find_strays(neighbours: Integers, looseness: Floats) -> Flags:
    """Mark the stray nodes. Among many of them, some have only each other as neighbours."""
    is_stray = np.zeros(len(looseness), bool)
    for _ in range(_ROUNDS):
        is_stray = are_strays(looseness, neighbours, looseness, is_stray)
    return is_stray


def are_strays(own: Floats, neighbours: Integers, looseness: Floats, known: Flags) -> Flags:
    """Mark the rows that are far looser than the usual node, and than their own neighbours.

    The second test spares a group that is merely sparse. A quarter of the neighbours must fail it,
    by being closely attached or known strays.
    """
    # The deviation comes from the lower half, which strays do not swell.
    sample = looseness if known.all() else looseness[~known]
    sample = sample[:: 1 + len(sample) // _SAMPLE].clip(1e-150, 1e150)
    low, usual = np.quantile(sample, [0.16, 0.5], method="lower")
    factor = np.clip(min(usual / low, 10) ** _DEVIATIONS, _LEAST_FACTOR, _MOST_FACTOR)
    is_stray = own.clip(max=1e150) > factor * usual
    around = np.sort(
        np.append(np.where(known, 0, looseness), np.inf)[neighbours[is_stray, :NEIGHBOURS]]
    )
    is_stray[is_stray] = own[is_stray] > _LEAST_FACTOR * around[:, around.shape[1] // 4]
    return is_stray | (neighbours < 0).all(axis=1)


def local_dimension(distances: Floats) -> float:
    """How many dimensions the rows fill, from how the distance grows from neighbour to neighbour.

    In d dimensions, j times the log of the step from the j-th to the next is exponential with the
    mean 1 / d (Levina and Bickel, 2004). The median passes over near copies, and over gaps.
    """
    distances = distances[sample_indices(len(distances), _SAMPLE), :NEIGHBOURS]
    distances = distances[(distances[:, 0] > 0) & (distances[:, -1] < np.inf)]
    if not len(distances):
        return 0.0
    growth = np.median(np.diff(np.log(distances)) * np.arange(1, distances.shape[1]))
    return float(np.log(2) / growth) if growth else np.inf
