"""The tree's core distances without lists, for large counts.

Sites that follow each other have nearly the same radius. So each selects only from a thin *shell*
around the last one's, and merely weighs what lies inside.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    first_lanes,
    larger,
    load,
    smaller,
    spread,
    sum_lanes,
    where,
)
from valleys.search.settle import Pool, add_to_pool, make_pool, select
from valleys.search.tree.around import (
    SCANNED,
    Probe,
    across_node,
    aim_at_site,
    make_probe,
    to_node,
    to_points,
)
from valleys.search.tree.build import Tree
from valleys.space.rules import SLACK, Rule, finish, reduce
from valleys.space.space import UNIT


class Weights(NamedTuple):
    by_site: Integers  # Padded.
    before: Integers  # The weight of all earlier sites.
    need: int


def find_radii(
    tree: Tree, rule: Rule, units: Integers, count: int, radius: float, job: Job, block: int
) -> Floats:
    """The least distance from each site that holds a weight of ``count``, or inf past a radius."""
    weights = Weights(np.pad(units, (0, WIDTH)), np.pad(units.cumsum(), (1, 0)), count * UNIT)
    radii = np.empty(len(units))

    def work(start: int, stop: int) -> None:
        probe, pool = make_probe(tree), make_pool(len(units))
        _fill_radii(tree, rule, weights, radius, start, stop, probe, pool, radii)

    job.map(work, len(units), block, "Neighbours", least=WIDTH**2)
    return radii


@kernel
def _fill_radii(
    tree: Tree,
    rule: Rule,
    weights: Weights,
    radius: float,
    start: int,
    stop: int,
    probe: Probe,
    pool: Pool,
    radii: Floats,
) -> None:
    """``drift`` follows the relative change from one reduced radius to the next."""
    limit, last, drift = reduce(rule, radius) * SLACK, 0.0, 0.1
    for site in range(start, stop):
        aim_at_site(tree, site, probe)
        ceiling = smaller(_ceiling(tree, rule, weights, site, probe), limit)
        guess, ratio = smaller(last, ceiling) if last else ceiling, 1 + 2.5 * drift
        low, high = guess / ratio, smaller(guess * ratio, ceiling)
        # A shell that misses gives way to a thicker one beside it.
        while True:
            inside, shell, length = _gather(tree, rule, weights, site, low, high, probe, pool)
            ratio *= ratio
            if inside >= weights.need:
                low, high = low / ratio, low
            elif inside + shell < weights.need and high < ceiling:
                low, high = high, smaller(high * ratio, ceiling) if high else ceiling
            else:
                break
        found = select(pool, length, weights.need - inside)
        radii[site] = where(finish(rule, found) <= radius, finish(rule, found), math.inf)
        change = larger(found / last, last / found) - 1
        last, drift = found, larger(0.9 * drift + 0.1 * smaller(change, 0.5), 0.001)


@inline
def _ceiling(tree: Tree, rule: Rule, weights: Weights, site: int, probe: Probe) -> float:
    """A reduced distance that holds enough: the reach of the site's least node that does."""
    number = 0
    while tree.nodes[number].child:
        child = tree.nodes[number].child
        child += site >= tree.nodes[child].stop
        if _weight_of(weights, tree.nodes[child]) < weights.need:
            break
        number = child
    return across_node(tree, rule, probe.box, number) * SLACK


@inline
def _gather(
    tree: Tree,
    rule: Rule,
    weights: Weights,
    site: int,
    low: float,
    high: float,
    probe: Probe,
    pool: Pool,
) -> tuple[int, int, int]:
    """Pool a shell. Returns the weight inside it, its own weight and its length."""
    inside, shell, whole, length = spread(0), spread(0), 0, 0
    probe.stack[0], top = 0, 1
    while top:
        top -= 1
        number = probe.stack[top]
        node = tree.nodes[number]
        if to_node(tree, rule, probe.box, number) > high * SLACK:
            continue
        if node.stop - node.start <= 2 * SCANNED:
            for position in range(node.start, node.stop, WIDTH):
                reduced = to_points(tree.columns, rule, site, position)
                units, own = load(weights.by_site, position), first_lanes(node.stop - position)
                inside = where((reduced < low) & own, inside + units, inside)
                mask = (reduced >= low) & (reduced <= high) & own
                shell = where(mask, shell + units, shell)
                length = add_to_pool(pool, length, reduced, units, mask)
        elif across_node(tree, rule, probe.box, number) * SLACK < low:
            whole += _weight_of(weights, node)
        else:
            probe.stack[top], probe.stack[top + 1] = node.child + 1, node.child
            top += 2
    return whole + sum_lanes(inside), sum_lanes(shell), length


@inline
def _weight_of(weights: Weights, node: Any) -> int:
    return weights.before[node.stop] - weights.before[node.start]
