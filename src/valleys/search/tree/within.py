"""The tree's totals over all sites within a radius, which need no lists.

A node that lies wholly within the radius counts at once, so a wide radius costs no more.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, first_lanes, lane, load, lowest_bit, smaller, where
from valleys.search.tree.build import Tree
from valleys.search.tree.packet import (
    Packet,
    across_box,
    descend,
    each_leaf,
    start_at_leaf,
    to_box,
    to_site,
)
from valleys.space.rules import SLACK, Rule, finish, reduce


class Total(NamedTuple):
    """A way to total whole numbers."""

    by_site: Integers
    by_node: Integers
    enough: int = 0

    def merge(self, total: Lanes, value: int) -> Lanes:
        raise NotImplementedError

    def wants(self, total: Lanes, value: int) -> int:
        raise NotImplementedError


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


@by_type
def merge(self: Total, total: Lanes, value: int) -> Lanes:
    """Take a site's or a node's value into a total."""
    return self.merge(total, value)


@by_type
def wants(self: Total, total: Lanes, value: int) -> int:
    """The lanes to which a node of this value could still matter."""
    return self.wants(total, value)


class Within(NamedTuple):
    """The visitor. Its state is each lane's total."""

    total: Total
    radius: float
    limit: float  # The radius, reduced.

    def enter(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, found: Lanes
    ) -> tuple[int, Lanes]:
        value = self.total.by_node[number]
        mask &= wants(self.total, found, value)
        if not mask:
            return mask, found
        whole = mask & (across_box(tree, rule, packet, number) <= self.limit * (1 / SLACK))
        mask = (mask ^ whole) & (to_box(tree, rule, packet, number) <= self.limit * SLACK)
        return mask, where(whole, merge(self.total, found, value), found)

    def scan(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, found: Lanes
    ) -> Lanes:
        for site in range(tree.nodes[number].start, tree.nodes[number].stop):
            near = is_within(rule, self.radius, self.limit, to_site(tree, rule, packet, site), mask)
            found = where(near, merge(self.total, found, self.total.by_site[site]), found)
        return found


def total_within(
    tree: Tree, rule: Rule, radius: float, total: Total, initial: Integers, job: Job
) -> Integers:
    """Merge into each site's initial value those of all sites within the radius."""
    totals = np.append(initial, np.zeros(WIDTH, initial.dtype))
    _total_nodes(tree.nodes, total)
    each_leaf(tree, partial(_total_leaves, tree, rule, radius, total, totals), job, "Neighbours")
    return totals[:-WIDTH]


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
    packet: Packet,
) -> None:
    within = Within(total, radius, reduce(rule, radius))
    for leaf in range(len(bounds) - 1):
        first, size = bounds[leaf], bounds[leaf + 1] - bounds[leaf]
        found = load(totals, first)
        asking = wants(total, found, total.by_node[0]) & first_lanes(size)
        if asking:
            top = start_at_leaf(tree, packet, tree.columns, first, asking)
            found = descend(within, tree, rule, packet, top, found)
            for number in range(size):
                totals[first + number] = lane(found, number)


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
