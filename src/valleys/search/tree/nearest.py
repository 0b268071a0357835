"""The tree's neighbour lists.

While a packet descends, every point that some lane may need goes into a log, with its distances
to all lanes. The bounds, the radii and the lists are then read off that log, without branches.
"""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    ALL,
    WIDTH,
    Lanes,
    count_bits,
    first_lanes,
    lane,
    larger,
    load,
    lowest_bit,
    prefetch,
    rows_of_lanes,
    smaller,
    spread,
    store,
    store_packed,
    where,
)
from valleys.search.neighbours import Neighbours
from valleys.search.tree.build import Tree
from valleys.search.tree.packet import (
    Packet,
    descend,
    from_lane,
    look_ahead,
    start_at_leaf,
    to_box,
    to_site,
)
from valleys.space.rules import SLACK, Rule, finish, fold, reduce
from valleys.space.space import UNIT_BITS

# Up to this count, keeping each lane's nearest distances sorted is cheaper than bisecting.
MAX_RANKS = 40
# Steps of bisection that give a bound that is good enough for pruning.
_ROUGH_STEPS = 5
# Positions ahead of a packet at which points are prefetched.
_AHEAD = 1024


class Wanted(NamedTuple):
    units: Integers  # The weight of each position.
    need: int  # The weight that a list must hold.
    radius: float


class Log(NamedTuple):
    distances: Floats  # By entry and lane, reduced.
    positions: Integers
    masks: Integers  # The lanes whose lists hold the entry.
    ranks: Floats  # Each lane's least distances in order. With no rows, bisection is used.


# The log's length, or -1 if it is full; the length at which to bisect next; and each lane's reduced
# radius so far, and its bound for pruning. A spare lane has a negative bound.
State = tuple[int, int, Lanes, Lanes]


class Nearest(NamedTuple):
    """The visitor."""

    wanted: Wanted
    log: Log

    def enter(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, state: State
    ) -> tuple[int, State]:
        return to_box(tree, rule, packet, number) <= state[3], state

    def scan(
        self, tree: Tree, rule: Rule, packet: Packet, number: int, mask: int, state: State
    ) -> State:
        (known, due, reach, bound), node, log = state, tree.nodes[number], self.log
        if known + WIDTH > len(log.distances):
            return -1, due, reach, spread(-1.0)
        # Few lanes come to most leaves, so it is cheaper to ask each which sites it needs.
        entries, sites = known, 0
        while mask:
            query, mask = lowest_bit(mask), mask & (mask - 1)
            sites |= from_lane(tree, rule, packet, query, node.start) <= lane(bound, query)
        sites &= first_lanes(node.stop - node.start)
        if not sites:
            return state
        while sites:
            position, sites = node.start + lowest_bit(sites), sites & (sites - 1)
            store(log.distances, (entries, 0), to_site(tree, rule, packet, position))
            log.positions[entries], entries = position, entries + 1
        if len(log.ranks):
            reach = _rank(self.wanted, log, known, entries)
        elif entries > due:
            reach, due = _bisect(self.wanted, log, entries, bound, True), entries * 3 // 2
        return entries, due, reach, smaller(bound, reach * SLACK)


def make_log(room: int, ranks: int) -> Log:
    positions, masks = np.empty((2, room + WIDTH), INDEX)
    return Log(rows_of_lanes(room), positions, masks, rows_of_lanes(ranks))


@kernel
def list_nearest(
    tree: Tree,
    rule: Rule,
    nearest: Nearest,
    queries: Floats,
    bounds: Integers,
    packet: Packet,
    out: Neighbours,
) -> bool:
    """Fill ``out`` for the packets of queries between bounds, or say that room ran out."""
    wanted, log = nearest
    for leaf in range(len(bounds) - 1):
        first, size = bounds[leaf], bounds[leaf + 1] - bounds[leaf]
        for ahead in range(first + _AHEAD, first + _AHEAD + size, 8):
            look_ahead(tree.columns, ahead)
            prefetch(wanted.units, ahead)
        for rank in range(len(log.ranks)):
            store(log.ranks, (rank, 0), math.inf)
        limit = where(first_lanes(size), spread(reduce(rule, wanted.radius)), -1.0)
        top = start_at_leaf(tree, packet, queries, first, first_lanes(size))
        state = 0, 0, spread(math.inf), limit * SLACK
        entries, _, reach, bound = descend(nearest, tree, rule, packet, top, state)
        if entries < 0:
            return False
        if not len(log.ranks):
            reach = _bisect(wanted, log, entries, bound, False)
        owner = first - bounds[0]
        for number in range(size):
            found = finish(rule, lane(reach, number))
            out.radii[owner + number] = found if found <= wanted.radius else math.inf
        entries = _mark(rule, wanted.radius, reach, limit, log, entries)
        if out.starts[owner] + size * entries + WIDTH > len(out.sites):
            return False
        for number in range(size):
            out.starts[owner + number + 1] = _copy_list(log, entries, number, out, owner + number)
    return True


@inline
def _rank(wanted: Wanted, log: Log, start: int, stop: int) -> Lanes:
    """Sort new entries into the ranks, once for each whole unit of weight. Returns the last."""
    for entry in range(start, stop):
        for _ in range(smaller(wanted.units[log.positions[entry]] >> UNIT_BITS, len(log.ranks))):
            new, previous = load(log.distances, (entry, 0)), spread(0.0)
            for rank in range(len(log.ranks)):
                current = load(log.ranks, (rank, 0))
                store(log.ranks, (rank, 0), smaller(current, larger(previous, new)))
                previous = current
    return load(log.ranks, (len(log.ranks) - 1, 0))


@inline
def _bisect(wanted: Wanted, log: Log, entries: int, bound: Lanes, rough: bool) -> Lanes:
    """Each lane's least distance that holds the weight needed, or roughly an upper bound on it.

    Both ends snap to logged distances, so they meet after a few steps. It is inf where the weight
    does not lie within the bound.
    """
    low, high, trial, steps = spread(0.0), spread(math.inf), bound, 0
    while True:
        weight, below, above = spread(0), spread(0.0), spread(math.inf)
        for entry in range(entries):
            distances = load(log.distances, (entry, 0))
            inside = distances <= trial
            weight = where(inside, weight + wanted.units[log.positions[entry]], weight)
            below = where(inside, larger(below, distances), below)
            above = where(inside, above, smaller(above, distances))
        enough = weight >= wanted.need
        low, high = where(enough, low, above), where(enough, below, high)
        steps += 1
        if not (low < high) & (high < math.inf) or (rough and steps == _ROUGH_STEPS):
            return high
        middle = low * 0.5 + high * 0.5
        trial = where(high < math.inf, where(middle < high, middle, low), bound)


@inline
def _mark(rule: Rule, radius: float, reach: Lanes, limit: Lanes, log: Log, entries: int) -> int:
    """Keep the entries that are in some lane's list, with their masks. Returns their count."""
    sure, possible = smaller(reach, limit * (1 / SLACK)), smaller(reach, limit) * SLACK
    kept = 0
    for entry in range(entries):
        distances = load(log.distances, (entry, 0))
        mask = distances <= sure
        doubts = (distances <= possible) & (ALL ^ mask)
        while doubts:
            number = lowest_bit(doubts)
            doubts &= doubts - 1
            edge = smaller(finish(rule, lane(reach, number)), radius)
            mask |= (finish(rule, log.distances[entry, number]) <= edge) << number
        log.positions[kept], log.masks[kept] = log.positions[entry], mask
        kept += mask != 0
    store(log.masks, kept, 0)
    return kept


@inline
def _copy_list(log: Log, entries: int, number: int, out: Neighbours, owner: int) -> int:
    """Write one lane's list, and return where it ends."""
    end = out.starts[owner]
    for entry in range(0, entries, WIDTH):
        mask = (load(log.masks, entry) & (1 << number)) != 0
        store_packed(out.sites, end, load(log.positions, entry), mask)
        end += count_bits(mask)
    return end


@kernel
def measure_lists(
    columns: Floats,
    rule: Rule,
    queries: Floats,
    lists: Neighbours,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    """Compute the distances in some lists, whose owners are positions in ``queries``."""
    offset = lists.starts[start]
    for number in range(start, stop):
        owner = lists.owners[number]
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            site, total = lists.sites[entry], 0.0
            for axis in range(len(columns)):
                total = fold(rule, total, queries[axis, owner] - columns[axis, site], axis)
            out[entry - offset] = total
    # In a loop of their own, the roots are taken several at a time.
    for entry in range(len(out)):
        out[entry] = finish(rule, out[entry])
