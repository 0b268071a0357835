"""What is joined: the plot's smallest valleys, within the parts into which the graph falls."""

import math

import numpy as np

from valleys.auto.layout.value import Layout
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.disjoint import find_root, unite
from valleys.runtime.kernel import kernel

_LEAST_VALLEY, _LEAST_PART = 4, 8  # In rows.
LINKED = 9  # So that a group of ten rows can be a part of its own.
_MOST_PARTS = 1 << 13  # The time to join grows with the square of the pieces.


def find_parts(ordering: Ordering, layout: Layout, masses: Floats) -> Integers:
    """By node, its connected part of the graph; or -1 if that is too light to be a cluster.

    A stray is linked to nothing, so it is noise unless it has many copies.
    """
    is_linked = np.append(~layout.is_stray, False)
    roots, sizes = np.arange(len(masses)), np.ones(len(masses), np.intp)
    for others in layout.neighbours.T[:LINKED]:
        ends = np.flatnonzero(is_linked[:-1] & is_linked[others])
        _fill(ends, others[ends].astype(np.intp), len(roots), 1, roots, sizes)
    totals = np.bincount(roots, masses)
    is_kept = totals >= min(_LEAST_PART * np.median(masses[masses > 0]), totals.max())
    parts = np.empty(len(totals), np.intp)
    parts[np.argsort(-totals, kind="stable")] = np.arange(len(totals)).clip(max=_MOST_PARTS)
    parts = np.where(is_kept, parts, -1)[roots]
    # These lie beyond max_eps.
    parts[layout.nodes[np.isinf(ordering.core_distances) & (ordering.border_source < 0)]] = -1
    return parts


def components(ends: Integers, others: Integers, count: int) -> Integers:
    """For each of so many nodes, one that stands for all that these edges connect with it."""
    roots = np.arange(count)
    _fill(ends.astype(np.intp), others.astype(np.intp), count, 1, roots, np.ones(count, np.intp))
    return roots


def find_valleys(ordering: Ordering, layout: Layout) -> Integers:
    """By node, a number for its valley. Valleys fill from the bottom up to a least size."""
    rows = np.argsort(ordering.reachability, kind="stable")
    rows = rows[ordering.predecessor[rows] >= 0]
    roots, sizes = np.arange(len(layout.positions)), np.ones(len(layout.positions), np.intp)
    # Their number then grows with the root of the rows, and the time to join them in proportion.
    smallest = max(_LEAST_VALLEY, math.isqrt(len(roots)) // 16)
    nodes = layout.nodes.astype(np.intp)
    # If a valley went on growing from the start, a smooth cluster would be a single one.
    for small_ends in 2, 1:
        _fill(nodes[rows], nodes[ordering.predecessor[rows]], smallest, small_ends, roots, sizes)
    return roots


def intersect(valleys: Integers, groups: Integers) -> tuple[Integers, Integers]:
    """Cut the valleys along the groups. Returns each node's piece, and each piece's group."""
    keys, pieces = np.unique(groups * (valleys.max() + 1) + valleys, return_inverse=True)
    return pieces, keys // (valleys.max() + 1)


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
