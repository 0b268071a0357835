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
from valleys.search.tree.descent import push_children, to_box, to_point
from valleys.search.tree.within import Descent, each_leaf, is_within, start_descent
from valleys.space.rules import SLACK, Rule, reduce

_MIXED, _EMPTY = -1, -2


class Joining(NamedTuple):
    is_member: Integers  # Bytes, padded for lanes.
    parents: Integers
    # By node: a site with which all its members are joined, _EMPTY, or _MIXED until that is seen.
    delegates: Integers


def join_within(tree: Tree, rule: Rule, radius: float, is_member: Flags, job: Job) -> Integers:
    """Join the members within the radius of each other, and return each site's parent."""
    parents = np.arange(len(is_member), dtype=INDEX)
    padded = np.append(is_member, np.zeros(WIDTH, bool)).view(np.int8)
    joining = Joining(padded, parents, np.full(len(tree.nodes), _MIXED, INDEX))
    each_leaf(tree, partial(_join_leaves, tree, rule, radius, joining), job, "Joining")
    return parents


@kernel
def _join_leaves(
    tree: Tree, rule: Rule, radius: float, joining: Joining, bounds: Integers, descent: Descent
) -> None:
    for leaf in range(len(bounds) - 1):
        first, stop = bounds[leaf], bounds[leaf + 1]
        members = (load(joining.is_member, first) != 0) & first_lanes(stop - first)
        if members:
            _descend(tree, rule, radius, joining, descent, first, members)


@inline
def _descend(
    tree: Tree,
    rule: Rule,
    radius: float,
    joining: Joining,
    descent: Descent,
    first: int,
    members: int,
) -> None:
    top = start_descent(tree, descent, first, members)
    packet, stack, limit = descent.packet, descent.stack, reduce(rule, radius)
    # Other threads may join these to lower ones unseen. That costs only a needless look.
    roots = ramp() + first
    while top:
        top -= 1
        number = stack[top]
        node = tree.nodes[number]
        if node.start > first:
            continue
        delegate, mask = _delegate(tree, joining, number), members
        if delegate == _EMPTY:
            continue
        if delegate != _MIXED:
            mask &= roots != find_root(joining.parents, delegate)
        if not (mask and mask & (to_box(rule, packet, tree.boxes, number) <= limit * SLACK)):
            continue
        if node.child:
            top = push_children(tree, packet, number, mask, stack, top)
            continue
        for site in range(node.start, node.stop):
            reduced = to_point(rule, packet, tree.columns, site)
            near = is_within(rule, radius, limit, reduced, members * joining.is_member[site])
            if near:
                roots = _join_site(joining.parents, site, near, roots)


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
def _delegate(tree: Tree, joining: Joining, number: int) -> int:
    """A node's delegate, which it gets as soon as its sites or its children are seen to agree."""
    node, delegates = tree.nodes[number], joining.delegates
    if delegates[number] != _MIXED:
        return delegates[number]
    agreed = _EMPTY
    for part in range(node.child, node.child + 2) if node.child else range(node.start, node.stop):
        site = delegates[part] if node.child else where(joining.is_member[part] != 0, part, _EMPTY)
        if site == _MIXED:
            return _MIXED
        if site != _EMPTY:
            root = find_root(joining.parents, site)
            if agreed != _EMPTY and root != agreed:
                return _MIXED
            agreed = root
    delegates[number] = agreed
    return agreed
