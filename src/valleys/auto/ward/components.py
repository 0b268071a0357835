"""Sets of nodes that the graph joins: its connected components, and the micro-clusters."""

import math

import numpy as np

from valleys.auto.layout.draw import COLUMNS
from valleys.auto.layout.forces import Positions
from valleys.auto.layout.value import Layout
from valleys.runtime.arrays import Integers
from valleys.runtime.disjoint import find_root, unite
from valleys.runtime.kernel import kernel
from valleys.runtime.sampling import sorted_by


def find_components(layout: Layout) -> Integers:
    """By node, its connected component of the graph; or -1 if it is alone in that.

    An outlier is linked to nothing, and a clique that is apart only within itself.
    """
    is_linked = np.append(~layout.is_outlier & ~layout.is_apart, False)
    roots, sizes = np.arange(len(layout.rows)), np.ones(len(layout.rows), np.intp)
    for others in layout.neighbours.T:
        ends = np.flatnonzero(is_linked[:-1] & is_linked[others])
        _fill(ends, others[ends].astype(np.intp), len(roots), 1, roots, sizes)
    is_kept = sizes[roots] >= min(2, len(roots))
    return np.where(layout.is_apart, layout.cliques, np.where(is_kept, roots, -1))


def connect(ends: Integers, others: Integers, count: int) -> Integers:
    """For each of so many nodes, one that stands for all that these edges connect with it."""
    roots = np.arange(count)
    _fill(ends.astype(np.intp), others.astype(np.intp), count, 1, roots, np.ones(count, np.intp))
    return roots


def find_microclusters(neighbours: Integers, positions: Positions) -> Integers:
    """Join nodes along the edges that are shortest in a layout, up to a least size."""
    others = np.arange(len(neighbours)).repeat(2).reshape(-1, 2)
    squares = np.full(others.shape, np.inf, np.float32)
    _two_shortest(neighbours, positions, others, squares)
    order = sorted_by(squares.view(np.int32).ravel())
    roots, sizes = np.arange(len(neighbours)), np.ones(len(neighbours), np.intp)
    # Their number then grows with the root of the rows, and the time to join them in proportion.
    smallest = max(2, math.isqrt(len(roots)) // 16)
    # If one went on growing from the start, a smooth cluster would be a single one.
    for small_ends in 2, 1:
        _fill(order // 2, others.take(order), smallest, small_ends, roots, sizes)
    return np.unique(roots, return_inverse=True)[1]


def intersect(labels: Integers, groups: Integers) -> tuple[Integers, Integers]:
    """Cut some clusters along groups. Returns each node's new cluster, and each one's group."""
    keys, found = np.unique(groups * (labels.max() + 1) + labels, return_inverse=True)
    return found, keys // (labels.max() + 1)


@kernel
def _two_shortest(
    neighbours: Integers, positions: Positions, others: Integers, squares: Positions
) -> None:
    for node in range(len(neighbours)):
        for slot in range(neighbours.shape[1]):
            other, square = neighbours[node, slot], np.float32(0)
            if other < 0:
                continue
            for axis in range(COLUMNS):
                square += (positions[node, axis] - positions[other, axis]) ** 2
            longer = int(squares[node, 1] > squares[node, 0])
            if square < squares[node, longer]:
                others[node, longer], squares[node, longer] = other, square


@kernel
def _fill(
    ends: Integers,
    others: Integers,
    smallest: int,
    small_ends: int,
    roots: Integers,
    sizes: Integers,
) -> None:
    """Join the sets at the ends of each edge in turn, if so many of the two are still too small."""
    for edge in range(len(ends)):
        one, other = find_root(roots, ends[edge]), find_root(roots, others[edge])
        if one != other and int(sizes[one] < smallest) + int(sizes[other] < smallest) >= small_ends:
            sizes[unite(roots, one, other)] = sizes[one] + sizes[other]
    for node in range(len(roots)):
        roots[node] = find_root(roots, node)
