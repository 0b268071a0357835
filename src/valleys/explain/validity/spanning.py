"""Each cluster's spanning tree under core distances that are given, by Borůvka's rounds.

DBCV's core distances reach over much of a cluster, so most edges of a row tie, and which of them
the tree takes decides which rows are inner ones. The searches of OPTICS take any. Here an edge is
ranked by its cost, then by its lower row and then by its higher row, which leaves one tree.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.disjoint import find_root, unite
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, first_lanes, lane, load, lowest_bit, spread
from valleys.search.tree.build import Tree, side_of
from valleys.space.rules import Rule, bound_of, finish, fold, fold_nearest

_BLOCK = 1 << 13
_MOST_TRIED = 1 << 12
_NO_RANK = 1 << 62


class Marks(NamedTuple):
    """By position in the tree, or by node. A node has the least core and row of its positions."""

    cores: Floats
    rows: Integers
    components: Integers  # For a node with several, -1.


class Queue(NamedTuple):
    """The positions by cluster and then by row, with their values. It is padded for lanes."""

    positions: Integers
    columns: Floats
    cores: Floats
    starts: Integers  # By label.


class EdgeSearch:
    """Finds edges among the positions that agree on the tree's last axis."""

    def __init__(self, tree: Tree, rule: Rule, cores: Floats, job: Job) -> None:
        self.tree, self.rule, self.cores, self.job = tree, rule, cores[tree.rows], job

    def first(self, labels: Integers) -> tuple[Floats, Integers]:
        """``cheapest`` while each position is a component by itself.

        No edge costs less than the row's own core distance, and one of the first rows of its
        cluster nearly always offers that. Trying those in turn is ten times as fast as a descent.
        """
        tree, count = self.tree, len(labels)
        turns = np.sort(labels.astype(np.int64) * count + tree.rows) % count
        positions = np.empty(count, INDEX)
        positions[tree.rows] = np.arange(count)
        positions = np.append(positions[turns], np.zeros(WIDTH, INDEX))
        starts = np.cumulative_sum(np.bincount(labels), include_initial=True)
        queue = Queue(
            positions, tree.columns.take(positions, axis=1), self.cores[positions], starts
        )
        found = np.empty(count, INDEX)
        self.job.map(
            partial(_try_in_turn, tree, self.rule, self.cores, labels, queue, found), count, _BLOCK
        )
        costs, partners = self.cheapest(np.arange(count), np.where(found < 0, np.inf, -1))
        return np.where(found < 0, costs, self.cores), np.maximum(found, partners)

    def cheapest(self, components: Integers, best: Floats) -> tuple[Floats, Integers]:
        """By position, a cost and a partner, or inf and -1. Each component's first edge is there.

        No edge is sought that costs more than its component's entry of ``best``, which is lowered.
        """
        tree, count, depth = self.tree, len(self.tree.nodes), self.tree.stack_size()
        own = Marks(self.cores, tree.rows, components.astype(INDEX, copy=False))
        nodes = Marks(np.empty(count), np.empty(count, INDEX), np.empty(count, INDEX))
        _mark_nodes(tree, own, nodes)
        costs, partners = np.empty(len(components)), np.empty(len(components), INDEX)

        def work(start: int, stop: int) -> None:
            stack = np.empty(depth, INDEX)
            _find_edges(tree, self.rule, own, nodes, best, start, stop, stack, costs, partners)

        self.job.map(work, len(components), _BLOCK)
        return costs, partners


def spanning_edges(
    tree: Tree, rule: Rule, cores: Floats, labels: Integers, job: Job
) -> tuple[Integers, Floats]:
    """Do the work of ``AllPairs.spanning_edges``."""
    search, count, labels = EdgeSearch(tree, rule, cores, job), len(cores), labels[tree.rows]
    components, best = np.arange(count, dtype=INDEX), np.full(count, np.inf)
    ends, lengths, found = np.empty((count, 2), INDEX), np.empty(count), 0
    wanted = count - np.count_nonzero(np.bincount(labels))
    with job.stage("Spanning trees", int(wanted).bit_length()) as advance:
        while found < wanted:
            costs, partners = search.cheapest(components, best) if found else search.first(labels)
            sources, before = np.full(count, -1, INDEX), int(wanted - found).bit_length()
            _choose(tree.rows, components, costs, partners, sources)
            found = _join(sources, costs, partners, components, ends, lengths, found)
            best.fill(np.inf)
            # A cluster's largest component would search longest, and the others find it anyway.
            best[_largest(components, labels)] = -1
            advance(before - int(wanted - found).bit_length())
    return tree.rows[ends[:found]], lengths[:found]


def _largest(components: Integers, labels: Integers) -> Integers:
    sizes = np.bincount(components)
    roots = np.flatnonzero(sizes)
    keys = np.full(labels.max() + 1, -1)
    np.maximum.at(keys, labels[roots], sizes[roots] * len(labels) + roots)
    return keys[keys >= 0] % len(labels)


@kernel
def _try_in_turn(
    tree: Tree,
    rule: Rule,
    cores: Floats,
    labels: Integers,
    queue: Queue,
    found: Integers,
    start: int,
    stop: int,
) -> None:
    """Find the lowest row that each position reaches at its own core distance, or else -1."""
    for source in range(start, stop):
        core = cores[source]
        first = queue.starts[labels[source]]
        end = queue.starts[labels[source] + 1]
        bound, found[source] = bound_of(rule, core), -1
        for turn in range(first, min(end, first + _MOST_TRIED), WIDTH):
            reduced = spread(0.0)
            for axis in range(len(tree.columns) - 1):
                gap = load(queue.columns, (axis, turn)) - tree.columns[axis, source]
                reduced = fold(rule, reduced, gap, axis)
            hits = (reduced <= bound) & (load(queue.cores, turn) <= core) & first_lanes(end - turn)
            while hits and found[source] < 0:
                at, hits = lowest_bit(hits), hits & hits - 1
                if queue.positions[turn + at] != source and finish(rule, lane(reduced, at)) <= core:
                    found[source] = queue.positions[turn + at]
            if found[source] >= 0:
                break


@kernel
def _mark_nodes(tree: Tree, own: Marks, nodes: Marks) -> None:
    for number in range(len(tree.nodes) - 1, -1, -1):
        node = tree.nodes[number]
        if node.child:
            _gather(nodes, node.child, node.child + 2, nodes, number)
        elif node.stop > node.start:
            _gather(own, node.start, node.stop, nodes, number)


@inline
def _gather(parts: Marks, start: int, stop: int, nodes: Marks, number: int) -> None:
    core, row, component = parts.cores[start], parts.rows[start], parts.components[start]
    for part in range(start + 1, stop):
        core, row = min(core, parts.cores[part]), min(row, parts.rows[part])
        component = component if parts.components[part] == component else -1
    nodes.cores[number], nodes.rows[number], nodes.components[number] = core, row, component


@inline
def _rank(row: int, other: int) -> int:
    return int(min(row, other)) * (1 << 31) + int(max(row, other))


@kernel
def _find_edges(
    tree: Tree,
    rule: Rule,
    own: Marks,
    nodes: Marks,
    best: Floats,
    start: int,
    stop: int,
    stack: Integers,
    costs: Floats,
    partners: Integers,
) -> None:
    """Threads may overwrite each other's ``best``. It is always a true edge's cost, so no harm."""
    previous = start
    for source in range(start, stop):
        component, core, row = own.components[source], own.cores[source], own.rows[source]
        costs[source], partners[source] = math.inf, -1
        if core > best[component]:
            continue
        # The neighbour's partner is most often the best one, and so lets little be searched.
        edge = _better(tree, rule, own, source, previous, (best[component], _NO_RANK, -1))
        stack[0], top = 0, 1
        while top:
            top -= 1
            number = stack[top]
            least = max(core, nodes.cores[number]), _rank(row, nodes.rows[number])
            if least >= edge[:2] or nodes.components[number] == component:
                continue
            if not _is_within(tree, rule, source, number, bound_of(rule, edge[0])):
                continue
            node = tree.nodes[number]
            if not node.child:
                for target in range(node.start, node.stop):
                    edge = _better(tree, rule, own, source, target, edge)
                continue
            # Go for the nearer child until no edge could be cheaper, and then for the lower row.
            is_right = tree.columns[node.axis, source] > node.cut
            if edge[0] == core:
                is_right = nodes.rows[node.child + 1] < nodes.rows[node.child]
            stack[top] = node.child + 1 - is_right
            stack[top + 1] = node.child + is_right
            top = top + 2
        if edge[2] >= 0:
            costs[source], partners[source], previous = edge[0], edge[2], edge[2]
            best[component] = min(best[component], edge[0])


@inline
def _better(
    tree: Tree, rule: Rule, own: Marks, source: int, target: int, edge: tuple[float, int, int]
) -> tuple[float, int, int]:
    """Return the cost, rank and target of the edge to ``target``, if that beats the given one."""
    cost = max(own.cores[source], own.cores[target])
    rank = _rank(own.rows[source], own.rows[target])
    last = len(tree.columns) - 1
    if (cost, rank) >= edge[:2] or own.components[source] == own.components[target]:
        return edge
    if tree.columns[last, source] != tree.columns[last, target]:
        return edge
    reduced = 0.0
    for axis in range(last):
        reduced = fold(rule, reduced, tree.columns[axis, source] - tree.columns[axis, target], axis)
    cost = max(cost, finish(rule, reduced))
    return (cost, rank, int(target)) if (cost, rank) < edge[:2] else edge


@inline
def _is_within(tree: Tree, rule: Rule, source: int, node: int, bound: float) -> bool:
    """Whether a node has rows of the source's cluster, and its box is within a reduced distance."""
    reduced, last = 0.0, len(tree.columns) - 1
    for axis in range(last):
        value, side = tree.columns[axis, source], side_of(tree, node, axis)
        reduced = fold_nearest(rule, reduced, (value, value), side, axis)
    low, high = side_of(tree, node, last)
    return reduced <= bound and low <= tree.columns[last, source] <= high


@kernel
def _choose(
    rows: Integers, components: Integers, costs: Floats, partners: Integers, sources: Integers
) -> None:
    """Note for each component the position whose edge ranks first."""
    for source in range(len(rows)):
        rival = sources[components[source]]
        if partners[source] >= 0 and (
            rival < 0
            or (costs[source], _rank(rows[source], rows[partners[source]]))
            < (costs[rival], _rank(rows[rival], rows[partners[rival]]))
        ):
            sources[components[source]] = source


@kernel
def _join(
    sources: Integers,
    costs: Floats,
    partners: Integers,
    components: Integers,
    ends: Integers,
    lengths: Floats,
    found: int,
) -> int:
    """Add the chosen edges to those found, and point each position at its component's root."""
    for source in sources:
        if source >= 0 and find_root(components, source) != find_root(components, partners[source]):
            unite(components, source, partners[source])
            ends[found, 0], ends[found, 1], lengths[found] = source, partners[source], costs[source]
            found += 1
    for position in range(len(components)):
        components[position] = find_root(components, position)
    return found
