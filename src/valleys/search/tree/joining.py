"""The tree's components of sites that lie within a radius of each other.

Each leaf looks at itself and at the sites before it. Those are mostly joined up already, and a
node that is all in the leaf's own component is passed over, so a wide radius costs no more.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.disjoint import find_root, unite
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, first_lanes, lane, load, lowest_bit, ramp, where
from valleys.search.tree.build import Tree
from valleys.search.tree.packet import Packet, descend, each_leaf, start_at_leaf, to_box, to_site
from valleys.search.tree.within import is_within
from valleys.space.rules import SLACK, Rule, reduce

_MIXED, _EMPTY = -1, -2


class Joining(NamedTuple):
    is_member: Integers  # Bytes, padded for lanes.
    parents: Integers
    # By node: a site with which all its members are joined, _EMPTY, or _MIXED until that is seen.
    representatives: Integers


class Joiner(NamedTuple):
    """The visitor. Its state is each lane's root.

    Other threads may join those to lower ones unseen, which costs only a needless look.
    """

    joining: Joining
    first: int  # The site in the first lane.
    radius: float
    limit: float  # The radius, reduced.

    def enter(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, roots: Lanes
    ) -> tuple[int, Lanes]:
        is_later = tree.nodes[number].start > self.first
        representative = _EMPTY if is_later else _representative(tree, self.joining, number)
        if representative == _EMPTY:
            return 0, roots
        if representative != _MIXED:
            mask &= roots != find_root(self.joining.parents, representative)
        if mask:
            mask &= to_box(tree, rule, packet, number) <= self.limit * SLACK
        return mask, roots

    def scan(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, roots: Lanes
    ) -> Lanes:
        for site in range(tree.nodes[number].start, tree.nodes[number].stop):
            reduced, lanes = to_site(tree, rule, packet, site), mask * self.joining.is_member[site]
            near = is_within(rule, self.radius, self.limit, reduced, lanes)
            if near:
                roots = _join_site(self.joining.parents, site, near, roots)
        return roots


def join_within(tree: Tree, rule: Rule, radius: float, is_member: Flags, job: Job) -> Integers:
    """Join the members within the radius of each other, and return each site's parent."""
    parents = np.arange(len(is_member), dtype=INDEX)
    padded = np.append(is_member, np.zeros(WIDTH, bool)).view(np.int8)
    joining = Joining(padded, parents, np.full(len(tree.nodes), _MIXED, INDEX))
    each_leaf(tree, partial(_join_leaves, tree, rule, radius, joining), job, "Joining")
    return parents


@kernel
def _join_leaves(
    tree: Tree, rule: Rule, radius: float, joining: Joining, bounds: Integers, packet: Packet
) -> None:
    for leaf in range(len(bounds) - 1):
        first, stop = bounds[leaf], bounds[leaf + 1]
        members = (load(joining.is_member, first) != 0) & first_lanes(stop - first)
        if members:
            top = start_at_leaf(tree, packet, tree.columns, first, members)
            joiner = Joiner(joining, first, radius, reduce(rule, radius))
            descend(joiner, tree, rule, packet, top, ramp() + first)


@inline
def _join_site(parents: Integers, site: int, near: int, roots: Lanes) -> Lanes:
    """Join a site with some lanes, and return the lanes' new roots."""
    root = find_root(parents, site)
    near &= roots != root
    while near:
        other = lane(roots, lowest_bit(near))
        joined = (roots == other) | (roots == root)
        root = unite(parents, root, other)
        roots, near = where(joined, root, roots), near & ~joined
    return roots


@inline
def _representative(tree: Tree, joining: Joining, number: int) -> int:
    """A node's representative, which it gets once its sites or its children are seen to agree."""
    node, known, is_member = tree.nodes[number], joining.representatives, joining.is_member
    if known[number] != _MIXED:
        return known[number]
    agreed = _EMPTY
    for part in range(node.child, node.child + 2) if node.child else range(node.start, node.stop):
        site = known[part] if node.child else where(is_member[part] != 0, part, _EMPTY)
        if site == _MIXED:
            return _MIXED
        if site != _EMPTY:
            root = find_root(joining.parents, site)
            if agreed != _EMPTY and root != agreed:
                return _MIXED
            agreed = root
    known[number] = agreed
    return agreed
