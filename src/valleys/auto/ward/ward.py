"""Ward's tree over some pieces of a layout, and the silhouette of each of its levels."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from valleys.auto.layout.draw import COLUMNS
from valleys.extraction.tree import nearest_marked
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    least,
    load,
    lowest_bit,
    ramp,
    smaller,
    spread,
    where,
)


class Dendrogram(NamedTuple):
    """A binary tree. Its first nodes are the pieces, and each later one joins two before it."""

    children: Integers  # By join.
    sizes: Floats  # By node, like the rest.
    centres: Floats
    variances: Floats  # The mean squared distance from the centre.
    groups: Integers  # Or -1 for a node that spans several.

    @property
    def pieces(self) -> int:
        return len(self.children) + 1

    def gains(self, power: float = 1) -> Floats:
        """By node, Ward's gain from splitting it. A lower power makes its size count for less."""
        one, other = self.children.T
        size = self.sizes[one] * self.sizes[other] / self.sizes[self.pieces :]
        squares = np.square(self.centres[one] - self.centres[other]).sum(axis=1)
        return np.r_[np.zeros(self.pieces), squares * size**power]

    def splits(self, *stages: tuple[int, Floats]) -> Integers:
        """The joins from the root down. Each stage takes so many, by its priorities for nodes."""
        order: list[int] = []
        waiting, children = [len(self.sizes) - 1] * (self.pieces > 1), self.children.tolist()
        for count, priorities in stages:
            keys = (-priorities).tolist()
            heap = sorted((keys[node], node) for node in waiting)
            for _ in range(min(count, len(children) - len(order))):
                order.append(heapq.heappop(heap)[1])
                for child in children[order[-1] - self.pieces]:
                    if child >= self.pieces:
                        heapq.heappush(heap, (keys[child], child))
            waiting = [node for _, node in heap]
        return np.array(order, np.intp)

    def cut(self, splits: Integers) -> Integers:
        """By piece, the node that it is in after these splits."""
        parent, is_top = np.full(len(self.sizes), -1), np.zeros(len(self.sizes), bool)
        parent[self.children] = np.arange(self.pieces, len(parent))[:, None]
        is_top[self.children[splits - self.pieces]] = is_top[-1] = True
        return nearest_marked(parent, is_top)[: self.pieces]

    def silhouette(self, nodes: Integers, points: Floats, labels: Integers) -> float:
        """The mean silhouette of some points in ``nodes[labels]``, from root mean squares."""
        table = _by_axis(self.centres[nodes], np.append(self.variances[nodes], [np.inf] * WIDTH))
        own, other = np.empty((2, len(points)))
        _own_and_other(table, points, labels, own, other)
        own, other = np.sqrt(own), np.sqrt(other)
        return float(np.mean((other - own) / np.maximum(own, other).clip(1e-30)))


def join_pieces(points: Floats, pieces: Integers, groups: Integers) -> Dendrogram:
    """Join the pieces, whose points are given, first within their groups and then across."""
    count = len(groups)
    sizes = np.bincount(pieces, minlength=2 * count - 1).astype(float)
    sums = [np.bincount(pieces, axis, len(sizes)) for axis in points.T]
    centres = np.stack(sums, axis=1, dtype=float)
    centres[:count] /= sizes[:count, None]
    squares = np.square(points - centres[pieces]).sum(axis=1)
    variances = np.bincount(pieces, squares, len(sizes)).astype(float)
    variances[:count] /= sizes[:count]
    groups = np.r_[groups, np.full(count - 1, -1)]
    tree = Dendrogram(np.empty((count - 1, 2), np.intp), sizes, centres, variances, groups)
    table = _by_axis(centres[:count], np.append(sizes[:count], np.ones(WIDTH)))
    slots = _Slots(table, np.arange(count), np.append(groups[:count], np.zeros(WIDTH)))
    # No join costs more than the sum of all squares.
    penalty = 2 * len(points) * points.var(axis=0).sum() + 1
    _join(tree, slots, penalty, np.empty(count, np.intp))
    return tree


def _by_axis(centres: Floats, last: Floats) -> Floats:
    """A row for each axis and then one more, padded for lanes."""
    return np.vstack([np.pad(centres.T, ((0, 0), (0, WIDTH))), last]).copy(order="C")


class _Slots(NamedTuple):
    """The nodes that have no parent yet, side by side."""

    table: Floats  # Their centres, and their sizes.
    nodes: Integers
    groups: Floats


@inline
def _squares(table: Floats, first: int, points: Floats, point: int) -> Lanes:
    total = spread(0.0)
    for axis in range(COLUMNS):
        gap = load(table, (axis, first)) - points[point, axis]
        total = total + gap * gap
    return total


@kernel
def _own_and_other(
    table: Floats, points: Floats, labels: Integers, own: Floats, other: Floats
) -> None:
    """Each point's mean squared distance to its own cluster, and to the nearest other."""
    for point in range(len(points)):
        inside = outside = spread(math.inf)
        for first in range(0, table.shape[1] - WIDTH, WIDTH):
            squares = _squares(table, first, points, point) + load(table, (COLUMNS, first))
            is_own = ramp() == np.int32(labels[point] - first)
            inside = where(is_own, squares, inside)
            outside = where(is_own, outside, smaller(outside, squares))
        own[point], other[point] = least(inside), least(outside)


@kernel
def _join(tree: Dendrogram, slots: _Slots, penalty: float, chain: Integers) -> None:
    """Follow a chain of cheapest partners until two choose each other (Murtagh, 1983)."""
    pieces, length = len(chain), 0
    for join in range(pieces - 1):
        count = pieces - join
        if length == 0:
            chain[0], length = 0, 1
        while True:
            partner = _cheapest(tree, slots, count, chain[length - 1], penalty)
            # Rounding or a tie can lead further back than the last link. That ends the chain too.
            if _holds(chain, length, partner):
                break
            chain[length], length = partner, length + 1
        one, other = chain[length - 2], chain[length - 1]
        length -= 2
        _merge(tree, slots, join, one, other)
        # The last slot fills the gap.
        for axis in range(COLUMNS + 1):
            slots.table[axis, other] = slots.table[axis, count - 1]
        slots.nodes[other], slots.groups[other] = slots.nodes[count - 1], slots.groups[count - 1]
        for link in range(length):
            chain[link] = where(chain[link] == count - 1, other, chain[link])


@inline
def _holds(chain: Integers, length: int, slot: int) -> bool:
    matches = 0
    for link in range(length):
        matches += chain[link] == slot
    return matches > 0


@inline
def _cheapest(tree: Dendrogram, slots: _Slots, count: int, slot: int, penalty: float) -> int:
    node, lowest, best = slots.nodes[slot], math.inf, 0
    for first in range(0, count, WIDTH):
        sizes = load(slots.table, (COLUMNS, first))
        factors = sizes * tree.sizes[node] / (sizes + tree.sizes[node])
        costs = _squares(slots.table, first, tree.centres, node) * factors
        costs = where(load(slots.groups, first) == slots.groups[slot], costs, costs + penalty)
        is_other = (ramp() != np.int32(slot - first)) & (ramp() < np.int32(count - first))
        costs = where(is_other, costs, math.inf)
        if costs < lowest:
            lowest = least(costs)
            best = first + lowest_bit(costs == lowest)
    return best


@inline
def _merge(tree: Dendrogram, slots: _Slots, join: int, slot: int, other_slot: int) -> None:
    node, one, other = len(tree.children) + 1 + join, slots.nodes[slot], slots.nodes[other_slot]
    size = tree.sizes[one] + tree.sizes[other]
    share, square = tree.sizes[other] / size, 0.0
    for axis in range(COLUMNS):
        gap = tree.centres[other, axis] - tree.centres[one, axis]
        slots.table[axis, slot] = tree.centres[node, axis] = tree.centres[one, axis] + share * gap
        square += gap * gap
    within = (1 - share) * tree.variances[one] + share * tree.variances[other]
    tree.variances[node] = within + share * (1 - share) * square
    tree.children[join, 0], tree.children[join, 1] = one, other
    slots.table[COLUMNS, slot] = tree.sizes[node] = size
    tree.groups[node] = where(tree.groups[one] == tree.groups[other], tree.groups[one], -1)
    slots.nodes[slot], slots.groups[slot] = node, tree.groups[node]
