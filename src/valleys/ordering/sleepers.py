"""Long edges that are found only when the walk needs them, where too many are tied to store.

A visited site *sleeps* under an *alarm*: a key that none of its long edges can precede. When the
walk is about to pass that key, the site wakes, offers its one best edge to a site that waits, and
sleeps under the key of that edge. So the next row always has its true reachability. Bentley and
Friedman (1978) grow a spanning tree in this way.
"""

import math
from typing import NamedTuple

import numpy as np

from valleys.ordering.frontier import DONE, Frontier, improve, is_first_visit, least_reach
from valleys.runtime.arrays import INDEX, Integers
from valleys.runtime.kernel import inline
from valleys.runtime.simd import where
from valleys.search.tree.around import Probe, aim_at_node, aim_at_site, make_probe
from valleys.search.tree.build import Tree
from valleys.search.tree.keys import (
    NO_ROW,
    Key,
    Keys,
    cheapest,
    key_of_node,
    key_of_site,
    make_keys,
    precedes,
    refresh,
    set_key,
)
from valleys.space.rules import Rule


class Sleepers(NamedTuple):
    waiting: Keys  # 0 and the lowest unvisited row, for the sites that have one; else inf.
    alarms: Keys
    visits: Integers  # By site: the position of its first row.
    probe: Probe
    radius: float  # Finite, so that the sites that are done lie beyond it.


def make_sleepers(tree: Tree, radius: float) -> Sleepers:
    waiting, alarms = make_keys(tree, 0.0, tree.rows), make_keys(tree, np.inf, NO_ROW)
    return Sleepers(waiting, alarms, np.empty(len(tree.rows), INDEX), make_probe(tree), radius)


@inline
def note_visit(
    tree: Tree, frontier: Frontier, sleepers: Sleepers, site: int, position: int, core: float
) -> None:
    """Record the visit to a row. The walk itself offers the edges within the core distance."""
    is_done = frontier.reach[site] == DONE
    key = where(is_done, math.inf, 0.0), where(is_done, NO_ROW, frontier.states[site].row)
    set_key(tree.nodes, sleepers.waiting, site, key)
    if is_first_visit(frontier, tree.rows, site):
        sleepers.visits[site] = position
        set_key(tree.nodes, sleepers.alarms, site, (core, np.int64(NO_ROW)))


@inline
def wake(tree: Tree, rule: Rule, frontier: Frontier, sleepers: Sleepers) -> None:
    """Wake sleepers until none has a key below that of the next row."""
    alarms, number, upcoming = sleepers.alarms, 0, _next_key(frontier)
    while True:
        child = tree.nodes[number].child
        if not precedes(key_of_node(alarms, number), upcoming):
            if not number:
                return
            number = alarms.nodes[number].parent
            refresh(tree.nodes, alarms, number)
        elif _sleeps_on(tree, rule, sleepers, number, upcoming):
            continue
        elif child:
            number = child + precedes(key_of_node(alarms, child + 1), key_of_node(alarms, child))
        else:
            for site in range(tree.nodes[number].start, tree.nodes[number].stop):
                if precedes(key_of_site(alarms, site), upcoming):
                    _offer_best(tree, rule, frontier, sleepers, site)
                    upcoming = _next_key(frontier)
            refresh(tree.nodes, alarms, number)


@inline
def _sleeps_on(tree: Tree, rule: Rule, sleepers: Sleepers, number: int, upcoming: Key) -> bool:
    """Try to put a whole node back to sleep, by one search from its box."""
    alarms, child = sleepers.alarms, tree.nodes[number].child
    if not sleepers.waiting.nodes[number].cost:
        return False
    # Trying only where both halves are due keeps the failures fewer than the leaves that wake.
    left, right = key_of_node(alarms, child), key_of_node(alarms, child + 1)
    if not (child and precedes(left, upcoming) and precedes(right, upcoming)):
        return False
    aim_at_node(tree, number, sleepers.probe)
    cost, row, _ = _search(tree, rule, sleepers)
    # Nothing was offered, so the node must wake before that row is visited.
    key = cost, row - 1
    if precedes(key, upcoming):
        return False
    alarms.nodes[number].cost, alarms.nodes[number].row = key
    return True


@inline
def _offer_best(tree: Tree, rule: Rule, frontier: Frontier, sleepers: Sleepers, site: int) -> None:
    """Offer a site's best edge. All within its core distance are done, or it would not wake."""
    aim_at_site(tree, site, sleepers.probe)
    cost, row, target = _search(tree, rule, sleepers)
    sleepers.alarms.costs[site], sleepers.alarms.rows[site] = cost, row
    if target < 0 or cost > frontier.reach[target]:
        return
    # Of equal offers the textbook keeps the earliest site's, and sites do not wake in that order.
    source = frontier.states[target].source
    if cost < frontier.reach[target] or sleepers.visits[site] < sleepers.visits[source]:
        improve(frontier, target, cost, site)


@inline
def _search(tree: Tree, rule: Rule, sleepers: Sleepers) -> tuple[float, int, int]:
    """The distance, row and number of the best waiting site for the probe, or inf and -1."""
    limit = sleepers.radius, np.int64(NO_ROW)
    cost, row, target = cheapest(tree, rule, sleepers.waiting, sleepers.probe, limit)
    return where(target < 0, math.inf, cost), row, target


@inline
def _next_key(frontier: Frontier) -> Key:
    cost = least_reach(frontier)
    return cost, where(cost < math.inf, frontier.heap[0].row, -1)
