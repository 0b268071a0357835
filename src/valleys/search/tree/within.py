"""The tree's totals over all sites within a radius, which need no lists.

A node that lies wholly within the radius counts at once, so a wide radius costs no more.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    first_lanes,
    lane,
    larger,
    load,
    lowest_bit,
    rows_of_lanes,
    smaller,
    spread,
    store,
    where,
)
from valleys.search.tree.build import HIGH, LOW, Tree
from valleys.search.tree.descent import push_children, to_box, to_point
from valleys.space.rules import SLACK, Rule, finish, fold, reduce


class Total(NamedTuple):
    """A way to total whole numbers."""

    by_site: Integers
    by_node: Integers
    enough: int = 0

    def merge(self, total: Lanes, value: int) -> Lanes:
        raise NotImplementedError

    def wants(self, total: Lanes, value: int) -> int:
        raise NotImplementedError

    def is_urgent(self, value: int, nearer_value: int) -> bool:
        return False


class Sum(Total):
    """It may stop once it is ``enough``."""

    def merge(self, total: Lanes, value: int) -> Lanes:
        return total + value

    def wants(self, total: Lanes, value: int) -> int:
        return total < self.enough


class Least(Total):
    def merge(self, total: Lanes, value: int) -> Lanes:
        return smaller(total, value)

    def wants(self, total: Lanes, value: int) -> int:
        return total > value

    def is_urgent(self, value: int, nearer_value: int) -> bool:
        return value < nearer_value


@by_type
def merge(self: Total, total: Lanes, value: int) -> Lanes:
    """Take a site's or a node's value into a total."""
    return self.merge(total, value)


@by_type
def wants(self: Total, total: Lanes, value: int) -> int:
    """The lanes to which a node of this value could still matter."""
    return self.wants(total, value)


@by_type
def is_urgent(self: Total, value: int, nearer_value: int) -> bool:
    """Whether a node should be opened before its sibling, though that is nearer."""
    return self.is_urgent(value, nearer_value)


class Descent(NamedTuple):
    packet: Floats
    stack: Integers
    masks: Integers  # Beside the stack: the lanes that have not yet dealt with the node.


def total_within(
    tree: Tree, rule: Rule, radius: float, total: Total, initial: Integers, job: Job
) -> Integers:
    """Merge into each site's initial value those of all sites within the radius."""
    totals = np.append(initial, np.zeros(WIDTH, initial.dtype))
    _total_nodes(tree.nodes, total)
    each_leaf(tree, partial(_total_leaves, tree, rule, radius, total, totals), job, "Neighbours")
    return totals[:-WIDTH]


def each_leaf(tree: Tree, work: Callable[[Integers, Descent], None], job: Job, title: str) -> None:
    """Call ``work`` with the bounds of each block of leaves, and with room for their descents."""
    bounds, depth = tree.leaf_bounds(), tree.stack_size()

    def run(start: int, stop: int) -> None:
        descent = Descent(rows_of_lanes(len(tree.columns)), *np.empty((2, depth), INDEX))
        work(bounds[start : stop + 1], descent)

    most = max(16, 4096 >> (len(tree.columns) // 2))
    job.map(run, len(bounds) - 1, most, title, least=most // 8)


@inline
def start_descent(tree: Tree, descent: Descent, first: int, mask: int) -> int:
    """Load a leaf as the packet, and stack it on the nodes beside its path. Returns their count."""
    for axis in range(len(tree.columns)):
        store(descent.packet, (axis, 0), load(tree.columns, (axis, first)))
    number = top = 0
    while tree.nodes[number].child:
        child = tree.nodes[number].child
        is_right = first >= tree.nodes[child].stop
        descent.stack[top], descent.masks[top] = child + 1 - is_right, mask
        number, top = child + is_right, top + 1
    descent.stack[top], descent.masks[top] = number, mask
    return top + 1


@kernel
def _total_nodes(nodes: Records, total: Total) -> None:
    for number in range(len(nodes) - 1, -1, -1):
        node, value = nodes[number], total.by_site[nodes[number].start]
        if node.child:
            value = merge(total, total.by_node[node.child], total.by_node[node.child + 1])
        else:
            for site in range(node.start + 1, node.stop):
                value = merge(total, value, total.by_site[site])
        total.by_node[number] = value


@kernel
def _total_leaves(
    tree: Tree,
    rule: Rule,
    radius: float,
    total: Total,
    totals: Integers,
    bounds: Integers,
    descent: Descent,
) -> None:
    for leaf in range(len(bounds) - 1):
        first, size = bounds[leaf], bounds[leaf + 1] - bounds[leaf]
        found = load(totals, first)
        asking = wants(total, found, total.by_node[0]) & first_lanes(size)
        if asking:
            top = start_descent(tree, descent, first, asking)
            found = _descend(tree, rule, radius, total, descent, top, found)
            for number in range(size):
                totals[first + number] = lane(found, number)


@inline
def _descend(
    tree: Tree, rule: Rule, radius: float, total: Total, descent: Descent, top: int, found: Lanes
) -> Lanes:
    packet, limit = descent.packet, reduce(rule, radius)
    while top:
        top -= 1
        number, mask = descent.stack[top], descent.masks[top]
        node, value = tree.nodes[number], total.by_node[number]
        mask &= wants(total, found, value)
        if not mask:
            continue
        whole = mask & (_to_far_corner(rule, packet, tree.boxes, number) <= limit * (1 / SLACK))
        found = where(whole, merge(total, found, value), found)
        mask = (mask ^ whole) & (to_box(rule, packet, tree.boxes, number) <= limit * SLACK)
        if mask and node.child:
            descent.masks[top] = descent.masks[top + 1] = mask
            top = push_children(tree, packet, number, mask, descent.stack, top)
            farther, nearer = descent.stack[top - 2], descent.stack[top - 1]
            if is_urgent(total, total.by_node[farther], total.by_node[nearer]):
                descent.stack[top - 2], descent.stack[top - 1] = nearer, farther
        elif mask:
            for site in range(node.start, node.stop):
                near = is_within(
                    rule, radius, limit, to_point(rule, packet, tree.columns, site), mask
                )
                found = where(near, merge(total, found, total.by_site[site]), found)
    return found


@inline
def is_within(rule: Rule, radius: float, limit: float, reduced: Lanes, mask: int) -> int:
    """The lanes within the radius. Those at its very edge are judged on the true distance."""
    near = mask & (reduced <= limit * (1 / SLACK))
    doubts = (mask ^ near) & (reduced <= limit * SLACK)
    while doubts:
        number = lowest_bit(doubts)
        doubts &= doubts - 1
        near |= (finish(rule, lane(reduced, number)) <= radius) << number
    return near


@inline
def _to_far_corner(rule: Rule, packet: Floats, boxes: Floats, node: int) -> Lanes:
    total = spread(0.0)
    for axis in range(len(packet)):
        values = load(packet, (axis, 0))
        gap = larger(values - boxes[node, axis, LOW], boxes[node, axis, HIGH] - values)
        total = fold(rule, total, gap)
    return total
