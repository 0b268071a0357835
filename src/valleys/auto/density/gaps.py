"""Plain gaps: groups that lie several times their own spacing from all other points.

This rule is geometry alone, and nothing fitted can overrule it. See docs/inside/density.md.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.auto.density.linkage import Edges, rising_order
from valleys.auto.density.nearest import AHEAD, BLOCK, NEIGHBOURS, Nearest, Reals
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.disjoint import find_root
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import prefetch

PLAIN_GAP = math.log(3.5)  # Over a group's mean edge. A missing row or two on a curve is no gap.
NARROW_GAP = math.log(1.5)  # Over its longest edge.
MOST = 0.75  # Groups divide the data, or a larger group, if they hold this share of its points
FALSE_GROUPS = 0.001  # and chance would make them no more often than this.
USUAL_SURPRISE = 3  # Among many points, chance makes groups with up to about this much.
TINY = 3  # Chance makes pairs and triples far more often than larger groups.
LEAST_INVERSE_DIMENSION = 0.02  # Twelve neighbours cannot tell more than 50 dimensions apart.


class Tree(NamedTuple):
    """The single-linkage tree. Its nodes are the points, and then the joins from short to long."""

    parents: Integers  # The root is its own.
    sizes: Integers
    longest: Reals  # These two are of the logs of the edges within.
    sums: Floats


class Groups(NamedTuple):
    """All arrays are by point, and -1 stands for no group."""

    labels: Integers
    ceilings: Reals  # With no point higher than this, a group is whole before it meets another.
    clumps: Integers  # Small groups, if they hold too few of the points to divide the data.


def find_groups(nearest: Nearest, edges: Edges, job: Job) -> Groups:
    """Return the groups that plain gaps part. The ``edges`` must span the points."""
    tree, count = _link(edges, len(nearest), job), len(nearest)
    ratios = tree.longest[tree.parents[count:]] - tree.longest[count:]
    nodes = count + np.flatnonzero(ratios >= NARROW_GAP)
    ratios, sizes, longest = ratios[nodes - count], tree.sizes[nodes], tree.longest[nodes]
    shortfalls = (sizes - 1) * longest.astype(float) - tree.sums[nodes]
    inverse, surprises = _inverse_dimensions(nearest, sizes, shortfalls), np.empty(len(nodes))
    job.map(partial(_surprise, sizes, ratios / inverse, surprises), len(nodes), BLOCK // 4)
    surprises -= np.log(sizes - 1)  # Any of its edges might have been the gap.

    def choose(is_open: Flags, share: float) -> Integers:
        chosen = np.flatnonzero(is_open & (surprises > USUAL_SURPRISE))
        if len(chosen) < 2 or sizes[chosen].sum() <= share * count:
            return np.full(count, -1, INDEX)
        labels = np.full(len(tree.parents), -1, INDEX)
        labels[nodes[chosen]], labels[-1] = np.arange(len(chosen)), len(chosen)
        _hand_down(tree.parents, labels, False)
        around = labels[tree.parents[nodes[chosen]]]
        groups = _divide(around, sizes[chosen], surprises[chosen], count, share)
        return np.append(chosen, -1).astype(INDEX)[groups][labels[:count]]

    is_wide = (ratios + shortfalls / (sizes - 1) >= PLAIN_GAP) | (sizes <= NEIGHBOURS)
    labels = choose(is_wide, MOST)
    if labels.max() < 0 and sizes[~is_wide].sum() > MOST * count:
        narrow = choose(ratios > 0, MOST)
        # Where all points have a neighbour in another group, no single missing row made the gap.
        if narrow.min() >= 0 and (narrow != narrow[nearest.neighbours].T).any(axis=0).all():
            labels = narrow
    ceilings = longest + np.minimum(ratios - NARROW_GAP / 2, inverse * np.log(sizes))
    clumps = choose((sizes <= NEIGHBOURS) & (labels.max() < 0), 0)
    return Groups(labels, np.append(ceilings, np.inf).astype(np.float32)[labels], clumps)


def _divide(
    around: Integers, sizes: Integers, surprises: Floats, count: int, share: float
) -> Integers:
    """Return the group that each candidate is or lies in, and the whole's number for none.

    ``around`` has the next larger candidate, or the whole, in which each one lies.
    """

    def total(values: Floats | Integers | Flags) -> Floats:
        return np.bincount(around, values, len(around) + 1).astype(float)

    # A group must stand out from the chance clumps of the loose points beside it.
    loose = np.append(sizes, count) - total(sizes)
    # As with a false discovery rate, other groups of its size make that easier.
    tiny, small = (total(sizes <= most)[around] for most in (TINY, NEIGHBOURS))
    peers = np.where(sizes <= TINY, tiny, small).clip(min=1)
    stands = np.exp(-surprises) * loose[around] <= FALSE_GROUPS * peers
    # The groups are judged together, but for the best: two groups have just one gap.
    excesses, best = (surprises - USUAL_SURPRISE) * stands, np.zeros(len(around) + 1)
    np.maximum.at(best, around, excesses)
    is_divided = total(excesses) - best + USUAL_SURPRISE >= np.log(count / FALSE_GROUPS)
    least = share * np.append(sizes, count)
    is_divided &= total(sizes * stands) > least
    # A far row makes one group of all others, which must not hide the groups within that.
    while True:
        is_held = total(sizes * (stands | is_divided[:-1])) > least
        if not (is_wrapper := is_held & ~is_divided & (total(is_divided[:-1]) > 0)).any():
            break
        is_divided |= is_wrapper
    # From the whole inwards, the first candidate that is not divided decides for all within it.
    groups = np.where(np.append(stands, False), np.arange(len(best)), len(around)).astype(INDEX)
    groups[is_divided] = -1
    _hand_down(np.append(around, len(around)).astype(INDEX), groups, True)
    return np.where(groups < 0, len(around), groups)


def _link(edges: Edges, count: int, job: Job) -> Tree:
    order, total = rising_order(edges.lengths, job), 2 * count - 1
    parents, sizes = np.arange(total, dtype=INDEX), job.full(total, INDEX(1))
    tree = Tree(parents, sizes, job.full(total, np.float32(0)), job.full(total, 0.0))
    _kruskal(Edges._make(job.take(each, order) for each in edges), parents.copy(), tree)
    return tree


def _inverse_dimensions(nearest: Nearest, sizes: Integers, shortfalls: Floats) -> Floats:
    """Estimate them by how much each group's edges vary. Small groups take after the whole data."""
    lengths = nearest.lengths[:: 1 + len(nearest) // BLOCK]
    # At random these terms are exponential, with the inverse dimension as their mean.
    terms = np.diff(lengths, axis=1) * np.arange(1, lengths.shape[1])
    usual = np.median(terms) / math.log(2) if terms.size else 1
    own = shortfalls / (np.euler_gamma + np.log(np.log(sizes - 1) + 1))
    return ((own + 2 * usual) / sizes).clip(LEAST_INVERSE_DIMENSION, 1)


@kernel
def _kruskal(edges: Edges, roots: Integers, tree: Tree) -> None:
    node = (len(roots) + 1) // 2
    for edge in range(len(edges.lengths)):
        later = min(edge + 2 * AHEAD, len(edges.lengths) - 1)
        prefetch(roots, edges.points[later])
        prefetch(roots, edges.others[later])
        one, other = find_root(roots, edges.points[edge]), find_root(roots, edges.others[edge])
        if one != other:
            roots[one] = roots[other] = tree.parents[one] = tree.parents[other] = node
            tree.sizes[node] = tree.sizes[one] + tree.sizes[other]
            tree.longest[node] = edges.lengths[edge]
            tree.sums[node] = tree.sums[one] + tree.sums[other] + edges.lengths[edge]
            node += 1


@kernel
def _surprise(sizes: Integers, volumes: Floats, surprises: Floats, start: int, stop: int) -> None:
    """Minus the log of the chance that n edges at random all fall short of a gap k times as large.

    That is 1 in (n + k choose n). ``volumes`` has the logs of k.
    """
    for group in range(start, stop):
        edges, gap = sizes[group] - 1.0, math.exp(min(volumes[group], 25))
        surprises[group] = math.lgamma(edges + gap + 1) - math.lgamma(edges + 1)
        surprises[group] -= math.lgamma(gap + 1)


@kernel
def _hand_down(parents: Integers, labels: Integers, overrides: bool) -> None:
    """Give a label to the nodes below it that have none, or to all of them."""
    for node in range(len(labels) - 1, -1, -1):
        if labels[parents[node]] >= 0 and (overrides or labels[node] < 0):
            labels[node] = labels[parents[node]]
