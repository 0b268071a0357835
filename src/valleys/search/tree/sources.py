"""The tree's cheapest edges into each site, where those cost less than its own core distance."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    first_lanes,
    lane,
    larger,
    load,
    lowest_bit,
    smaller,
    spread,
    where,
)
from valleys.search.forest import EDGE
from valleys.search.tree.build import Tree
from valleys.search.tree.keys import Keys, make_keys
from valleys.search.tree.packet import Packet, descend, each_leaf, start_at_leaf, to_box, to_site
from valleys.space.rules import Rule, bound_of, finish, reduce_cores, with_slack

_MOST_TIED = 4  # A site with more cheapest edges has none of them listed.


class BorderEdges(NamedTuple):
    """By site."""

    costs: Floats  # Or inf.
    sources: Integers  # The site with the lowest row that offers it, or -1.
    is_listed: Flags  # Whether all edges of that cost are listed.


class Sources(NamedTuple):
    """The visitor. Its state is each lane's bound."""

    cores: Keys
    reduced: Keys  # The same, reduced.
    radius: float
    found: BorderEdges
    tied: Integers  # By lane: how many sources tie, and then the first of them.
    first: int  # The site in the first lane.

    def enter(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, bound: Lanes
    ) -> tuple[int, Lanes]:
        costs = larger(to_box(tree, rule, packet, number), self.reduced.nodes[number].cost)
        return (costs <= bound) & _takes(self, self.cores.nodes[number].cost), bound

    def scan(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, bound: Lanes
    ) -> Lanes:
        node, least = tree.nodes[number], spread(math.inf)
        for site in range(node.start, node.stop):
            costs = larger(to_site(tree, rule, packet, site), self.reduced.costs[site])
            least = smaller(costs, least)
        mask, bound = mask & (least <= bound), smaller(with_slack(least), bound)
        for site in range(node.start, node.stop if mask else 0):
            gaps, core = to_site(tree, rule, packet, site), self.cores.costs[site]
            hits = mask & (larger(gaps, self.reduced.costs[site]) <= bound)
            hits = hits & _takes(self, core) if hits else hits
            while hits:
                hit, hits = lowest_bit(hits), hits & (hits - 1)
                _offer(self, tree, hit, site, larger(finish(rule, lane(gaps, hit)), core))
        return bound


def find_sources(
    tree: Tree, rule: Rule, cores: Floats, radius: float, job: Job
) -> tuple[BorderEdges, list[Records]]:
    """Return the cheapest edges within a radius, by site and as arrays of EDGE."""
    count, edges = len(cores), []
    costs = np.full(count + WIDTH, np.inf)
    found = BorderEdges(costs, np.full(count, -1, INDEX), np.zeros(count, bool))
    keys = make_keys(tree, cores, 0), make_keys(tree, reduce_cores(rule, cores, job)[:count], 0)

    def work(bounds: Integers, packet: Packet) -> None:
        visitor = Sources(*keys, radius, found, np.empty((WIDTH, 1 + _MOST_TIED), INDEX), 0)
        out = np.empty(_MOST_TIED * (bounds[-1] - bounds[0]), EDGE)
        out.resize(_search(tree, rule, visitor, bounds, packet, out), refcheck=False)
        edges.append(out)

    each_leaf(tree, work, job, "")
    return found._replace(costs=costs[:count]), edges


@kernel
def _search(
    tree: Tree, rule: Rule, shared: Sources, bounds: Integers, packet: Packet, out: Records
) -> int:
    cores, reduced, radius, found, tied, _ = shared
    count, widest = 0, bound_of(rule, radius)
    for leaf in range(len(bounds) - 1):
        first, size = bounds[leaf], bounds[leaf + 1] - bounds[leaf]
        top = start_at_leaf(tree, packet, tree.columns, first, first_lanes(size))
        bound = smaller(with_slack(load(reduced.costs, first)), widest)
        visitor = Sources(cores, reduced, radius, found, tied, first)
        descend(visitor, tree, rule, packet, top, where(first_lanes(size), bound, -1.0))
        for number in range(size):
            site = first + number
            found.is_listed[site] = found.sources[site] >= 0 and tied[number, 0] <= _MOST_TIED
            for place in range(tied[number, 0] * found.is_listed[site]):
                edge, count = out[count], count + 1
                edge.source, edge.target = tied[number, 1 + place], site
                edge.cost = found.costs[site]
    return count


@inline
def _takes(visitor: Sources, core: float) -> int:
    """The lanes to which a source with this core distance can matter. It needs no slack."""
    is_denser = load(visitor.cores.costs, visitor.first) > core
    return is_denser & (load(visitor.found.costs, visitor.first) >= core)


@inline
def _offer(visitor: Sources, tree: Tree, number: int, source: int, cost: float) -> None:
    (costs, sources, _), tied, site = visitor.found, visitor.tied, visitor.first + number
    if cost > smaller(costs[site], visitor.radius) or cost >= visitor.cores.costs[site]:
        return
    if cost < costs[site]:
        costs[site], sources[site], tied[number, 0] = cost, source, 0
    elif tree.rows[source] < tree.rows[sources[site]]:
        sources[site] = source
    tied[number, 0] += 1
    tied[number, smaller(tied[number, 0], _MOST_TIED)] = source
