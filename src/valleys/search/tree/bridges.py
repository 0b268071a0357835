"""The tree's cheapest edges between components, for Borůvka's rounds."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    lane,
    larger,
    load,
    lowest_bit,
    prefetch,
    rows_of_lanes,
    smaller,
    spread,
    where,
)
from valleys.search.forest import Forest, must_search, offer_edge
from valleys.search.tree.build import Tree
from valleys.search.tree.descent import look_ahead, push_children, to_box, to_point
from valleys.space.rules import SLACK, Rule, bound_of, finish, reduce

MIXED = -1
# By node: the one component of its points or MIXED, and their least core distance.
SUMMARY = np.dtype([("component", INDEX), ("core", float)], align=True)
# The most edges that one leaf can add.
LEAF_EDGES = WIDTH * WIDTH


class Packet(NamedTuple):
    coordinates: Floats
    sites: Integers
    components: Integers
    limits: Floats  # Scratch for ``_read_limits``.
    stack: Integers


class _Floors(NamedTuple):
    """Each of a lane's edges out is at least so long, reduced, or ends at a core so large."""

    gap: Lanes
    core: Lanes


def make_packet(tree: Tree, stack_size: int) -> Packet:
    sites, components = np.zeros((2, WIDTH), INDEX)
    stack = np.empty(stack_size, INDEX)
    return Packet(rows_of_lanes(len(tree.columns)), sites, components, rows_of_lanes(2), stack)


class Summaries:
    """Keeps the nodes' summaries up to date as components merge."""

    def __init__(self, nodes: Records, forest: Forest, job: Job) -> None:
        self.nodes, self.forest, self.job = nodes, forest, job
        self.by_node = np.zeros(len(nodes), SUMMARY)
        self.by_node["component"] = MIXED
        self.mixed_parents = np.flatnonzero(nodes["child"])[::-1].copy()

    def update(self) -> None:
        refresh = partial(_refresh, self.nodes, self.forest, self.by_node)
        self.job.map(refresh, len(self.nodes), 1 << 16, least=1 << 13)
        count = _join_children(self.nodes, self.mixed_parents, self.by_node)
        self.mixed_parents = self.mixed_parents[:count]


@kernel
def _refresh(nodes: Records, forest: Forest, summaries: Records, start: int, stop: int) -> None:
    """Update the summaries that need no others: of leaves, and of nodes with one component."""
    for number in range(start, stop):
        node, summary = nodes[number], summaries[number]
        component = forest.component[node.start]
        if summary.component != MIXED:
            summary.component = component
        elif not node.child:
            core, differences = math.inf, 0
            for site in range(node.start, node.stop):
                core = smaller(core, forest.core[site])
                differences |= forest.component[site] ^ component
            summary.component, summary.core = where(differences == 0, component, MIXED), core


@kernel
def _join_children(nodes: Records, parents: Integers, summaries: Records) -> int:
    """Update some inner nodes, children first. Moves those that stay MIXED to the front."""
    count = 0
    for entry in range(len(parents)):
        number = parents[count] = parents[entry]
        summary, child = summaries[number], nodes[number].child
        left, right = summaries[child], summaries[child + 1]
        summary.component = where(left.component == right.component, left.component, MIXED)
        summary.core = smaller(left.core, right.core)
        count += summary.component == MIXED
    return count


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
        for number in range(WIDTH):
            # Spare lanes repeat the last asker, which does no harm.
            site = askers[smaller(first + number, len(askers) - 1)]
            packet.sites[number], packet.components[number] = site, forest.component[site]
            for axis in range(len(tree.columns)):
                packet.coordinates[axis, number] = tree.columns[axis, site]
            look_ahead(tree, askers[smaller(first + number + 4 * WIDTH, len(askers) - 1)])
        found, floors = _descend(tree, rule, summaries, forest, packet, out, found)
        if found + LEAF_EDGES > len(out):
            return first, found
        for number in range(WIDTH):
            site, by_gap = packet.sites[number], finish(rule, lane(floors.gap, number) / SLACK)
            forest.floor[site] = larger(
                forest.floor[site], smaller(by_gap, lane(floors.core, number))
            )
    return len(askers), found


@inline
def _descend(
    tree: Tree,
    rule: Rule,
    summaries: Records,
    forest: Forest,
    packet: Packet,
    out: Records,
    found: int,
) -> tuple[int, _Floors]:
    """Search for one packet. Returns the new count of edges, and the floors."""
    best, bound = _read_limits(rule, forest, packet)
    components, floors = load(packet.components, 0), _Floors(spread(math.inf), spread(math.inf))
    packet.stack[0], top = 0, 1
    while top and found + LEAF_EDGES <= len(out):
        top -= 1
        number = packet.stack[top]
        node, summary = tree.nodes[number], summaries[number]
        gaps = to_box(rule, packet.coordinates, tree.boxes, number)
        foreign = components != summary.component
        mask = foreign & (gaps <= bound) & (best > summary.core)
        if not mask:
            floors = _lower(floors, foreign, gaps <= bound, gaps, summary.core)
        elif node.child:
            prefetch(summaries, node.child)
            top = push_children(tree, packet.coordinates, number, mask, packet.stack, top)
        else:
            known = found
            if bound == math.inf:
                bound = smaller(bound, _least_cost(tree, rule, forest, packet, number) * SLACK)
            for site in range(node.start, node.stop):
                gaps = to_point(rule, packet.coordinates, tree.columns, site)
                foreign = components != forest.component[site]
                hits = foreign & (gaps <= bound) & (best > forest.core[site])
                floors = _lower(floors, foreign, (gaps <= bound) & ~hits, gaps, forest.core[site])
                while hits:
                    hit = lowest_bit(hits)
                    hits &= hits - 1
                    length = finish(rule, lane(gaps, hit))
                    found = offer_edge(forest, packet.sites[hit], site, length, out, found)
            if found > known:
                best, bound = _read_limits(rule, forest, packet)
    return found, floors


@inline
def _least_cost(tree: Tree, rule: Rule, forest: Forest, packet: Packet, leaf: int) -> Lanes:
    """Each lane's least reduced cost into a leaf. With no bound, all its edges would be offered."""
    least, components = spread(math.inf), load(packet.components, 0)
    for site in range(tree.nodes[leaf].start, tree.nodes[leaf].stop):
        gaps = to_point(rule, packet.coordinates, tree.columns, site)
        costs = larger(gaps, reduce(rule, forest.core[site]))
        least = where(components != forest.component[site], smaller(least, costs), least)
    return least


@inline
def _lower(floors: _Floors, foreign: int, by_core: int, gaps: Lanes, core: float) -> _Floors:
    """Account for a node or point that is left behind, by whichever bound ruled it out."""
    return _Floors(
        where(foreign & ~by_core, smaller(floors.gap, gaps), floors.gap),
        where(foreign & by_core, smaller(floors.core, core), floors.core),
    )


@inline
def _read_limits(rule: Rule, forest: Forest, packet: Packet) -> tuple[Lanes, Lanes]:
    """Each lane's best cost, and its bound. A lane that cannot match that cost is switched off."""
    best = bound = -1.0
    for number in range(WIDTH):
        if forest.best[packet.components[number]] != best:
            best = forest.best[packet.components[number]]
            bound = bound_of(rule, best)
        packet.limits[0, number] = best
        packet.limits[1, number] = where(must_search(forest, packet.sites[number]), bound, -1.0)
    return load(packet.limits, (0, 0)), load(packet.limits, (1, 0))
