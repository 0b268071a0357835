"""The descent of a *packet*: up to sixteen queries, one in each lane.

A packet opens a node if any of its lanes needs to. What it looks for is up to a *visitor*: a named
tuple with the methods ``enter`` and ``scan``. Those hand a *state* along, which stays in registers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import by_type, inline
from valleys.runtime.simd import (
    Lanes,
    load,
    lowest_bit,
    prefetch,
    rows_of_lanes,
    spread,
    store,
)
from valleys.search.tree.build import Tree, side_of
from valleys.space.rules import Rule, fold, fold_clamped, fold_farthest


class Packet(NamedTuple):
    coordinates: Floats  # By axis and lane.
    stack: Integers  # The nodes that wait.
    masks: Integers  # Beside the stack: the lanes that went on from the node's parent.


def make_packet(tree: Tree, depth: int) -> Packet:
    return Packet(
        rows_of_lanes(len(tree.columns)), np.empty(depth, INDEX), np.empty(depth, np.int64)
    )


@by_type
def enter(
    self: Any, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, state: Any
) -> tuple[int, Any]:
    """Come to a node. Returns the lanes that must look inside it, and the new state."""
    return self.enter(tree, rule, packet, number, mask, state)


@by_type
def scan(
    self: Any, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, state: Any
) -> Any:
    """Look at the sites of a leaf, and return the new state."""
    return self.scan(tree, rule, packet, number, mask, state)


@inline
def descend(visitor: Any, tree: Tree, rule: Rule, packet: Packet, top: int, state: Any) -> Any:
    """Visit the nodes on the stack, depth first, and return the last state."""
    while top:
        top -= 1
        number = packet.stack[top]
        mask, state = enter(visitor, tree, rule, packet, number, packet.masks[top], state)
        if mask and tree.nodes[number].child:
            top = push_children(tree, packet, number, mask, top)
        elif mask:
            state = scan(visitor, tree, rule, packet, number, mask, state)
    return state


@inline
def start_at_leaf(tree: Tree, packet: Packet, queries: Floats, first: int, mask: int) -> int:
    """Load the queries from a position on, and stack their leaf on the nodes beside its path.

    Returns the height of the stack. The way down needs no tests.
    """
    for axis in range(len(queries)):
        store(packet.coordinates, (axis, 0), load(queries, (axis, first)))
    packet.stack[0], packet.masks[0], top = 0, mask, 1
    while tree.nodes[packet.stack[top - 1]].child:
        top = push_children(tree, packet, packet.stack[top - 1], mask, top - 1)
    return top


@inline
def push_children(tree: Tree, packet: Packet, number: int, mask: int, top: int) -> int:
    """Replace a node by its children, with the one nearer to the first lane that came on top.

    Taking the first lane that goes on would make the next test wait for the end of this one.
    """
    node = tree.nodes[number]
    is_right = packet.coordinates[node.axis, lowest_bit(packet.masks[top])] > node.cut
    packet.stack[top], packet.stack[top + 1] = node.child + 1 - is_right, node.child + is_right
    packet.masks[top] = packet.masks[top + 1] = mask
    prefetch(tree.boxes, (node.child, 0, 0))
    return top + 2


@inline
def to_box(tree: Tree, rule: Rule, packet: Packet, number: int) -> Lanes:
    """For each lane, a reduced distance that no site in a node is nearer than."""
    total = spread(0.0)
    for axis in range(len(packet.coordinates)):
        values = load(packet.coordinates, (axis, 0))
        total = fold_clamped(rule, total, values, side_of(tree, number, axis), axis)
    return total


@inline
def across_box(tree: Tree, rule: Rule, packet: Packet, number: int) -> Lanes:
    """For each lane, a reduced distance that no site in a node is further than."""
    total = spread(0.0)
    for axis in range(len(packet.coordinates)):
        values = load(packet.coordinates, (axis, 0))
        total = fold_farthest(rule, total, (values, values), side_of(tree, number, axis), axis)
    return total


@inline
def to_site(tree: Tree, rule: Rule, packet: Packet, site: int) -> Lanes:
    """Each lane's reduced distance to one site."""
    total = spread(0.0)
    for axis in range(len(packet.coordinates)):
        gaps = load(packet.coordinates, (axis, 0)) - tree.columns[axis, site]
        total = fold(rule, total, gaps, axis)
    return total


@inline
def from_lane(tree: Tree, rule: Rule, packet: Packet, number: int, position: int) -> Lanes:
    """One lane's reduced distances to the sites from a position on."""
    total = spread(0.0)
    for axis in range(len(packet.coordinates)):
        gaps = packet.coordinates[axis, number] - load(tree.columns, (axis, position))
        total = fold(rule, total, gaps, axis)
    return total


@inline
def look_ahead(columns: Floats, position: int) -> None:
    """Fetch a point that will soon be needed. The processor does not predict these reads."""
    for axis in range(len(columns)):
        prefetch(columns, (axis, position))


def each_leaf(tree: Tree, work: Callable[[Integers, Packet], None], job: Job, title: str) -> None:
    """Call ``work`` with the bounds of each block of leaves, and with a packet for them."""
    bounds, depth = tree.leaf_bounds(job), tree.stack_size()

    def run(start: int, stop: int) -> None:
        work(bounds[start : stop + 1], make_packet(tree, depth))

    most = max(16, 4096 >> (len(tree.columns) // 2))
    job.map(run, len(bounds) - 1, most, title, least=most // 8)
