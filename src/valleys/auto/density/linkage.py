"""The single-linkage tree of the points, from their lists of neighbours."""

from typing import NamedTuple

import numpy as np

from valleys.auto.density.nearest import Nearest, Reals, has_coordinates, part_of
from valleys.ordering.optics import order_space
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.disjoint import find_root
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

_LINKED = (
    2000,
    30,
)  # Parts are linked by a sample of so many points, or else by one point in so many.


class Edges(NamedTuple):
    points: Integers
    others: Integers
    lengths: Reals  # As in ``Nearest``.

    def join(self, *more: "Edges") -> "Edges":
        return Edges._make(map(np.concatenate, zip(self, *more, strict=True)))


def rising_order(heights: Reals) -> Integers:
    """A stable argsort of 32-bit floats."""
    # Sorting plain integers is vectorised, and several times as fast.
    bits = (heights + np.float32(0)).view(np.int32)
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(bits))
    keys.sort()
    return keys.astype(INDEX)


def spanning_forest(nearest: Nearest) -> tuple[Edges, Integers]:
    """Return the shortest edges that join what the lists join, and each point's part."""
    count = len(nearest)
    parts, slots, waiting, roots = np.tile(np.arange(count, dtype=INDEX), (4, 1))
    best, found = (
        Edges(np.empty(count, INDEX), np.empty(count, INDEX), np.full(count, np.inf, np.float32))
        for _ in range(2)
    )
    slots.fill(0)
    made = _boruvka(nearest.neighbours, nearest.lengths, parts, slots, waiting, roots, best, found)
    return Edges._make(each[:made] for each in found), parts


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


@kernel
def _boruvka(
    neighbours: Integers,
    lengths: Reals,
    parts: Integers,
    slots: Integers,
    waiting: Integers,
    roots: Integers,
    best: Edges,
    found: Edges,
) -> int:
    """Each round joins each part along its shortest edge out, whichever end has listed that."""
    made, n_waiting, n_roots = 0, len(parts), len(parts)
    while n_waiting:
        left = 0
        for point in waiting[:n_waiting]:
            own, slot = parts[point], slots[point]
            while slot < neighbours.shape[1] and parts[neighbours[point, slot]] == own:
                slot += 1
            if slot < neighbours.shape[1]:
                slots[point], waiting[left], left = slot, point, left + 1
                other, length = neighbours[point, slot], lengths[point, slot]
                for root in own, parts[other]:
                    if length < best.lengths[root]:
                        best.points[root], best.others[root] = point, other
                        best.lengths[root] = length
        n_waiting, left = left, 0
        for root in roots[:n_roots]:
            if best.lengths[root] < np.inf:
                one, other = best.points[root], best.others[root]
                low, high = find_root(parts, one), find_root(parts, other)
                if low != high:
                    parts[max(low, high)] = min(low, high)
                    found.points[made], found.others[made] = one, other
                    found.lengths[made], made = best.lengths[root], made + 1
                best.lengths[root] = np.inf
            roots[left], left = root, left + (parts[root] == root)
        n_roots = left
        for point in range(len(parts)):
            parts[point] = parts[parts[point]]  # A parent is lower, and so points at its root.
    return made
