"""A key for each site, the least of them in each node, and the search that those keys prune.

A *key* is a cost and a row, compared in that order, as the walk compares its candidates.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, first_lanes, lane, larger, load, lowest_bit, where
from valleys.search.tree.around import SCANNED, Probe, box_to_points, to_node
from valleys.search.tree.build import Tree
from valleys.space.rules import Rule, bound_of, finish

NO_ROW = np.iinfo(INDEX).max
_SUMMARY = np.dtype([("cost", float), ("row", INDEX), ("parent", INDEX)])

Key = tuple[float, Any]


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
def precedes(key: Key, other: Key) -> bool:
    return (key[0] < other[0]) | ((key[0] == other[0]) & (key[1] < other[1]))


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


@kernel
def cheapest(
    tree: Tree, rule: Rule, keys: Keys, probe: Probe, limit: Key
) -> tuple[float, int, int]:
    """Find the least key below a limit, once each cost is raised to the distance from a box.

    Returns it and its site, or else the limit and -1. A node's row must be no higher than
    that of any site in it with a finite cost. Ties are pruned by row, so masses of them are cheap.
    """
    probe.stack[0], probe.floors[0], top, found = 0, 0.0, 1, -1
    (cost, row), bound = limit, bound_of(rule, limit[0])
    while top:
        top -= 1
        number = probe.stack[top]
        if not precedes((probe.floors[top], key_of_node(keys, number)[1]), (cost, row)):
            continue
        node = tree.nodes[number]
        if node.stop - node.start > SCANNED:
            left = _floor(tree, rule, keys, probe, node.child)
            right = _floor(tree, rule, keys, probe, node.child + 1)
            is_right = precedes(right, left)
            probe.stack[top + is_right], probe.floors[top + is_right] = node.child + 1, right[0]
            probe.stack[top + 1 - is_right], probe.floors[top + 1 - is_right] = node.child, left[0]
            top += 2
            continue
        for position in range(node.start, node.stop, WIDTH):
            reduced = box_to_points(tree.columns, rule, probe.box, position)
            costs, mask = load(keys.costs, position), first_lanes(node.stop - position)
            mask &= (reduced <= bound) & (costs <= cost)
            while mask:
                offset = lowest_bit(mask)
                own_cost, own_row = key_of_site(keys, position + offset)
                key = larger(finish(rule, lane(reduced, offset)), own_cost), own_row
                found = where(precedes(key, (cost, row)), position + offset, found)
                cost, row = _earlier(key, (cost, row))
                bound = bound_of(rule, cost)
                mask &= (mask - 1) & (reduced <= bound) & (costs <= cost)
    return cost, row, found


@inline
def _floor(tree: Tree, rule: Rule, keys: Keys, probe: Probe, number: int) -> Key:
    cost, row = key_of_node(keys, number)
    return larger(finish(rule, to_node(tree, rule, probe.box, number)), cost), row
