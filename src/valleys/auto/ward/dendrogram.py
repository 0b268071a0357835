"""Ward's tree over the micro-clusters of a layout."""

import math
from typing import Any, NamedTuple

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

_SIZE, _GROUP, _MASS = range(COLUMNS, COLUMNS + 3)


class Dendrogram(NamedTuple):
    """A binary tree. Its first nodes are the leaves, and each later one joins two before it."""

    children: Integers  # By join.
    sizes: Floats  # By node, like the rest.
    centres: Floats
    variances: Floats  # The mean squared distance from the centre.
    groups: Integers  # Or -1 for a node that spans several.

    @property
    def leaves(self) -> int:
        return len(self.children) + 1

    def gains(self, power: float = 1) -> Floats:
        """By node, Ward's gain from splitting it. A lower power makes its size count for less."""
        one, other = self.children.T
        size = self.sizes[one] * self.sizes[other] / self.sizes[self.leaves :]
        squares = np.square(self.centres[one] - self.centres[other]).sum(axis=1)
        return np.r_[np.zeros(self.leaves), squares * size**power]

    def splits(self, priorities: Floats | None = None) -> Integers:
        """The joins by falling gains or other priorities, but none before its parent."""
        priorities = self.gains() if priorities is None else priorities.copy()
        _cap_children(self.children, priorities)
        return len(priorities) - 1 - np.argsort(-priorities[: self.leaves - 1 : -1], kind="stable")

    def cut(self, splits: Integers) -> Integers:
        """By leaf, its cluster after these splits."""
        parent, is_top = np.full(len(self.sizes), -1), np.zeros(len(self.sizes), bool)
        parent[self.children] = np.arange(self.leaves, len(parent))[:, None]
        is_top[self.children[splits - self.leaves]] = is_top[-1] = True
        return np.unique(nearest_marked(parent, is_top)[: self.leaves], return_inverse=True)[1]

    def spans(self) -> Integers:
        """By node, its first and its last leaf plus one, with the leaves laid out in a row."""
        counts = self.totals(np.ones(self.leaves, np.intp))
        spans = np.c_[np.zeros_like(counts), counts]
        _place_children(self.children, spans)
        return spans

    def totals(self, values: Any) -> Any:
        """By node, the sum of some values over its leaves."""
        totals = np.r_[values, np.zeros_like(values[1:])]
        _add_children(self.children, totals)
        return totals


@kernel
def _add_children(children: Integers, totals: Any) -> None:
    for join in range(len(children)):
        totals[len(children) + 1 + join] = totals[children[join, 0]] + totals[children[join, 1]]


@kernel
def _cap_children(children: Integers, values: Floats) -> None:
    for join in range(len(children) - 1, -1, -1):
        for side in range(2):
            child = children[join, side]
            values[child] = smaller(values[child], values[len(children) + 1 + join])


@kernel
def _place_children(children: Integers, spans: Integers) -> None:
    for join in range(len(children) - 1, -1, -1):
        start = spans[len(children) + 1 + join, 0]
        for side in range(2):
            child = children[join, side]
            spans[child, 0], spans[child, 1] = start, start + spans[child, 1]
            start = spans[child, 1]


def join_leaves(
    points: Floats,
    leaves: Integers,
    groups: Integers | None = None,
    masses: Floats | float = 0,
    lightest: float = 0,
) -> Dendrogram:
    """Join the leaves, whose points are given, first within their groups and then across.

    Before that, those below ``lightest`` are joined to others, and take the heavier's group.
    """
    count = leaves.max() + 1
    groups = np.zeros(count, np.intp) if groups is None else groups
    sizes = np.bincount(leaves, minlength=2 * count - 1).astype(float)
    sums = [np.bincount(leaves, axis, len(sizes)) for axis in points.T]
    centres = np.stack(sums, axis=1, dtype=float)
    centres[:count] /= sizes[:count, None]
    squares = np.square(points - centres[leaves]).sum(axis=1)
    variances = np.bincount(leaves, squares, len(sizes)).astype(float)
    variances[:count] /= sizes[:count]
    groups = np.r_[groups, np.full(count - 1, -1)]
    tree = Dendrogram(np.empty((count - 1, 2), np.intp), sizes, centres, variances, groups)
    table = np.ones((_MASS + 1, count + WIDTH))  # Padded for lanes.
    table[:_MASS, :count] = np.c_[centres, sizes, groups][:count].T
    table[_MASS, :count] = masses
    # No join costs more than the sum of all squares.
    penalty = 2 * len(points) * points.var(axis=0).sum() + 1
    _join(tree, _Slots(table, np.arange(count), float(lightest)), penalty, np.empty(count, np.intp))
    return tree


class _Slots(NamedTuple):
    """The nodes that have no parent yet, side by side."""

    table: Floats  # A row for each axis of their centres, and three more.
    nodes: Integers
    lightest: float


@inline
def _squares(table: Floats, first: int, points: Floats, point: int) -> Lanes:
    total = spread(0.0)
    for axis in range(COLUMNS):
        gap = load(table, (axis, first)) - points[point, axis]
        total = total + gap * gap
    return total


@kernel
def _join(tree: Dendrogram, slots: _Slots, penalty: float, chain: Integers) -> None:
    """Follow a chain of cheapest partners until two choose each other (Murtagh, 1983)."""
    leaves, length = len(chain), 0
    for join in range(leaves - 1):
        count = leaves - join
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
        for axis in range(_MASS + 1):
            slots.table[axis, other] = slots.table[axis, count - 1]
        slots.nodes[other] = slots.nodes[count - 1]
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
        sizes = load(slots.table, (_SIZE, first))
        factors = sizes * tree.sizes[node] / (sizes + tree.sizes[node])
        costs = _squares(slots.table, first, tree.centres, node) * factors
        is_inside = load(slots.table, (_GROUP, first)) == slots.table[_GROUP, slot]
        costs = where(is_inside, costs, costs + penalty)
        is_light = (
            smaller(load(slots.table, (_MASS, first)), slots.table[_MASS, slot]) < slots.lightest
        )
        costs = where(is_light, costs - 2 * penalty, costs)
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
    slots.table[_SIZE, slot] = tree.sizes[node] = size
    mass, other_mass = slots.table[_MASS, slot], slots.table[_MASS, other_slot]
    group = tree.groups[where(mass >= other_mass, one, other)]
    is_across = (
        tree.groups[one] != tree.groups[other] and smaller(mass, other_mass) >= slots.lightest
    )
    slots.table[_GROUP, slot] = tree.groups[node] = where(is_across, -1, group)
    slots.nodes[slot], slots.table[_MASS, slot] = node, mass + other_mass
