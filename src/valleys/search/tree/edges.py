"""The tree's cheapest edges between components, for Borůvka's rounds."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    ALL,
    WIDTH,
    first_lanes,
    lane,
    larger,
    least,
    load,
    load_some,
    lowest_bit,
    prefetch,
    rows_of_lanes,
    smaller,
    store,
    where,
)
from valleys.search.forest import Forest, must_search, offer_edge
from valleys.search.tree.build import Tree
from valleys.search.tree.packet import Packet, descend, from_lane, look_ahead, push_children, to_box
from valleys.space.rules import SLACK, TINY, Rule, bound_of, finish, reduce_cores, with_slack

MIXED, _PENDING = -1, -2
# By node: the one component of its points or MIXED, and their least core distance, reduced.
SUMMARY = np.dtype([("component", INDEX), ("core", float)], align=True)
# The most edges that one leaf can add.
LEAF_EDGES = WIDTH * WIDTH


class Edges(NamedTuple):
    """The visitor. Its state is the count of edges so far.

    The queries are scattered, so few of a packet's lanes come to any one leaf. Each of those then
    takes the leaf's sites in lanes.
    """

    forest: Forest
    summaries: Records
    cores: Floats  # By site, reduced and padded.
    out: Records
    sites: Integers  # By lane, like the rest.
    components: Floats  # As wide as the costs, which saves converting masks.
    bounds: Floats
    floors: Floats  # The least reduced cost of all that was left behind.

    def enter(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, found: int
    ) -> tuple[int, int]:
        summary = self.summaries[number]
        costs = larger(to_box(tree, rule, packet, number), summary.core)
        costs = where(load(self.components, 0) == summary.component, math.nan, costs)
        mask = costs <= load(self.bounds, 0)
        store(self.floors, 0, smaller(where(mask, math.nan, costs), load(self.floors, 0)))
        prefetch(self.summaries, tree.nodes[number].child)
        return mask, found

    def scan(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, known: int
    ) -> int:
        if known + LEAF_EDGES > len(self.out):
            store(self.bounds, 0, -1.0)
            return known
        forest, first, found = self.forest, tree.nodes[number].start, known
        inside = first_lanes(tree.nodes[number].stop - first)
        components, cores = load_some(forest.component, first, inside), load(self.cores, first)
        while mask:
            query, mask = lowest_bit(mask), mask & (mask - 1)
            site, gaps = self.sites[query], from_lane(tree, rule, packet, query, first)
            foreign = inside & (components != forest.component[site])
            costs = where(foreign, larger(gaps, cores), math.inf)
            cheapest = least(costs)
            self.floors[query] = smaller(cheapest, self.floors[query])
            if cheapest > self.bounds[query]:
                continue
            hits = foreign & (costs <= with_slack(cheapest))
            while hits:
                hit, hits = lowest_bit(hits), hits & (hits - 1)
                length = finish(rule, lane(gaps, hit))
                found = offer_edge(forest, site, first + hit, length, self.out, found)
        if found > known:
            _read_bounds(self, rule)
        return found


def make_visitor(summaries: "Summaries", out: Records) -> Edges:
    shared = summaries.forest, summaries.by_node, summaries.cores
    return Edges(*shared, out, np.empty(WIDTH, INDEX), *rows_of_lanes(3))


class Summaries:
    """Keeps the nodes' summaries up to date as components merge."""

    def __init__(self, tree: Tree, rule: Rule, forest: Forest, job: Job) -> None:
        self.nodes, self.forest, self.job = tree.nodes, forest, job
        self.cores = reduce_cores(rule, forest.core[: len(tree.rows)], job)
        self.by_node = np.zeros(len(tree.nodes), SUMMARY)
        self.by_node["component"] = MIXED

    def update(self) -> None:
        def refresh(start: int, stop: int) -> Integers:
            pending, shared = np.empty(stop - start, INDEX), (self.forest.component, self.cores)
            return pending[: _refresh(self.nodes, *shared, self.by_node, start, stop, pending)]

        pending = self.job.map(refresh, len(self.nodes), 1 << 16, least=1 << 13)
        _join_pending(self.nodes, np.concatenate(pending[::-1]), self.by_node)


@kernel
def _refresh(
    nodes: Records,
    components: Integers,
    cores: Floats,
    summaries: Records,
    start: int,
    stop: int,
    pending: Integers,
) -> int:
    """Update some summaries, children first. Lists those that must wait for later nodes."""
    count = 0
    for number in range(stop - 1, start - 1, -1):
        node, summary = nodes[number], summaries[number]
        component, child = components[node.start], node.child
        if summary.component != MIXED:
            summary.component = component
        elif not child:
            inside = first_lanes(node.stop - node.start)
            others = inside & (load_some(components, node.start, inside) != component)
            summary.component = where(others == 0, component, MIXED)
            summary.core = least(where(inside, load(cores, node.start), math.inf))
        elif child + 1 < stop and _are_known(summaries, child):
            _join_children(summaries, number, child)
        else:
            summary.component, pending[count] = _PENDING, number
            count += 1
    return count


@inline
def _are_known(summaries: Records, child: int) -> bool:
    return smaller(summaries[child].component, summaries[child + 1].component) != _PENDING


@kernel
def _join_pending(nodes: Records, pending: Integers, summaries: Records) -> None:
    for entry in range(len(pending)):
        _join_children(summaries, pending[entry], nodes[pending[entry]].child)


@inline
def _join_children(summaries: Records, number: int, child: int) -> None:
    summary, left, right = summaries[number], summaries[child], summaries[child + 1]
    summary.component = where(left.component == right.component, left.component, MIXED)
    summary.core = smaller(left.core, right.core)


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
        _read_bounds(edges, rule)
        store(edges.floors, 0, math.inf)
        # On the first lane's way down, a node of several components would be opened anyway.
        packet.stack[0], packet.masks[0], top = 0, ALL, 1
        while _is_mixed_parent(tree, edges, packet.stack[top - 1]):
            top = push_children(tree, packet, packet.stack[top - 1], ALL, top - 1)
        found = descend(edges, tree, rule, packet, top, found)
        if found + LEAF_EDGES > len(edges.out):
            return first, found
        for number in range(WIDTH):
            site, reduced = edges.sites[number], larger(edges.floors[number] / SLACK - TINY, 0.0)
            forest.floor[site] = larger(forest.floor[site], finish(rule, reduced))
    return len(queries), found


@inline
def _is_mixed_parent(tree: Tree, edges: Edges, number: int) -> bool:
    return (tree.nodes[number].child != 0) & (edges.summaries[number].component == MIXED)


@inline
def _read_bounds(edges: Edges, rule: Rule) -> None:
    """Bound each lane by its best cost. A lane that cannot match that cost is switched off."""
    forest, best, bound = edges.forest, -1.0, -1.0
    for number in range(WIDTH):
        site = edges.sites[number]
        if forest.best[forest.component[site]] != best:
            best = forest.best[forest.component[site]]
            bound = bound_of(rule, best)
        edges.bounds[number] = where(must_search(forest, site), bound, -1.0)
