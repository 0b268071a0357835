"""The single-linkage tree of the points, from their lists of neighbours."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.auto.density.nearest import BLOCK, Nearest, Reals, has_coordinates, part_of
from valleys.ordering.optics import order_space
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.atomic import lower_to
from valleys.runtime.disjoint import find_root
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel

# Parts are linked by a sample of so many points, or else by one point in so many.
_LINKED = 2000, 30
_NO_OFFER = np.iinfo(np.int64).max


class Edges(NamedTuple):
    points: Integers
    others: Integers
    lengths: Reals  # As in ``Nearest``.

    def join(self, *more: "Edges") -> "Edges":
        return Edges._make(map(np.concatenate, zip(self, *more, strict=True)))


class _Forest(NamedTuple):
    """All arrays are by point. A part goes by its root."""

    parts: Integers
    parents: Integers  # These change while parts merge, and ``parts`` afterwards.
    slots: Integers  # The first neighbour that may lie in another part.
    offers: Integers  # Of a root: the key of the shortest edge out.
    edges: Edges  # Of a former root: the edge along which its part merged, with its length as bits.


def rising_order(heights: Reals, job: Job) -> Integers:
    """A stable argsort of 32-bit floats. Sorting plain integers is several times as fast."""
    keys = np.empty(len(heights), np.int64)
    job.map(partial(_fill_keys, heights.view(np.int32), keys), len(keys), 4 * BLOCK)
    keys.sort()
    return keys.astype(INDEX)


def spanning_forest(nearest: Nearest, job: Job) -> tuple[Edges, Integers]:
    """Return the shortest edges that join what the lists join, and each point's part.

    In each of Borůvka's rounds a part joins along its shortest edge out, listed by either end.
    """
    count, lists = len(nearest), (nearest.neighbours, nearest.lengths.view(np.int32))
    parts, parents = np.empty(count, INDEX), np.empty(count, INDEX)
    edges = Edges(*np.empty((3, count), INDEX))
    forest = _Forest(parts, parents, np.empty(count, np.uint8), np.empty(count, np.int64), edges)
    job.map(partial(_plant, forest), count, BLOCK)
    while any(job.map(partial(_offer, *lists, forest), count, BLOCK)):
        job.map(partial(_merge, *lists, forest), count, BLOCK)
        job.map(partial(_rename, forest), count, BLOCK)
    has_merged = edges.points != edges.others
    points, others, bits = (each[has_merged] for each in edges)
    return Edges(points, others, bits.view(np.float32)), parts


def link_parts(nearest: Nearest, parts: Integers, job: Job) -> Edges | None:
    """Join the parts by the spanning tree of some points of each. None if it has infinite edges."""
    is_chosen = parts == np.arange(len(parts))
    if np.count_nonzero(is_chosen) == 1:
        return Edges(parts[:0], parts[:0], nearest.lengths[:0, 0])
    is_chosen[:: min(1 + len(parts) // _LINKED[0], _LINKED[1])] = True
    chosen = np.flatnonzero(is_chosen).astype(INDEX)
    space = part_of(nearest.space, nearest.rows[chosen])
    tree = order_space(space, 2, np.inf, Job(job.threads))
    others, lengths = chosen[tree.predecessor], tree.reachability
    if np.count_nonzero(np.isinf(lengths)) > 1:
        return None
    is_link = (parts[chosen] != parts[others]) & (lengths < np.inf)
    ends = np.array([chosen[is_link], others[is_link]])
    logs = np.log(lengths[is_link].clip(min=5e-324)) - nearest.unit
    if len(chosen) < len(parts) and has_coordinates(nearest.space):
        logs += _draw_together(nearest, ends)
    return Edges(ends[0], ends[1], logs.astype(np.float32))


def _draw_together(nearest: Nearest, ends: Integers) -> Floats:
    """Move each end to its neighbour nearest the other end while that helps. Returns log ratios."""

    def lengths(points: Integers, others: Integers) -> Floats:
        moves = nearest.coordinates(points.ravel()).reshape(*points.shape, -1)
        return np.hypot.reduce(np.abs(moves - nearest.coordinates(others)[:, None]), axis=2)

    first = lengths(ends[0, :, None], ends[1])[:, 0].clip(min=5e-324)
    least, moving = first.copy(), np.arange(len(first))
    while len(moving):
        before = least[moving]
        for own, other in ends, ends[::-1]:
            options = np.c_[own[moving], nearest.neighbours[own[moving]]]
            found = lengths(options, other[moving]).clip(min=5e-324)
            own[moving] = options[np.arange(len(moving)), found.argmin(axis=1)]
            least[moving] = found.min(axis=1)
        moving = moving[least[moving] < before]
    return np.log(least / first)


@inline
def _key(bits: int, point: int) -> Any:
    """A number that sorts by the 32-bit float with these bits, and then by the point."""
    return np.int64(-(bits & 0x7FFFFFFF) if bits < 0 else bits) << 32 | point


@kernel
def _fill_keys(heights: Integers, keys: Integers, start: int, stop: int) -> None:
    for point in range(start, stop):
        keys[point] = _key(heights[point], point)


@kernel
def _plant(forest: _Forest, start: int, stop: int) -> None:
    for point in range(start, stop):
        forest.parts[point] = forest.parents[point] = point
        forest.edges.points[point] = forest.edges.others[point] = point
        forest.edges.lengths[point], forest.slots[point], forest.offers[point] = 0, 0, _NO_OFFER


@kernel
def _offer(neighbours: Integers, lengths: Integers, forest: _Forest, start: int, stop: int) -> bool:
    """Offer each point's first edge out to the parts at both ends. Says whether there was any."""
    parts, has_offered = forest.parts, False
    for point in range(start, stop):
        own, slot = parts[point], np.intp(forest.slots[point])
        while slot < neighbours.shape[1] and parts[neighbours[point, slot]] == own:
            slot += 1
        forest.slots[point] = slot
        if slot < neighbours.shape[1]:
            key, has_offered = _key(lengths[point, slot], point), True
            for root in own, parts[neighbours[point, slot]]:
                if key < forest.offers[root]:
                    lower_to(forest.offers, root, key)
    return has_offered


@kernel
def _merge(neighbours: Integers, lengths: Integers, forest: _Forest, start: int, stop: int) -> None:
    """No two edges share a key, so only two parts that chose each other could form a cycle."""
    parts, edges = forest.parts, forest.edges
    for root in range(start, stop):
        if forest.offers[root] == _NO_OFFER:
            continue
        point = forest.offers[root] & 0x7FFFFFFF
        other = neighbours[point, forest.slots[point]]
        partner = parts[point] + parts[other] - root
        if partner < root or forest.offers[partner] != forest.offers[root]:
            forest.parents[root], edges.points[root], edges.others[root] = partner, point, other
            edges.lengths[root] = lengths[point, forest.slots[point]]


@kernel
def _rename(forest: _Forest, start: int, stop: int) -> None:
    for point in range(start, stop):
        forest.parts[point] = find_root(forest.parents, forest.parts[point])
        forest.offers[point] = _NO_OFFER
