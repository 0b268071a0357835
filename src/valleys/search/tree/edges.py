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
from valleys.search.tree.packet import Packet, descend, look_ahead, to_box, to_site
from valleys.space.rules import SLACK, Rule, bound_of, finish, reduce

MIXED = -1
# By node: the one component of its points or MIXED, and their least core distance.
SUMMARY = np.dtype([("component", INDEX), ("core", float)], align=True)
# The most edges that one leaf can add.
LEAF_EDGES = WIDTH * WIDTH


class _Floors(NamedTuple):
    """Each of a lane's edges out is at least so long, reduced, or ends at a core so large."""

    gap: Lanes
    core: Lanes


# The count of edges so far; each lane's best cost, and its bound for pruning; and the floors.
State = tuple[int, Lanes, Lanes, _Floors]


class Edges(NamedTuple):
    """The visitor."""

    forest: Forest
    summaries: Records
    out: Records
    sites: Integers  # By lane, like the next two.
    components: Integers
    limits: Floats  # Scratch for ``_read_limits``.

    def enter(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, state: State
    ) -> tuple[int, State]:
        (found, best, bound, floors), summary = state, self.summaries[number]
        gaps = to_box(tree, rule, packet, number)
        foreign = load(self.components, 0) != summary.component
        mask = foreign & (gaps <= bound) & (best > summary.core)
        if mask:
            prefetch(self.summaries, tree.nodes[number].child)
        else:
            floors = _lower(floors, foreign, gaps <= bound, gaps, summary.core)
        return mask, (found, best, bound, floors)

    def scan(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, state: State
    ) -> State:
        (known, best, bound, floors), forest, node = state, self.forest, tree.nodes[number]
        if known + LEAF_EDGES > len(self.out):
            return known, best, spread(-1.0), floors
        if bound == math.inf:
            bound = smaller(bound, _least_cost(self, tree, rule, packet, number) * SLACK)
        found, components = known, load(self.components, 0)
        for site in range(node.start, node.stop):
            gaps = to_site(tree, rule, packet, site)
            foreign = components != forest.component[site]
            hits = foreign & (gaps <= bound) & (best > forest.core[site])
            floors = _lower(floors, foreign, (gaps <= bound) & ~hits, gaps, forest.core[site])
            while hits:
                hit = lowest_bit(hits)
                hits &= hits - 1
                length = finish(rule, lane(gaps, hit))
                found = offer_edge(forest, self.sites[hit], site, length, self.out, found)
        if found > known:
            best, bound = _read_limits(self, rule)
        return found, best, bound, floors


def make_visitor(summaries: "Summaries", out: Records) -> Edges:
    sites, components = np.zeros((2, WIDTH), INDEX)
    return Edges(summaries.forest, summaries.by_node, out, sites, components, rows_of_lanes(2))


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
def find_edges(
    tree: Tree,
    rule: Rule,
    edges: Edges,
    queries: Integers,
    columns: Floats,
    offset: int,
    packet: Packet,
) -> tuple[int, int]:
    """Search from the queries until room runs out. Returns how many are done, and the edges' count.

    The columns hold the queries' coordinates, from site ``offset`` on. The edges of an unfinished
    packet stay: they are true, and ``forest.best`` counts on them.
    """
    forest, found, last = edges.forest, 0, len(queries) - 1
    for first in range(0, len(queries), WIDTH):
        for number in range(WIDTH):
            # Spare lanes repeat the last query, which does no harm.
            site = queries[smaller(first + number, last)]
            edges.sites[number], edges.components[number] = site, forest.component[site]
            for axis in range(len(columns)):
                packet.coordinates[axis, number] = columns[axis, site - offset]
            look_ahead(columns, queries[smaller(first + number + 4 * WIDTH, last)] - offset)
        packet.stack[0], (best, bound) = 0, _read_limits(edges, rule)
        state = found, best, bound, _Floors(spread(math.inf), spread(math.inf))
        found, _, _, floors = descend(edges, tree, rule, packet, 1, state)
        if found + LEAF_EDGES > len(edges.out):
            return first, found
        for number in range(WIDTH):
            site, by_gap = edges.sites[number], finish(rule, lane(floors.gap, number) / SLACK)
            floor = smaller(by_gap, lane(floors.core, number))
            forest.floor[site] = larger(forest.floor[site], floor)
    return len(queries), found


@inline
def _least_cost(edges: Edges, tree: Tree, rule: Rule, packet: Packet, leaf: int) -> Lanes:
    """Each lane's least reduced cost into a leaf. With no bound, all its edges would be offered."""
    least, components, forest = spread(math.inf), load(edges.components, 0), edges.forest
    for site in range(tree.nodes[leaf].start, tree.nodes[leaf].stop):
        costs = larger(to_site(tree, rule, packet, site), reduce(rule, forest.core[site]))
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
def _read_limits(edges: Edges, rule: Rule) -> tuple[Lanes, Lanes]:
    """Each lane's best cost, and its bound. A lane that cannot match that cost is switched off."""
    forest, best, bound = edges.forest, -1.0, -1.0
    for number in range(WIDTH):
        if forest.best[edges.components[number]] != best:
            best = forest.best[edges.components[number]]
            bound = bound_of(rule, best)
        edges.limits[0, number] = best
        edges.limits[1, number] = where(must_search(forest, edges.sites[number]), bound, -1.0)
    return load(edges.limits, (0, 0)), load(edges.limits, (1, 0))
