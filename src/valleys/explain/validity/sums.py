"""Each row's sum of inverse powers of its distances, by the method of Barnes and Hut (1986).

The tree's last axis holds the cluster. A node of the row's own cluster that is far away for its
size counts as one point at its centre, with a correction for its spread.
"""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    first_lanes,
    lane,
    load,
    rows_of_lanes,
    spread,
    square_root,
    store,
    where,
)
from valleys.search.tree.build import Tree, side_of
from valleys.space.rules import FLAT, ROOT, Rule, Squares, finish, fold, fold_farthest, reduce

# A node is far if its diagonal is at most this share of the distance to its centre. The correction
# holds only for sums of squares. With these, 99% of the core distances of blobs, towns and a
# lidar scan were within 0.2% of the exact ones.
_OPENING, _UNCORRECTED_OPENING = 0.8, 0.35
_BLOCK_LEAVES = 64


class Moments(NamedTuple):
    """By node."""

    weight: Floats
    centre: Floats  # By node and axis.
    spread: Floats  # By node and two axes: the covariance times the weight.
    reach: Floats  # The reduced distance from which the node is far.


class Terms(NamedTuple):
    """A distance adds ``(unit / distance) ** power``, which is about a power of the reduced one."""

    unit: float
    power: int
    reduced_power: float  # 0 where the spread cannot be corrected for.


def distance_sums(
    tree: Tree, rule: Rule, weights: Floats, power: int, is_exact: bool, job: Job
) -> Floats:
    """Do the work of ``AllPairs.distance_sums``."""
    axes, count, is_squares = len(tree.columns) - 1, len(tree.nodes), isinstance(rule, Squares)
    opening = 0.0 if is_exact else _OPENING if is_squares else _UNCORRECTED_OPENING
    weights = weights[tree.rows]
    moments = Moments(
        np.zeros(count), np.zeros((count, axes)), np.zeros((count, axes, axes)), np.zeros(count)
    )
    unit = _find_moments(tree, rule, weights, opening, moments) or 1.0
    terms = Terms(unit, power, is_squares * (power if rule.curve == FLAT else power / 2))
    bounds, depth, totals = tree.leaf_bounds(), tree.stack_size(), np.empty(len(weights))

    def work(start: int, stop: int) -> None:
        scratch = np.empty(depth, INDEX), rows_of_lanes(axes + 1)
        _sum_leaves(tree, rule, terms, moments, weights, bounds[start : stop + 1], *scratch, totals)

    job.map(work, len(bounds) - 1, _BLOCK_LEAVES, "Core distances")
    sums = np.empty_like(totals)
    sums[tree.rows] = unit * np.where(totals > 0, totals, np.inf) ** (-1 / power)
    return sums


@kernel
def _find_moments(
    tree: Tree, rule: Rule, weights: Floats, opening: float, moments: Moments
) -> float:
    """Fill in the moments, children first, and return the length of the root's diagonal."""
    axes, diagonal = len(tree.columns) - 1, 0.0
    for number in range(len(tree.nodes) - 1, -1, -1):
        node, reduced = tree.nodes[number], 0.0
        for axis in range(axes):
            side = side_of(tree, number, axis)
            reduced = fold_farthest(rule, reduced, side, side, axis)
        diagonal = finish(rule, reduced)
        moments.reach[number] = reduce(rule, diagonal / opening) if diagonal else 0.0
        if node.child:
            for child in range(node.child, node.child + 2):
                _take_in(moments, number, moments.weight[child], moments.centre[child])
                for one in range(axes):
                    for other in range(axes):
                        moments.spread[number, one, other] += moments.spread[child, one, other]
        else:
            for position in range(node.start, node.stop):
                _take_in(moments, number, weights[position], tree.columns[:, position])
    return diagonal


@inline
def _take_in(moments: Moments, node: int, weight: float, point: Floats) -> None:
    """Welford's update, which loses no digits far from the origin."""
    centre, share = moments.centre[node], weight / (moments.weight[node] + weight)
    for one in range(len(centre)):
        for other in range(len(centre)):
            product = (point[one] - centre[one]) * (point[other] - centre[other])
            moments.spread[node, one, other] += moments.weight[node] * share * product
    for axis in range(len(centre)):
        centre[axis] += share * (point[axis] - centre[axis])
    moments.weight[node] += weight


@kernel
def _sum_leaves(
    tree: Tree,
    rule: Rule,
    terms: Terms,
    moments: Moments,
    weights: Floats,
    bounds: Integers,
    stack: Integers,
    gaps: Floats,
    totals: Floats,
) -> None:
    """Descend with each leaf's rows in the lanes, always in one order, so that copies agree."""
    last = len(tree.columns) - 1
    for leaf in range(len(bounds) - 1):
        start, total = bounds[leaf], spread(0.0)
        clusters, used = load(tree.columns, (last, start)), first_lanes(bounds[leaf + 1] - start)
        stack[0], top = 0, 1
        while top:
            top -= 1
            number = stack[top]
            node, (low, high) = tree.nodes[number], side_of(tree, number, last)
            own = used & (clusters >= low) & (clusters <= high)
            if not own:
                continue
            reduced = _fill_gaps(tree.columns, rule, start, moments.centre[number], gaps)
            if low == high and not own & (reduced < moments.reach[number]):
                weight = _corrected_weight(terms, moments, number, reduced, gaps)
                total = total + where(
                    own & (reduced > 0.0), weight * _term(rule, terms, reduced, gaps), 0.0
                )
            elif node.child:
                stack[top], stack[top + 1], top = node.child + 1, node.child, top + 2
            else:
                for position in range(node.start, node.stop):
                    reduced = _fill_gaps(tree.columns, rule, start, tree.columns[:, position], gaps)
                    counts = (clusters == tree.columns[last, position]) & (reduced > 0.0)
                    total = total + where(
                        counts, _term(rule, terms, reduced, gaps) * weights[position], 0.0
                    )
        for position in range(start, bounds[leaf + 1]):
            totals[position] = lane(total, position - start)


@inline
def _fill_gaps(columns: Floats, rule: Rule, start: int, point: Floats, gaps: Floats) -> Lanes:
    """Return each lane's reduced distance to a point, and keep its gap along each axis."""
    reduced = spread(0.0)
    for axis in range(len(columns) - 1):
        gap = load(columns, (axis, start)) - point[axis]
        store(gaps, (axis, 0), gap)
        reduced = fold(rule, reduced, gap, axis)
    return reduced


@inline
def _corrected_weight(
    terms: Terms, moments: Moments, node: int, reduced: Lanes, gaps: Floats
) -> Lanes:
    """Add to a node's weight the second term of Taylor's series about its centre."""
    trace, along, power = 0.0, spread(0.0), terms.reduced_power
    for one in range(len(gaps) - 1):
        trace, row = trace + moments.spread[node, one, one], spread(0.0)
        for other in range(len(gaps) - 1):
            row = row + load(gaps, (other, 0)) * moments.spread[node, one, other]
        along = along + row * load(gaps, (one, 0))
    inverse = spread(1.0) / reduced
    return (along * inverse * (2 * (power + 1)) - trace) * inverse * power + moments.weight[node]


@inline
def _term(rule: Rule, terms: Terms, reduced: Lanes, scratch: Floats) -> Lanes:
    """Return ``(unit / distance) ** power``. It may write to the last row of ``scratch``."""
    power, last = terms.power, len(scratch) - 1
    if rule.curve == FLAT or rule.curve == ROOT:
        ratio = spread(reduce(rule, terms.unit)) / reduced
        if rule.curve == ROOT:
            ratio, power = (square_root(ratio), power) if power % 2 else (ratio, power // 2)
    else:
        for at in range(WIDTH):
            scratch[last, at] = finish(rule, lane(reduced, at))
        ratio = spread(terms.unit) / load(scratch, (last, 0))
    term = ratio
    for _ in range(1, power):
        term = term * ratio
    return term
