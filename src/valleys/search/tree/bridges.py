"""The tree's cheapest edges between components, for Borůvka's rounds."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import (
    ALL,
    WIDTH,
    Lanes,
    lane,
    larger,
    load,
    lowest_bit,
    rows_of_lanes,
    smaller,
    store,
    where,
)
from valleys.search.forest import Forest, offer_edge
from valleys.search.tree.build import Tree
from valleys.search.tree.descent import push_children, to_box, to_point
from valleys.space.rules import SLACK, Rule, finish, reduce

MIXED = -1
# By node: the one component of its points or MIXED, and their least core distance.
SUMMARY = np.dtype([("component", INDEX), ("core", float)], align=True)

# The rows of a packet's state.
_BEST, _BOUND, _GAP_FLOOR, _CORE_FLOOR = range(4)


class Packet(NamedTuple):
    coordinates: Floats
    sites: Integers
    components: Integers
    state: Floats
    stack: Integers


def make_packet(tree: Tree, stack_size: int) -> Packet:
    sites, components = np.zeros((2, WIDTH), INDEX)
    stack = np.empty(stack_size, INDEX)
    return Packet(rows_of_lanes(len(tree.columns)), sites, components, rows_of_lanes(4), stack)


@kernel
def summarise(nodes: Records, forest: Forest, summaries: Records) -> None:
    """Bring the summaries up to date, children first. Before the first call all are MIXED."""
    for number in range(len(nodes) - 1, -1, -1):
        node, summary = nodes[number], summaries[number]
        component = forest.component[node.start]
        if summary.component != MIXED or node.start == node.stop:
            summary.component = component
        elif node.child:
            left, right = summaries[node.child], summaries[node.child + 1]
            summary.component = where(left.component == right.component, left.component, MIXED)
            summary.core = smaller(left.core, right.core)
        else:
            core, differences = math.inf, 0
            for site in range(node.start, node.stop):
                core = smaller(core, forest.core[site])
                differences |= forest.component[site] ^ component
            summary.component, summary.core = where(differences == 0, component, MIXED), core


@kernel
def find_bridges(
    tree: Tree,
    rule: Rule,
    summaries: Records,
    forest: Forest,
    askers: Integers,
    packet: Packet,
    out: Records,
) -> tuple[int, int]:
    """Search from the askers until room runs out. Returns how many are done, and the edges' count.

    The edges of an unfinished packet stay: they are true, and ``forest.best`` counts on them.
    """
    found = 0
    for first in range(0, len(askers), WIDTH):
        size = smaller(WIDTH, len(askers) - first)
        for number in range(WIDTH):
            # Spare lanes repeat the last asker, and are switched off with the bounds.
            site = askers[first + smaller(number, size - 1)]
            packet.sites[number], packet.components[number] = site, forest.component[site]
            for axis in range(len(tree.columns)):
                packet.coordinates[axis, number] = tree.columns[axis, site]
        found = _descend(tree, rule, summaries, forest, packet, size, out, found)
        if found + WIDTH * WIDTH > len(out):
            return first, found
        for number in range(size):
            site = packet.sites[number]
            by_gap = finish(rule, packet.state[_GAP_FLOOR, number] * (1 / SLACK))
            floor = smaller(by_gap, packet.state[_CORE_FLOOR, number])
            forest.floor[site] = larger(forest.floor[site], floor)
    return len(askers), found


@inline
def _descend(
    tree: Tree,
    rule: Rule,
    summaries: Records,
    forest: Forest,
    packet: Packet,
    size: int,
    out: Records,
    found: int,
) -> int:
    store(packet.state, (_GAP_FLOOR, 0), math.inf)
    store(packet.state, (_CORE_FLOOR, 0), math.inf)
    _set_bounds(rule, forest, packet, size)
    packet.stack[0], top = 0, 1
    while top and found + WIDTH * WIDTH <= len(out):
        top -= 1
        number = packet.stack[top]
        node, summary = tree.nodes[number], summaries[number]
        gaps = to_box(rule, packet.coordinates, tree.boxes, number)
        mask = _sift(packet, gaps, summary.component, summary.core)
        if mask and node.child:
            top = push_children(tree, packet.coordinates, number, mask, packet.stack, top)
        elif mask:
            known = found
            for site in range(node.start, node.stop):
                gaps = to_point(rule, packet.coordinates, tree.columns, site)
                hits = _sift(packet, gaps, forest.component[site], forest.core[site])
                if hits:
                    found = _offer(rule, forest, packet, gaps, hits, site, out, found)
            if found > known:
                _set_bounds(rule, forest, packet, size)
    return found


@inline
def _set_bounds(rule: Rule, forest: Forest, packet: Packet, size: int) -> None:
    """Read each lane's best cost again, and switch off the lanes that cannot match it."""
    for number in range(WIDTH):
        site, best = packet.sites[number], forest.best[packet.components[number]]
        is_on = (number < size) & (forest.core[site] < best) & (forest.floor[site] <= best)
        packet.state[_BEST, number] = best
        packet.state[_BOUND, number] = where(is_on, reduce(rule, best) * SLACK, -1.0)


@inline
def _sift(packet: Packet, gaps: Lanes, component: int, core: float) -> int:
    """The lanes that must look at a node or a point. For the others it lowers their floor."""
    foreign = load(packet.components, 0) != component
    near = gaps <= load(packet.state, (_BOUND, 0))
    dense = load(packet.state, (_BEST, 0)) > core
    floors = load(packet.state, (_GAP_FLOOR, 0))
    store(
        packet.state, (_GAP_FLOOR, 0), where(foreign & (ALL ^ near), smaller(floors, gaps), floors)
    )
    floors = load(packet.state, (_CORE_FLOOR, 0))
    too_sparse = foreign & near & (ALL ^ dense)
    store(packet.state, (_CORE_FLOOR, 0), where(too_sparse, smaller(floors, core), floors))
    return foreign & near & dense


@inline
def _offer(
    rule: Rule,
    forest: Forest,
    packet: Packet,
    gaps: Lanes,
    mask: int,
    target: int,
    out: Records,
    found: int,
) -> int:
    """Judge the edges from some lanes to one point on their exact costs."""
    floors = load(packet.state, (_GAP_FLOOR, 0))
    store(packet.state, (_GAP_FLOOR, 0), where(mask, smaller(floors, gaps), floors))
    while mask:
        number = lowest_bit(mask)
        mask &= mask - 1
        found = offer_edge(
            forest, packet.sites[number], target, finish(rule, lane(gaps, number)), out, found
        )
    return found
