"""Building the k-d tree: the widest side is cut at its midpoint, and boxes are tight."""

import math
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, Records
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    ALL,
    WIDTH,
    count_bits,
    first_lanes,
    greatest,
    larger,
    least,
    load,
    ramp,
    smaller,
    spread,
    store_packed,
    where,
)

# A node holds the positions start to stop. Its children are child and child + 1; a leaf has 0.
NODE = np.dtype(
    [
        ("start", INDEX),
        ("stop", INDEX),
        ("child", INDEX),
        ("axis", INDEX),
        ("depth", INDEX),
        ("after", INDEX),  # While building: the node to split once this one is finished.
        ("cut", float),
    ]
)
LOW, HIGH = 0, 1

# Subtrees of this many points are finished in one go, since they fit in a core's own cache.
_SUBTREE = 1 << 15
# In nodes up to this size, cuts move a little so that the leaves are 90% full and not 65%.
_PACKED = 8 * WIDTH


class Tree(NamedTuple):
    """Points in tree order. A child comes after its parent, and unused nodes are empty leaves."""

    columns: Floats  # By axis and position, padded so that lanes can be loaded at any position.
    rows: Integers  # Where each position's point was in the input.
    nodes: Records
    boxes: Floats  # By node, axis and LOW or HIGH.

    def leaf_bounds(self, job: Job | None = None) -> Integers:
        """The positions at which leaves start, and the last one's end."""
        is_bound = np.zeros(len(self.rows) + 1, bool)
        is_bound[0] = True

        def mark(start: int, stop: int) -> None:
            is_bound[self.nodes["stop"][start:stop]] = True

        (job or Job(1)).map(mark, len(self.nodes), _SUBTREE)
        return np.flatnonzero(is_bound)

    def stack_size(self) -> int:
        return int(self.nodes["depth"].max()) + 2


@inline
def side_of(tree: Tree, number: int, axis: int) -> tuple[float, float]:
    """A node's box along one axis."""
    return tree.boxes[number, axis, LOW], tree.boxes[number, axis, HIGH]


def as_columns(coordinates: Floats, job: Job) -> Floats:
    """Store points column by column, with padding, so that lanes hold successive points."""
    columns = np.zeros((coordinates.shape[1], len(coordinates) + WIDTH))

    def fill(start: int, stop: int) -> None:
        columns[:, start:stop] = coordinates[start:stop].T

    job.map(fill, len(coordinates), 1 + 4 * _SUBTREE // len(columns))
    return columns


def build_tree(coordinates: Floats, job: Job) -> Tree:
    """Build a tree whose leaves fit in one set of lanes."""
    count, dimension = coordinates.shape
    nodes = np.zeros(1, NODE)
    nodes["stop"] = count
    rows = np.arange(count, dtype=INDEX)
    tree = Tree(as_columns(coordinates, job), rows, nodes, np.zeros((1, dimension, 2)))
    # Threads need a few subtrees to share.
    subtree = min(_SUBTREE, max(count // 3, _SUBTREE // 2))
    roots = np.zeros(1, dtype=int)
    while len(roots):
        # Small leaves wait for the large ones, since each round copies all the nodes so far.
        sizes = tree.nodes["stop"][roots].astype(int) - tree.nodes["start"][roots]
        waits = (sizes <= subtree) & (sizes.max() > subtree)
        tree, unfinished = _deepen(tree, roots[~waits], sizes[~waits], subtree, job)
        roots = np.append(roots[waits], unfinished)
    return tree


def _deepen(
    tree: Tree, roots: Integers, sizes: Integers, subtree: int, job: Job
) -> tuple[Tree, Integers]:
    """Grow some leaves into subtrees, each in its own stretch of nodes. Lists the large leaves."""
    # A large leaf is only halved or so, and then more threads can go on.
    goals = np.where(sizes > subtree, np.maximum(2 * sizes // 3, subtree), WIDTH)
    # A subtree that runs out of nodes goes on in the next round.
    limits = len(tree.nodes) + np.append(0, 7 * sizes // (2 * goals) + 32).cumsum()
    nodes, boxes = np.zeros(limits[-1], NODE), np.zeros((limits[-1], *tree.boxes.shape[1:]))
    nodes[: limits[0]], boxes[: limits[0]] = tree.nodes, tree.boxes
    tree = tree._replace(nodes=nodes, boxes=boxes)

    def grow(start: int, stop: int) -> Integers:
        scratch = np.empty((2, sizes[start:stop].max() + WIDTH), INDEX)
        for task in range(start, stop):
            _split(tree, roots[task], limits[task], limits[task + 1], goals[task], scratch)
        fresh = nodes[limits[start] : limits[stop]]
        is_large = (fresh["child"] == 0) & (fresh["stop"] - fresh["start"] > WIDTH)
        return limits[start] + np.flatnonzero(is_large)

    block = max(1, len(roots) * subtree // (2 * int(sizes.sum())))
    return tree, np.concatenate(job.map(grow, len(roots), block))


@kernel
def _split(tree: Tree, root: int, free: int, limit: int, goal: int, scratch: Integers) -> None:
    """Split nodes, depth first, until none exceeds the goal or the free nodes are used up."""
    number, tree.nodes[root].after = root, -1
    while number >= 0:
        node = tree.nodes[number]
        _fit_box(tree, number)
        if node.stop - node.start > goal and free + 2 <= limit:
            middle = _partition(tree, number, scratch)
            left, right = tree.nodes[free], tree.nodes[free + 1]
            left.start, left.stop, right.start, right.stop = node.start, middle, middle, node.stop
            left.depth = right.depth = node.depth + 1
            left.after, right.after = free + 1, node.after
            node.child = number = free
            free += 2
        else:
            number = node.after


@inline
def _fit_box(tree: Tree, number: int) -> None:
    """Find a node's box, and where to cut it."""
    node, widest = tree.nodes[number], -1.0
    for axis in range(len(tree.columns)):
        inside, first = first_lanes(node.stop - node.start), load(tree.columns, (axis, node.start))
        lows, highs = where(inside, first, math.inf), where(inside, first, -math.inf)
        for position in range(node.stop - WIDTH, node.start, -WIDTH):
            values = load(tree.columns, (axis, position))
            lows, highs = smaller(values, lows), larger(values, highs)
        low, high = least(lows), greatest(highs)
        tree.boxes[number, axis, LOW], tree.boxes[number, axis, HIGH] = low, high
        # Between adjacent floats the midpoint may round up, and would then separate nothing.
        middle = low + (high - low) / 2
        node.cut = where(high - low > widest, where(middle < high, middle, low), node.cut)
        node.axis = where(high - low > widest, axis, node.axis)
        widest = larger(widest, high - low)


@inline
def _partition(tree: Tree, number: int, scratch: Integers) -> int:
    """Move the points above the cut to the end, and return where they start.

    Listing the misplaced points first leaves no branch for the processor to mispredict.
    """
    node = tree.nodes[number]
    lower = _list_side(tree, number, node.stop, False, scratch)
    if lower == node.stop - node.start:
        return node.start + lower // 2  # The points are identical, as only queries can be.
    if node.stop - node.start <= _PACKED and _fill_leaves(tree, number, lower):
        lower = _list_side(tree, number, node.stop, False, scratch)
    misplaced = _list_side(tree, number, node.start + lower, True, scratch)
    for pair in range(misplaced):
        here, there = scratch[1, pair], scratch[0, lower - 1 - pair]
        tree.rows[here], tree.rows[there] = tree.rows[there], tree.rows[here]
        for axis in range(len(tree.columns)):
            value = tree.columns[axis, here]
            tree.columns[axis, here] = tree.columns[axis, there]
            tree.columns[axis, there] = value
    return node.start + lower


@inline
def _fill_leaves(tree: Tree, number: int, lower: int) -> bool:
    """Move a cut past a few points, if the node then fits in one leaf less. Says whether it did."""
    node = tree.nodes[number]
    size = node.stop - node.start
    # The steps until the lower side is whole leaves, and until the upper side is.
    down, up = lower % WIDTH, (size - 1) % WIDTH + 1 - lower % WIDTH
    is_up = (down == lower) | ((up < down) & (lower + up < size))
    steps, sign = where(is_up, up, down), where(is_up, 1.0, -1.0)
    if up <= 0 or not down or steps > WIDTH // 2:
        return False
    # Going down, the first step is to the highest point that is not above the cut.
    cut = sign * node.cut
    for _ in range(steps + (not is_up)):
        nearest = spread(math.inf)
        for position in range(node.start, node.stop, WIDTH):
            values = sign * load(tree.columns, (node.axis, position))
            is_ahead = (values > cut) & first_lanes(node.stop - position)
            nearest = where(is_ahead, smaller(values, nearest), nearest)
        cut = least(nearest)
    low, high = side_of(tree, number, node.axis)
    node.cut = where((low <= sign * cut) & (sign * cut < high), sign * cut, node.cut)
    return True


@inline
def _list_side(tree: Tree, number: int, stop: int, upper: bool, scratch: Integers) -> int:
    """List a node's positions up to ``stop`` that lie on one side of its cut, and count them."""
    node, count = tree.nodes[number], 0
    for position in range(node.start, stop, WIDTH):
        is_lower = load(tree.columns, (node.axis, position)) <= node.cut
        mask = (is_lower ^ (ALL * upper)) & first_lanes(stop - position)
        store_packed(scratch, (upper, count), ramp() + position, mask)
        count += count_bits(mask)
    return count
