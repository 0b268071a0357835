"""DeLi-Clu's walk: a best-first search over pairs of tree nodes, and then of sites.

A pair of nodes stands for all edges from the visited sites of its source to the unvisited ones of
its target. It is in one of three places. While its source has no visited site, it is *parked* at
that node. Then it is *queued*, by the distance between the boxes, until no site could be reached
more cheaply. It is then split in two, or if both nodes are small, it stays *open* at its source:
each site that is visited there offers its edges to the target.
"""

import math
from typing import NamedTuple

import numpy as np

from valleys.ordering.walks.frontier import (
    DONE,
    Frontier,
    improve,
    least_reach,
    make_frontier,
    visit_next,
)
from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.heap import Heap, make_heap, pop, push
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.memory import require_memory
from valleys.runtime.simd import WIDTH, first_lanes, lane, larger, load, lowest_bit
from valleys.search.tree.build import HIGH, LOW, Tree, side_of
from valleys.search.tree.search import TreeSearch
from valleys.search.tree.single import to_points
from valleys.space.rules import SLACK, Rule, finish, fold_nearest, reduce

_NONE = -1
_SMALL = -1.0
_WORK = 1 << 21  # Steps between two looks at Ctrl-C, times the cube of the columns.

# By node: its box's widest side or _SMALL, its sites with rows left, and its chain of pairs.
_MARK = np.dtype([("width", float), ("left", INDEX), ("first", INDEX), ("has_visited", np.int64)])
_PAIR = np.dtype([("target", INDEX), ("source", INDEX), ("next", INDEX)])
_COUNTS = np.dtype([("pairs", np.int64), ("queued", np.int64)])


class Ranking(NamedTuple):
    tree: Tree
    rule: Rule
    frontier: Frontier  # The pairs of sites: only the best one for each target.
    core: Floats
    bounds: Floats  # By site: the largest reduced distance that could match its reachability.
    visits: Integers  # By site: the position of its first row, once that is visited.
    marks: Records
    pairs: Records
    queue: Heap
    counts: Records  # One record.


def rank_pairs(search: TreeSearch, core: Floats) -> Frontier:
    """Visit all rows, each by the cheapest edge from a visited one."""
    ranking, rows = _start(search, core), len(search.space)
    progress = ranking.frontier.counts[0]
    with search.job.stage("Ordering", rows) as advance:
        while (visited := progress["visited"]) < rows:
            if ranking.counts[0]["pairs"] == len(ranking.pairs):
                ranking = _with_room(ranking, 2 * len(ranking.pairs))
            _rank(ranking, 1 + _WORK // len(search.tree.columns) ** 3)
            advance(progress["visited"] - visited)
    return ranking.frontier


def _start(search: TreeSearch, core: Floats) -> Ranking:
    """Park the pair of the root with itself."""
    tree, count = search.tree, search.sites.size
    marks = np.zeros(len(tree.nodes), _MARK)
    marks["left"], marks["first"] = tree.nodes["stop"] - tree.nodes["start"], _NONE
    # Boxes prune less in more columns. Larger nodes then keep the pairs linear in the sites.
    small = min(WIDTH * 2 ** (min(len(tree.columns), 60) / 3), 2 * math.sqrt(count))
    is_small = (tree.nodes["child"] == 0) | (marks["left"] <= small)
    widths = (tree.boxes[:, :, HIGH] - tree.boxes[:, :, LOW]).max(axis=1)
    marks["width"], marks["first"][0] = np.where(is_small, _SMALL, widths), 0
    ranking = Ranking(
        tree,
        search.rule,
        make_frontier(search.sites, search.job),
        core,
        np.full(count + WIDTH, np.inf),
        np.full(count, _NONE),
        marks,
        np.array([(0, 0, _NONE)], _PAIR),
        make_heap(1),
        np.array([(1, 0)], _COUNTS),
    )
    return _with_room(ranking, 2 * count)


def _with_room(ranking: Ranking, room: int) -> Ranking:
    require_memory(room * (_PAIR.itemsize + 16), "DeLi-Clu's queue")
    queue, pairs, known = make_heap(room), np.empty(room, _PAIR), len(ranking.pairs)
    queue.keys[:known], queue.items[:known] = ranking.queue
    pairs[:known] = ranking.pairs
    return ranking._replace(pairs=pairs, queue=queue)


@kernel
def _rank(ranking: Ranking, steps: int) -> None:
    """Take some steps, or fewer if the walk ends or the room for pairs does."""
    frontier, counts = ranking.frontier, ranking.counts[0]
    for _ in range(steps):
        if frontier.counts[0].visited == len(frontier.order) or counts.pairs == len(ranking.pairs):
            return
        # Nodes go first on a tie, since they may hide a lower row or an earlier predecessor.
        if counts.queued and ranking.queue.keys[0] <= least_reach(frontier):
            number = ranking.queue.items[0]
            counts.queued -= 1
            pop(ranking.queue, counts.queued)
            _expand(ranking, number)
        else:
            _visit(ranking, visit_next(frontier))


@inline
def _expand(ranking: Ranking, number: int) -> None:
    """Split the wider node of a pair, or open the pair if both are small."""
    pair, nodes = ranking.pairs[number], ranking.tree.nodes
    target, source = ranking.marks[pair.target], ranking.marks[pair.source]
    if not target.left:
        return
    if larger(target.width, source.width) == _SMALL:
        pair.next, source.first = source.first, number
        for site in range(nodes[pair.source].start, nodes[pair.source].stop):
            if ranking.visits[site] != _NONE:
                _offer(ranking, site, number)
        return
    other = ranking.counts[0].pairs
    ranking.counts[0].pairs += 1
    sibling = ranking.pairs[other]
    if target.width > source.width:
        pair.target = nodes[pair.target].child
        sibling.target, sibling.source = pair.target + 1, pair.source
    else:
        pair.source = nodes[pair.source].child
        sibling.target, sibling.source = pair.target, pair.source + 1
    _file(ranking, number)
    _file(ranking, other)


@inline
def _file(ranking: Ranking, number: int) -> None:
    """Park or queue a pair, unless its target has no rows left."""
    pair, tree = ranking.pairs[number], ranking.tree
    source = ranking.marks[pair.source]
    if not source.has_visited:
        pair.next, source.first = source.first, number
    elif ranking.marks[pair.target].left:
        total = 0.0
        for axis in range(len(tree.columns)):
            one, other = side_of(tree, pair.source, axis), side_of(tree, pair.target, axis)
            total = fold_nearest(ranking.rule, total, one, other, axis)
        push(ranking.queue, ranking.counts[0].queued, finish(ranking.rule, total / SLACK), number)
        ranking.counts[0].queued += 1


@inline
def _visit(ranking: Ranking, site: int) -> None:
    """Mark the nodes above a visited site, and let the pairs there catch up with it."""
    nodes, is_done, node = ranking.tree.nodes, ranking.frontier.reach[site] == DONE, 0
    if is_done:
        ranking.bounds[site] = -1
    while True:
        mark = ranking.marks[node]
        mark.left -= is_done
        if not mark.has_visited:
            number, mark.first, mark.has_visited = mark.first, _NONE, True
            while number != _NONE:
                _file(ranking, number)
                number = ranking.pairs[number].next
        if mark.width == _SMALL:
            break
        node = nodes[node].child + (site >= nodes[nodes[node].child].stop)
    # Only a site's first row has anything new to offer.
    if ranking.visits[site] == _NONE:
        ranking.visits[site], number = ranking.frontier.counts[0].visited, mark.first
        while number != _NONE:
            if ranking.marks[ranking.pairs[number].target].left:
                _offer(ranking, site, number)
            number = ranking.pairs[number].next


@inline
def _offer(ranking: Ranking, site: int, number: int) -> None:
    """Offer the edges from a visited site to the target of an open pair."""
    frontier, rule = ranking.frontier, ranking.rule
    node = ranking.tree.nodes[ranking.pairs[number].target]
    for first in range(node.start, node.stop, WIDTH):
        reduced = to_points(ranking.tree.columns, rule, site, first)
        mask = (reduced <= load(ranking.bounds, first)) & first_lanes(node.stop - first)
        while mask:
            offset = lowest_bit(mask)
            mask &= mask - 1
            target = first + offset
            cost = larger(finish(rule, lane(reduced, offset)), ranking.core[site])
            if cost < frontier.reach[target]:
                improve(frontier, target, cost, site)
                ranking.bounds[target] = reduce(rule, cost) * SLACK
            elif cost == frontier.reach[target]:
                # Offers come in no particular order, and the textbook keeps the earliest visit's.
                state = frontier.states[target]
                if ranking.visits[site] < ranking.visits[state.source]:
                    state.source = site
