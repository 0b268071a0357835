"""Dividing a cluster among the classes of a few of its rows, by label spreading.

Random walks over the nearest neighbours start at the rows of each class, and a row goes to the
class whose walks visit it most (Zhou and others 2004). Borders thus fall where rows are sparse.
"""

from dataclasses import replace
from math import ceil, sqrt
from typing import Any

import numpy as np

from valleys.auto.distinct import Distinct
from valleys.extraction.tree import look_up
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import sort_lists
from valleys.space.space import Space, no_distances

_NEIGHBOURS = 10
_MOST_NODES = 5_000  # Of the unknown rows, and of the known. The others follow the nearest node.
# The chance that a walk ends at a step, over the share of known nodes: the more are known, the
# nearer ones decide. With three known rows a class, any value from 0.1 to 1 did about as well.
_ENDING = 0.3
_MOST_ROUNDS, _CLASSES_AT_ONCE = 300, 64


def divide(
    space: Space, distinct: Distinct, rows: Integers, classes: Integers, job: Job
) -> Integers:
    """Give each of some rows a class. ``classes`` are theirs so far, with -1 for unknown."""
    contents, of_rows = np.unique(distinct.of_rows[rows], return_inverse=True)
    is_known = classes >= 0
    present, own = np.unique(classes[is_known], return_inverse=True)
    nodes = _choose_nodes(space, distinct.weights[contents], of_rows[is_known], own)
    node_of_content = np.full(len(contents), -1)
    node_of_content[nodes] = np.arange(len(nodes))

    node_rows = distinct.rows[contents[nodes]]
    graph = _graph(*_nearest(space, node_rows, node_rows, _NEIGHBOURS + 1, job))
    found = _spread(graph, node_of_content[of_rows[is_known]], own)
    if len(others := np.flatnonzero(node_of_content < 0)):
        near = _nearest(space, node_rows, distinct.rows[contents[others]], 1, job)[1]
        node_of_content[others] = near[:, 0]
    found = look_up(found, node_of_content[of_rows])
    # Where no walk leads, the most common class stands for the cluster.
    return present[np.where(found < 0, np.bincount(own).argmax(), found)]


def _choose_nodes(space: Space, weights: Floats, known: Integers, classes: Integers) -> Integers:
    """Sample the distinct rows, with one of every class. A sparse graph would fall apart."""
    most = len(weights) if space.is_precomputed and space.is_sparse else _MOST_NODES
    firsts = np.full(classes.max() + 1, len(weights))
    np.minimum.at(firsts, classes, known)
    pools = np.flatnonzero(weights > 0), np.unique(known)
    return np.unique(
        np.hstack([firsts, *(each[sample_indices(len(each), most)] for each in pools)])
    )


def _nearest(
    space: Space, nodes: Integers, rows: Integers, count: int, job: Job
) -> tuple[Floats, Integers]:
    """Return the distances and the places of each row's nearest nodes, or inf and -1."""
    queries = space.take(rows)
    if space.is_precomputed:
        queries, points = (
            replace(queries, points=queries.points[:, nodes]),
            no_distances(len(nodes)),
        )
    else:
        points = space.take(nodes).points
    search, count = choose_search(space.part(points), job), min(count, len(nodes))
    distances, found = np.empty((len(rows), count)), np.empty((len(rows), count), np.intp)
    for lists in search.neighbour_blocks(count, np.inf, queries):
        distances[lists.owners], found[lists.owners] = sort_lists(lists, search.sites, count)
    return distances, found


def _graph(distances: Floats, neighbours: Integers) -> Any:
    """Weigh each edge by a Gaussian whose deviation suits the density at its start."""
    from scipy.sparse import csr_array

    starts, ranks = np.nonzero((neighbours >= 0) & (neighbours != np.c_[: len(neighbours)]))
    longest = distances.max(axis=1, where=neighbours >= 0, initial=1e-300)
    weights = np.exp(-4 * (distances[starts, ranks] / longest[starts]) ** 2)
    graph = csr_array((weights, (starts, neighbours[starts, ranks])), (len(neighbours),) * 2)
    return graph + graph.T


def _spread(graph: Any, nodes: Integers, classes: Integers) -> Integers:
    """Return each node's class, or -1. ``nodes`` has the node of each known row, or -1."""
    from scipy.sparse import csc_array, diags_array

    size, has_node = graph.shape[0], nodes >= 0
    shape, places = (size, classes.max() + 1), (nodes[has_node], classes[has_node])
    counts = csc_array((np.ones(len(places[0])), places), shape)
    is_known = counts.sum(axis=1) > 0
    going_on = 1 - _ENDING * is_known.mean()
    by_degree = diags_array(1 / graph.sum(axis=1).clip(1e-9))
    steps, found, most = going_on * by_degree @ graph, np.full(size, -1), np.zeros(size)
    for first in range(0, shape[1], _CLASSES_AT_ONCE):
        starts = by_degree @ counts[:, first : first + _CLASSES_AT_ONCE].toarray()
        visits = _count_visits(steps, starts, going_on)
        found = np.where(visits.max(axis=1) > most, first + visits.argmax(axis=1), found)
        most = np.maximum(most, visits.max(axis=1))
    return np.where(is_known, counts.argmax(axis=1), found)


def _count_visits(steps: Any, starts: Floats, going_on: float) -> Floats:
    """Solve ``visits = starts + steps @ visits`` by Richardson's iteration of the second order.

    It needs the root of the rounds that the plain one does.
    """
    pace = sqrt(1 - going_on**2)
    factor, visits, before = 2 / (1 + pace), starts, np.zeros_like(starts)
    for _ in range(min(_MOST_ROUNDS, ceil(8 / pace))):
        visits, before = factor * (starts + steps @ visits) + (1 - factor) * before, visits
    return visits
