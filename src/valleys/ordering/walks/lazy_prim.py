"""Lazy Prim: long edges that are found only when the walk needs them, where too many tie to store.

Each visited site is *deferred* under a key that none of its long edges can precede. When the walk
is about to pass that key, the site is *due*: it offers its best edge to an unvisited site, and is
deferred under the key of that edge. So the next row always has its true reachability. Bentley and
Friedman (1978) grow a spanning tree in this way.
"""

import math
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.frontier import DONE, Frontier, improve, is_first_visit, least_reach
from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.kernel import inline
from valleys.runtime.simd import where
from valleys.search.tree.build import Tree
from valleys.search.tree.keys import (
    NO_ROW,
    Keys,
    cheapest,
    key_of_node,
    key_of_site,
    make_keys,
    refresh,
    set_key,
)
from valleys.search.tree.single import Key, Query, aim_at_node, aim_at_site, make_query, precedes
from valleys.space.rules import Rule


class LazyPrim(NamedTuple):
    waiting: Keys  # 0 and the lowest unvisited row, for the sites that have one; else inf.
    deferred: Keys
    visits: Integers  # By site: the position of its first row.
    query: Query
    radius: float  # Finite, so that the sites that are done lie beyond it.


def make_lazy_prim(tree: Tree, radius: float) -> LazyPrim:
    waiting, deferred = make_keys(tree, 0.0, tree.rows), make_keys(tree, np.inf, NO_ROW)
    return LazyPrim(waiting, deferred, np.empty(len(tree.rows), INDEX), make_query(tree), radius)


@inline
def note_visit(
    tree: Tree, frontier: Frontier, prim: LazyPrim, site: int, position: int, core: float
) -> None:
    """Record the visit to a row. The walk itself offers the edges within the core distance."""
    is_done = frontier.reach[site] == DONE
    key = where(is_done, math.inf, 0.0), where(is_done, NO_ROW, frontier.states[site].row)
    set_key(tree.nodes, prim.waiting, site, key)
    if is_first_visit(frontier, tree.rows, site):
        prim.visits[site] = position
        set_key(tree.nodes, prim.deferred, site, (core, np.int64(NO_ROW)))


@inline
def offer_due(tree: Tree, rule: Rule, frontier: Frontier, prim: LazyPrim) -> None:
    """Serve the sites that are due, until none has a key below that of the next row."""
    deferred, number, upcoming = prim.deferred, 0, _next_key(frontier)
    while True:
        child = tree.nodes[number].child
        if not precedes(key_of_node(deferred, number), upcoming):
            if not number:
                return
            number = deferred.nodes[number].parent
            refresh(tree.nodes, deferred, number)
        elif _defers(tree, rule, prim, number, upcoming):
            continue
        elif child:
            number = child + precedes(
                key_of_node(deferred, child + 1), key_of_node(deferred, child)
            )
        else:
            for site in range(tree.nodes[number].start, tree.nodes[number].stop):
                if precedes(key_of_site(deferred, site), upcoming):
                    _offer_best(tree, rule, frontier, prim, site)
                    upcoming = _next_key(frontier)
            refresh(tree.nodes, deferred, number)


@inline
def _defers(tree: Tree, rule: Rule, prim: LazyPrim, number: int, upcoming: Key) -> bool:
    """Try to defer a whole node again, by one search from its box."""
    deferred, child = prim.deferred, tree.nodes[number].child
    if not prim.waiting.nodes[number].cost:
        return False
    # Trying only where both halves are due keeps the failures fewer than the leaves served.
    left, right = key_of_node(deferred, child), key_of_node(deferred, child + 1)
    if not (child and precedes(left, upcoming) and precedes(right, upcoming)):
        return False
    aim_at_node(tree, number, prim.query)
    cost, row, _ = _search(tree, rule, prim)
    # Nothing was offered, so the node is due before that row is visited.
    key = cost, row - 1
    if precedes(key, upcoming):
        return False
    deferred.nodes[number].cost, deferred.nodes[number].row = key
    return True


@inline
def _offer_best(tree: Tree, rule: Rule, frontier: Frontier, prim: LazyPrim, site: int) -> None:
    """Offer a site's best edge. All within its core distance are done, or it would not be due."""
    aim_at_site(tree, site, prim.query)
    cost, row, target = _search(tree, rule, prim)
    prim.deferred.costs[site], prim.deferred.rows[site] = cost, row
    if target < 0 or cost > frontier.reach[target]:
        return
    # Of equal offers the textbook keeps the earliest site's, and sites fall due in any order.
    source = frontier.states[target].source
    if cost < frontier.reach[target] or prim.visits[site] < prim.visits[source]:
        improve(frontier, target, cost, site)


@inline
def _search(tree: Tree, rule: Rule, prim: LazyPrim) -> tuple[float, int, int]:
    """The distance, row and number of the best waiting site for the query, or inf and -1."""
    limit = prim.radius, np.int64(NO_ROW)
    cost, row, target = cheapest(tree, rule, prim.waiting, prim.query, limit)
    return where(target < 0, math.inf, cost), row, target


@inline
def _next_key(frontier: Frontier) -> Key:
    cost = least_reach(frontier)
    return cost, where(cost < math.inf, frontier.heap[0].row, -1)
