"""A key for each site, the least of them in each node, and the search that those keys prune."""

import math
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, lane, larger, load, lowest_bit, where
from valleys.search.tree.build import Tree
from valleys.search.tree.single import (
    SCANNED,
    Key,
    Query,
    descend,
    from_query,
    precedes,
    to_node,
)
from valleys.space.rules import Rule, bound_of, finish

NO_ROW = np.iinfo(INDEX).max
_SUMMARY = np.dtype([("cost", float), ("row", INDEX), ("parent", INDEX)])


class Keys(NamedTuple):
    costs: Floats  # Padded.
    rows: Integers
    leaves: Integers  # The leaf of each site.
    nodes: Records


def make_keys(tree: Tree, costs: Any, rows: Any) -> Keys:
    """Give the sites their first keys, as arrays or as one value for all."""
    count = len(tree.rows)
    own_rows, leaves = np.empty((2, count), INDEX)
    keys = Keys(np.empty(count + WIDTH), own_rows, leaves, np.zeros(len(tree.nodes), _SUMMARY))
    keys.costs[:count], keys.rows[:] = costs, rows
    _link(tree.nodes, keys)
    return keys


@kernel
def _link(nodes: Records, keys: Keys) -> None:
    for number in range(len(nodes) - 1, -1, -1):
        node = nodes[number]
        if node.child:
            keys.nodes[node.child].parent = keys.nodes[node.child + 1].parent = number
        else:
            for site in range(node.start, node.stop):
                keys.leaves[site] = number
        refresh(nodes, keys, number)


@inline
def key_of_node(keys: Keys, number: int) -> Key:
    return keys.nodes[number].cost, np.int64(keys.nodes[number].row)


@inline
def key_of_site(keys: Keys, site: int) -> Key:
    return keys.costs[site], np.int64(keys.rows[site])


@inline
def _earlier(key: Key, other: Key) -> Key:
    wins = precedes(key, other)
    return where(wins, key[0], other[0]), where(wins, key[1], other[1])


@kernel
def refresh(nodes: Records, keys: Keys, number: int) -> bool:
    """Give a node the least key of its children or sites, and say whether that is a change."""
    node, old, key = nodes[number], key_of_node(keys, number), (math.inf, NO_ROW)
    if node.child:
        key = _earlier(key_of_node(keys, node.child), key_of_node(keys, node.child + 1))
    else:
        for site in range(node.start, node.stop):
            key = _earlier(key_of_site(keys, site), key)
    keys.nodes[number].cost, keys.nodes[number].row = key
    return (key[0] != old[0]) | (key[1] != old[1])


@inline
def set_key(nodes: Records, keys: Keys, site: int, key: Key) -> None:
    keys.costs[site], keys.rows[site] = key
    number = keys.leaves[site]
    while refresh(nodes, keys, number) and number:
        number = keys.nodes[number].parent


# The least key so far, its site or -1, and the bound for pruning at its cost.
State = tuple[Key, int, float]


class Cheapest(NamedTuple):
    """The visitor."""

    keys: Keys
    scanned: int

    def opens(
        self, tree: Tree, rule: Rule, query: Query, number: int, floor: float, state: State
    ) -> tuple[bool, State]:
        return precedes((floor, key_of_node(self.keys, number)[1]), state[0]), state

    def priority(self, tree: Tree, rule: Rule, query: Query, number: int) -> Key:
        cost, row = key_of_node(self.keys, number)
        return larger(finish(rule, to_node(tree, rule, query.box, number)), cost), row

    def take(
        self, tree: Tree, rule: Rule, position: int, mask: int, query: Query, state: State
    ) -> State:
        (best, found, bound), costs = state, load(self.keys.costs, position)
        reduced = from_query(tree.columns, rule, query, position)
        mask &= (reduced <= bound) & (costs <= best[0])
        while mask:
            offset = lowest_bit(mask)
            own_cost, own_row = key_of_site(self.keys, position + offset)
            key = larger(finish(rule, lane(reduced, offset)), own_cost), own_row
            found = where(precedes(key, best), position + offset, found)
            best = _earlier(key, best)
            bound = bound_of(rule, best[0])
            mask &= (mask - 1) & (reduced <= bound) & (costs <= best[0])
        return best, found, bound


@kernel
def cheapest(
    tree: Tree, rule: Rule, keys: Keys, query: Query, limit: Key
) -> tuple[float, int, int]:
    """Find the least key below a limit, once each cost is raised to the query's distance.

    Returns it and its site, or else the limit and -1. A node's row must be no higher than
    that of any site in it with a finite cost. Ties are pruned by row, so masses of them are cheap.
    """
    state = limit, -1, bound_of(rule, limit[0])
    (cost, row), found, _ = descend(Cheapest(keys, SCANNED), tree, rule, query, state)
    return cost, row, found
