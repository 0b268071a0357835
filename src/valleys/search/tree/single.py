"""The descent of a single site or box, for the walks that store no lists.

Here lanes hold the targets, and not the queries. As for a packet, a *visitor* says what to look
for: a named tuple with the field ``scanned`` and the methods ``opens``, ``priority`` and ``take``.
"""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.kernel import by_type, inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    first_lanes,
    load,
    spread,
    store,
)
from valleys.search.tree.build import HIGH, LOW, Tree, side_of
from valleys.space.rules import Rule, finish, fold, fold_farthest, fold_nearest

# Scanning a node of so many sites is cheaper than testing the boxes below it.
SCANNED = 4 * WIDTH

# A cost and a row, compared in that order, as the walk compares its candidates.
Key = tuple[float, Any]


class Query(NamedTuple):
    """One thread's query and its stack."""

    box: Floats  # By axis and LOW or HIGH. A site's box is a point.
    site: Integers  # One number: that site, or -1 for a node's box.
    stack: Integers
    floors: Floats  # Beside the stack.


def make_query(tree: Tree) -> Query:
    depth = tree.stack_size()
    box, site = np.empty((len(tree.columns), 2)), np.empty(1, INDEX)
    return Query(box, site, np.empty(depth, INDEX), np.empty(depth))


@by_type
def opens(
    self: Any, tree: Tree, rule: Rule, query: Query, number: int, floor: float, state: Any
) -> tuple[bool, Any]:
    """Come to a node, with the cost of its priority. Returns whether to look in, and the state."""
    return self.opens(tree, rule, query, number, floor, state)


@by_type
def priority(self: Any, tree: Tree, rule: Rule, query: Query, number: int) -> Key:
    """Of two children, the one with the lower key is visited first."""
    return self.priority(tree, rule, query, number)


@by_type
def take(
    self: Any, tree: Tree, rule: Rule, position: int, mask: int, query: Query, state: Any
) -> Any:
    """Look at the masked sites from a position on, and return the new state."""
    return self.take(tree, rule, position, mask, query, state)


@inline
def descend(visitor: Any, tree: Tree, rule: Rule, query: Query, state: Any) -> Any:
    """Visit the nodes depth first, and return the last state."""
    query.stack[0], query.floors[0], top = 0, 0.0, 1
    while top:
        top -= 1
        number = query.stack[top]
        is_open, state = opens(visitor, tree, rule, query, number, query.floors[top], state)
        if not is_open:
            continue
        node = tree.nodes[number]
        if node.stop - node.start > visitor.scanned:
            left = priority(visitor, tree, rule, query, node.child + 0)
            right = priority(visitor, tree, rule, query, node.child + 1)
            is_right = precedes(right, left)
            query.stack[top + is_right], query.floors[top + is_right] = node.child + 1, right[0]
            query.stack[top + 1 - is_right], query.floors[top + 1 - is_right] = node.child, left[0]
            top += 2
            continue
        for position in range(node.start, node.stop, WIDTH):
            mask = first_lanes(node.stop - position)
            state = take(visitor, tree, rule, position, mask, query, state)
    return state


@inline
def precedes(key: Key, other: Key) -> bool:
    return (key[0] < other[0]) | ((key[0] == other[0]) & (key[1] < other[1]))


@inline
def aim_at_site(tree: Tree, site: int, query: Query) -> None:
    query.site[0] = site
    for axis in range(len(tree.columns)):
        query.box[axis, LOW] = query.box[axis, HIGH] = tree.columns[axis, site]


@inline
def aim_at_node(tree: Tree, number: int, query: Query) -> None:
    query.site[0] = -1
    for axis in range(len(tree.columns)):
        query.box[axis, LOW] = tree.boxes[number, axis, LOW]
        query.box[axis, HIGH] = tree.boxes[number, axis, HIGH]


@inline
def to_node(tree: Tree, rule: Rule, box: Floats, number: int) -> float:
    """The reduced gap between a box and a node."""
    total = 0.0
    for axis in range(len(box)):
        side = box[axis, LOW], box[axis, HIGH]
        total = fold_nearest(rule, total, side, side_of(tree, number, axis), axis)
    return total


@inline
def across_node(tree: Tree, rule: Rule, box: Floats, number: int) -> float:
    """The reduced distance between the farthest corners of a box and a node."""
    total = 0.0
    for axis in range(len(box)):
        side = box[axis, LOW], box[axis, HIGH]
        total = fold_farthest(rule, total, side, side_of(tree, number, axis), axis)
    return total


@inline
def from_query(columns: Floats, rule: Rule, query: Query, position: int) -> Lanes:
    """The reduced distances to the sites from a position on. From a box they are lower bounds."""
    if query.site[0] >= 0:
        return to_points(columns, rule, query.site[0], position)
    total, box = spread(0.0), query.box
    for axis in range(len(columns)):
        values = load(columns, (axis, position))
        total = fold_nearest(rule, total, (values, values), (box[axis, LOW], box[axis, HIGH]), axis)
    return total


@inline
def to_points(columns: Floats, rule: Rule, site: int, position: int) -> Lanes:
    """The reduced distances from one site to those from a position on."""
    total = spread(0.0)
    for axis in range(len(columns)):
        total = fold(rule, total, load(columns, (axis, position)) - columns[axis, site], axis)
    return total


@kernel
def measure_all(columns: Floats, rule: Rule, site: int, out: Floats) -> None:
    """Compute the distances from one site to all, and to the padding."""
    for position in range(0, len(out) - WIDTH, WIDTH):
        store(out, position, to_points(columns, rule, site, position))
    for position in range(len(out) - WIDTH):
        out[position] = finish(rule, out[position])
