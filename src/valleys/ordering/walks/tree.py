"""The textbook walk in a tree, with no stored lists: a site's near edges are found at its visit.

The border edges form a forest, in which no edge costs more than the next one out from the root.
Once a site is visited, the walk can reach each of its descendants at no more than that one's border
cost, which is the least that it can have. So a descendant takes no dearer offer, and none at all
from the tree if its cheapest edges are few enough to store. That spares most searches, above all
in a region of little weight, where core distances are long.
"""

import math
import sys
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.assembly import Walked
from valleys.ordering.walks.frontier import (
    DONE,
    Frontier,
    improve,
    is_first_visit,
    make_frontier,
    visit_next,
)
from valleys.ordering.walks.graph import FarEdges, group_edges
from valleys.ordering.walks.incoming import Borders
from valleys.ordering.walks.lazy_prim import LazyPrim, make_lazy_prim, note_visit, offer_due
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    lane,
    larger,
    load,
    load_some,
    lowest_bit,
    smaller,
)
from valleys.search.boruvka import spanning_forest
from valleys.search.interface import TooManyEdges
from valleys.search.tree.build import Tree
from valleys.search.tree.keys import Keys, make_keys, set_key
from valleys.search.tree.search import TreeSearch
from valleys.search.tree.single import (
    SCANNED,
    Key,
    Query,
    aim_at_site,
    descend,
    make_query,
    to_node,
    to_points,
)
from valleys.search.tree.sources import BorderEdges, find_sources
from valleys.space.rules import Rule, bound_of, finish


class BorderForest(NamedTuple):
    """The forest of border edges, from which each site's children are taken once."""

    first: Integers  # By site: a child, or -1.
    next: Integers  # By site: its source's next child, or -1.
    costs: Floats  # Or -1, where all edges of that cost are stored.
    stack: Integers


class TreeWalk(NamedTuple):
    frontier: Frontier
    core: Floats
    radius: float
    far: FarEdges
    # Negated, so that a node knows its widest: the reduced length up to which a site asks for
    # edges, which is its core distance or its reachability. It is inf once the site is done.
    asking: Keys
    ceilings: Keys  # Negated too: no offer above this cost can win.
    forest: BorderForest
    query: Query


class Near(NamedTuple):
    """The visitor. It offers the edges within the core distance, or that their targets ask for."""

    walk: TreeWalk
    site: int
    core: float
    bound: float
    scanned: int

    def priority(self, tree: Tree, rule: Rule, query: Query, number: int) -> Key:
        return 0.0, 0

    def opens(
        self, tree: Tree, rule: Rule, query: Query, number: int, floor: float, state: int
    ) -> tuple[bool, int]:
        if -self.walk.ceilings.nodes[number].cost < self.core:
            return False, state
        asked = larger(self.bound, -self.walk.asking.nodes[number].cost)
        return to_node(tree, rule, query.box, number) <= asked, state

    def take(
        self, tree: Tree, rule: Rule, position: int, mask: int, query: Query, state: int
    ) -> int:
        walk = self.walk
        mask &= load(walk.ceilings.costs, position) <= -self.core
        if not mask:
            return state
        reduced = to_points(tree.columns, rule, self.site, position)
        mask &= reduced <= larger(0.0 - load(walk.asking.costs, position), self.bound)
        if mask:
            mask &= load_some(walk.frontier.reach, position, mask) > self.core
        while mask:
            offset = lowest_bit(mask)
            mask &= mask - 1
            cost = larger(finish(rule, lane(reduced, offset)), self.core)
            _offer(rule, walk, self.site, position + offset, cost)
        return state


def walk_tree(search: TreeSearch, count: int, radius: float, alpha: float, is_tied: bool) -> Walked:
    """Walk in linear memory, and in few columns in about linear time, whatever the ties.

    ``is_tied`` says that the long edges are already known to be too many to store.
    """
    tree, rule, job, rows = search.tree, search.rule, search.job, len(search.space)
    core, steps = alpha * search.find_radii(count, radius), search.sites_per_step(count)
    widest = min(radius, sys.float_info.max)
    borders, border_edges = find_sources(tree, rule, core, widest, job)
    edges = None
    if not is_tied:
        with suppress(TooManyEdges):
            edges = spanning_forest(search, search.no_lists(core), radius, borders.sources).edges
    prim = make_lazy_prim(tree, widest) if edges is None else None
    frontier, asked = make_frontier(search.sites, job), np.empty(len(core))
    far = group_edges(border_edges, edges or [], len(core), job)
    _fill_asked(rule, core, radius, asked)
    keys = make_keys(tree, asked, 0), make_keys(tree, -np.inf, 0)
    walk = TreeWalk(frontier, core, radius, far, *keys, _make_forest(borders), make_query(tree))
    with job.stage("Ordering", rows) as advance:
        for start in range(0, rows, steps):
            _walk(tree, rule, walk, prim, start, min(start + steps, rows))
            advance(min(steps, rows - start))
    return frontier, core, Borders(borders.costs, borders.sources)


def _make_forest(borders: BorderEdges) -> BorderForest:
    first, following, stack = np.full((3, len(borders.costs)), -1, INDEX)
    forest = BorderForest(first, following, np.where(borders.is_listed, -1.0, borders.costs), stack)
    _link_children(borders.sources, forest)
    return forest


@kernel
def _link_children(sources: Integers, forest: BorderForest) -> None:
    for site in range(len(sources)):
        if sources[site] >= 0:
            forest.next[site], forest.first[sources[site]] = forest.first[sources[site]], site


@kernel
def _fill_asked(rule: Rule, core: Floats, radius: float, asked: Floats) -> None:
    for site in range(len(core)):
        asked[site] = -bound_of(rule, smaller(core[site], radius))


@kernel
def _walk(
    tree: Tree, rule: Rule, walk: TreeWalk, prim: LazyPrim | None, start: int, stop: int
) -> None:
    frontier, far = walk.frontier, walk.far
    for position in range(start, stop):
        if prim is not None:
            offer_due(tree, rule, frontier, prim)
        site = visit_next(frontier)
        if prim is not None:
            note_visit(tree, frontier, prim, site, position, walk.core[site])
        if frontier.reach[site] == DONE and walk.asking.costs[site] < math.inf:
            _raise_keys(tree, walk, site, math.inf, math.inf)
        if is_first_visit(frontier, tree.rows, site) and walk.core[site] < math.inf:
            _cap_descendants(tree, rule, walk, site)
            aim_at_site(tree, site, walk.query)
            core = walk.core[site]
            descend(
                Near(walk, site, core, bound_of(rule, core), SCANNED), tree, rule, walk.query, 0
            )
            for edge in range(far.starts[site], far.starts[site + 1]):
                _offer(rule, walk, site, far.targets[edge], far.costs[edge])


@inline
def _cap_descendants(tree: Tree, rule: Rule, walk: TreeWalk, site: int) -> None:
    forest, top = walk.forest, 1
    forest.stack[0] = site
    while top:
        top -= 1
        child, forest.first[forest.stack[top]] = forest.first[forest.stack[top]], -1
        while child >= 0:
            cost = forest.costs[child]
            asked = -bound_of(rule, cost) if cost >= 0 else math.inf
            _raise_keys(tree, walk, child, asked, -cost)
            forest.stack[top], child = child, forest.next[child]
            top += 1


@inline
def _raise_keys(tree: Tree, walk: TreeWalk, site: int, asked: float, ceiling: float) -> None:
    asking, ceilings, row = walk.asking, walk.ceilings, np.int64(0)
    set_key(tree.nodes, asking, site, (larger(asking.costs[site], asked), row))
    set_key(tree.nodes, ceilings, site, (larger(ceilings.costs[site], ceiling), row))


@inline
def _offer(rule: Rule, walk: TreeWalk, site: int, target: int, cost: float) -> None:
    if (cost < walk.frontier.reach[target]) & (cost <= walk.radius):
        improve(walk.frontier, target, cost, site)
        walk.asking.costs[target] = larger(walk.asking.costs[target], -bound_of(rule, cost))
        walk.ceilings.costs[target] = larger(walk.ceilings.costs[target], -cost)
