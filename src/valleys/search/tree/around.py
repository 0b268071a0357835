"""The tree's edges from one site, for walks that store no lists. Here lanes hold the targets."""

import math

from valleys.runtime.arrays import Floats, Integers, Records
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.lanes import (
    WIDTH,
    Lanes,
    first_lanes,
    lane,
    larger,
    load,
    lowest_bit,
    smaller,
    spread,
    store,
)
from valleys.search.tree.build import HIGH, LOW, Tree
from valleys.space.rules import SLACK, Rule, finish, fold, reduce


@kernel
def measure_all(columns: Floats, rule: Rule, site: int, out: Floats) -> None:
    """Compute the distances from one site to all, and to the padding."""
    for position in range(0, len(out) - WIDTH, WIDTH):
        store(out, position, to_points(columns, rule, site, position))
    for position in range(len(out) - WIDTH):
        out[position] = finish(rule, out[position])


@kernel
def bound_reaches(
    nodes: Records, rule: Rule, core: Floats, radius: float, by_site: Floats, by_node: Floats
) -> None:
    """Find the reduced length that a site's near edges can have, and the largest in each node."""
    for site in range(len(core)):
        by_site[site] = reduce(rule, smaller(core[site], radius)) * SLACK
    for number in range(len(nodes) - 1, -1, -1):
        node, widest = nodes[number], -math.inf
        if node.child:
            widest = larger(by_node[node.child], by_node[node.child + 1])
        else:
            for site in range(node.start, node.stop):
                widest = larger(widest, by_site[site])
        by_node[number] = widest


@kernel
def list_around(
    tree: Tree,
    rule: Rule,
    reaches: tuple[Floats, Floats],
    site: int,
    stack: Integers,
    targets: Integers,
    distances: Floats,
) -> int:
    """List the sites within one site's reach or their own, and return their count."""
    by_site, by_node = reaches
    stack[0], top, count = 0, 1, 0
    while top:
        top -= 1
        number = stack[top]
        node, gap = tree.nodes[number], 0.0
        for axis in range(len(tree.columns)):
            value = tree.columns[axis, site]
            side = larger(
                tree.boxes[number, axis, LOW] - value, value - tree.boxes[number, axis, HIGH]
            )
            gap = fold(rule, gap, larger(side, 0.0))
        if gap > larger(by_site[site], by_node[number]):
            continue
        # Scanning a few leaves at once is cheaper than testing their boxes.
        if node.stop - node.start > 4 * WIDTH:
            stack[top], stack[top + 1] = node.child, node.child + 1
            top += 2
            continue
        for position in range(node.start, node.stop, WIDTH):
            reduced = to_points(tree.columns, rule, site, position)
            mask = reduced <= larger(load(by_site, position), by_site[site])
            mask &= first_lanes(node.stop - position)
            while mask:
                offset = lowest_bit(mask)
                mask &= mask - 1
                targets[count] = position + offset
                distances[count] = finish(rule, lane(reduced, offset))
                count += 1
    return count


@inline
def to_points(columns: Floats, rule: Rule, site: int, position: int) -> Lanes:
    """The reduced distances from one site to those from a position on."""
    total = spread(0.0)
    for axis in range(len(columns)):
        total = fold(rule, total, load(columns, (axis, position)) - columns[axis, site])
    return total
