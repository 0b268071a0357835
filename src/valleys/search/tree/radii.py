"""The tree's core distances without lists, for large counts.

The radius changes smoothly from site to site, so it can be guessed. Each site selects only from a
thin *shell* around the guess, and merely weighs what lies inside.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    larger,
    load,
    magnitude,
    smaller,
    spread,
    sum_lanes,
    where,
)
from valleys.search.settle import Pool, add_to_pool, make_pool, select
from valleys.search.tree.build import Tree
from valleys.search.tree.single import (
    SCANNED,
    Key,
    Query,
    across_node,
    aim_at_site,
    descend,
    make_query,
    to_node,
    to_points,
)
from valleys.space.rules import SLACK, Rule, finish, reduce
from valleys.space.space import UNIT


class Weights(NamedTuple):
    by_site: Integers  # Padded.
    before: Integers  # The weight of all earlier sites.
    need: int


# By lane, the weight inside the shell and that in it; the weight of whole nodes inside; and the
# length of the pool.
State = tuple[Lanes, Lanes, int, int]


class Shell(NamedTuple):
    """The visitor. It pools the sites whose reduced distances are from ``low`` to ``high``."""

    weights: Weights
    site: int
    low: float
    high: float
    pool: Pool
    scanned: int

    def priority(self, tree: Tree, rule: Rule, query: Query, number: int) -> Key:
        return 0.0, 0

    def opens(
        self, tree: Tree, rule: Rule, query: Query, number: int, floor: float, state: State
    ) -> tuple[bool, State]:
        node, (inside, shell, whole, length) = tree.nodes[number], state
        weight = _weight_of(self.weights, node)
        if not weight or to_node(tree, rule, query.box, number) > self.high * SLACK:
            return False, state
        is_large = node.stop - node.start > self.scanned
        if is_large and across_node(tree, rule, query.box, number) * SLACK < self.low:
            return False, (inside, shell, whole + weight, length)
        return True, state

    def take(
        self, tree: Tree, rule: Rule, position: int, mask: int, query: Query, state: State
    ) -> State:
        (inside, shell, whole, length), units = state, load(self.weights.by_site, position)
        reduced = to_points(tree.columns, rule, self.site, position)
        reduced = where(mask, reduced, math.nan)
        is_inside = reduced < self.low
        inside, mask = where(is_inside, inside + units, inside), ~is_inside & (reduced <= self.high)
        if mask:
            length = add_to_pool(self.pool, length, reduced, units, mask & (units > 0))
            shell = where(mask, shell + units, shell)
        return inside, shell, whole, length


def find_radii(
    tree: Tree, rule: Rule, units: Integers, count: int, radius: float, job: Job, block: int
) -> Floats:
    """The least distance from each site that holds a weight of ``count``, or inf past a radius."""
    weights = Weights(np.pad(units, (0, WIDTH)), np.pad(units.cumsum(), (1, 0)), count * UNIT)
    radii = np.empty(len(units))

    def work(start: int, stop: int) -> None:
        query, pool = make_query(tree), make_pool(len(units))
        slopes = np.zeros(len(tree.columns))
        _fill_radii(tree, rule, weights, radius, start, stop, query, pool, slopes, radii)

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
    query: Query,
    pool: Pool,
    slopes: Floats,
    radii: Floats,
) -> None:
    """``drift`` follows the relative error of the guesses, which are of reduced radii."""
    limit, last, drift = reduce(rule, radius) * SLACK, 0.0, 0.1
    for site in range(start, stop):
        aim_at_site(tree, site, query)
        upper_bound = smaller(_upper_bound(tree, rule, weights, site, query), limit)
        guess = last + _rise(tree, slopes, site) if site > start else 0.0
        guess, ratio = guess if 0 < guess < upper_bound else upper_bound, 1 + 3 * drift
        low, high = guess / ratio, smaller(guess * ratio, upper_bound)
        # A shell that misses gives way to a thicker one beside it.
        while True:
            visitor = Shell(weights, site, low, high, pool, SCANNED)
            inside, shell, length = _gather(visitor, tree, rule, query)
            ratio *= ratio
            if inside >= weights.need:
                low, high = low / ratio, low
            elif inside + shell < weights.need and high < upper_bound:
                low, high = high, smaller(high * ratio, upper_bound) if high else upper_bound
            else:
                break
        found = select(pool, length, weights.need - inside)
        radii[site] = where(finish(rule, found) <= radius, finish(rule, found), math.inf)
        if site > start:
            _learn(tree, slopes, site, found - last)
        # One wild guess must not thicken the next shells much.
        error = smaller(larger(found / guess, guess / found) - 1, smaller(4 * drift, 0.5))
        last, drift = found, larger(0.8 * drift + 0.2 * error, 1e-4)


@inline
def _rise(tree: Tree, slopes: Floats, site: int) -> float:
    """The change that the slopes predict on the step to a site from the one before."""
    rise = 0.0
    for axis in range(len(slopes)):
        rise += slopes[axis] * (tree.columns[axis, site] - tree.columns[axis, site - 1])
    return rise


@inline
def _learn(tree: Tree, slopes: Floats, site: int, rise: float) -> None:
    """Correct the slopes along the last step, by normalised least mean squares."""
    square = 0.0
    for axis in range(len(slopes)):
        square += (tree.columns[axis, site] - tree.columns[axis, site - 1]) ** 2
    share = 0.5 * (rise - _rise(tree, slopes, site)) / square
    for axis in range(len(slopes) if magnitude(share) < math.inf else 0):
        slopes[axis] += share * (tree.columns[axis, site] - tree.columns[axis, site - 1])


@inline
def _upper_bound(tree: Tree, rule: Rule, weights: Weights, site: int, query: Query) -> float:
    """A reduced distance that holds enough: the reach of the site's least node that does."""
    number = 0
    while tree.nodes[number].child:
        child = tree.nodes[number].child
        child += site >= tree.nodes[child].stop
        if _weight_of(weights, tree.nodes[child]) < weights.need:
            break
        number = child
    return across_node(tree, rule, query.box, number) * SLACK


@inline
def _gather(visitor: Shell, tree: Tree, rule: Rule, query: Query) -> tuple[int, int, int]:
    """Pool a shell. Returns the weight inside it, its own weight and its length."""
    inside, shell, whole, length = descend(visitor, tree, rule, query, (spread(0), spread(0), 0, 0))
    return whole + sum_lanes(inside), sum_lanes(shell), length


@inline
def _weight_of(weights: Weights, node: Any) -> int:
    return weights.before[node.stop] - weights.before[node.start]
