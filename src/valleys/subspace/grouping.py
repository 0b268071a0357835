"""DiSH's clusters: rows with the same narrow columns and the same place in them.

The first step is the paper's. The others follow its authors' implementation, in a fixed order.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.subspace.flat import Flat, Found, axes_basis, link
from valleys.subspace.walk import Walk

BLOCK = 512


class Visits(NamedTuple):
    """The rows in the order of the walk."""

    points: Floats
    narrow: Flags  # The narrow columns that the row shares with its predecessor.
    kinds: Integers  # Equal where those are.
    may_join: Flags  # False where the row was reached from outside that subspace.


class Groups(NamedTuple):
    """The groups so far, each filed under the position of its first row."""

    sums: Floats
    sizes: Integers
    successor: Integers  # The next group of the same kind, or -1.
    first: Integers  # By kind: its earliest group, or -1.
    joined: Integers  # By position: its group.


@dataclass
class Group:
    narrow: Flags
    members: dict[int, None]  # An ordered set of rows.

    def centre(self, points: Floats) -> Floats:
        return points[list(self.members)].mean(axis=0)


def group_rows(
    points: Floats, preferences: Flags, walk: Walk, eps: float, min_samples: int, job: Job
) -> Found:
    """Extract the clusters and their hierarchy from DiSH's walk."""
    shared = preferences & preferences[walk.predecessor] & (walk.predecessor >= 0)[:, None]
    groups = _assign(points, shared, walk, 2 * eps, job)
    _recover_entries(groups, shared, walk)

    groups = [group for group in groups if group.members and group.narrow.any()]
    kept = [group for group in groups if len(group.members) >= min_samples]
    if kept:
        small = [group for group in groups if len(group.members) < min_samples]
        _dissolve(small, kept, points, 2 * eps)
    kept.sort(key=lambda group: -group.narrow.sum())

    labels = np.full(len(points), -1)
    for label, group in enumerate(kept):
        labels[list(group.members)] = label
    flats = [Flat(group.centre(points), axes_basis(group.narrow), 2 * eps) for group in kept]
    narrow = np.array([group.narrow for group in kept])
    centres = np.array([f.centre for f in flats])
    lies_in = [
        _lies_in(*own, narrow, centres, 2 * eps) for own in zip(narrow, centres, strict=True)
    ]
    return Found(labels, flats, link(flats, np.array(lies_in)))


def _assign(points: Floats, shared: Flags, walk: Walk, radius: float, job: Job) -> list[Group]:
    """Put each row in the earliest group of its kind whose centre is near, or in a new one."""
    count, narrow = len(points), shared[walk.order]
    packed = np.packbits(narrow, axis=1)
    kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    may_join = walk.levels[walk.order] == np.count_nonzero(~narrow, axis=1)
    visits = Visits(points[walk.order], narrow, kinds, may_join)
    found = Groups(np.zeros(points.shape), np.zeros(count, np.intp), *np.full((3, count), -1))
    with job.stage("clusters", count) as advance:
        for start in range(0, count, BLOCK):
            stop = min(start + BLOCK, count)
            _assign_block(visits, found, radius, start, stop)
            advance(stop - start)

    groups = {at: Group(narrow[at], {}) for at in np.flatnonzero(found.sizes).tolist()}
    for row, at in zip(walk.order.tolist(), found.joined.tolist(), strict=True):
        groups[at].members[row] = None
    return list(groups.values())


@kernel
def _assign_block(visits: Visits, found: Groups, radius: float, start: int, stop: int) -> None:
    for position in range(start, stop):
        last, group = -1, found.first[visits.kinds[position]]
        while group >= 0 and not _accepts(found, group, visits, position, radius):
            last, group = group, found.successor[group]
        if group < 0:
            group = position
            if last < 0:
                found.first[visits.kinds[position]] = group
            else:
                found.successor[last] = group
        found.joined[position] = group
        found.sizes[group] += 1
        for column in range(visits.points.shape[1]):
            found.sums[group, column] += visits.points[position, column]


@inline
def _accepts(found: Groups, group: int, visits: Visits, position: int, radius: float) -> bool:
    if not visits.may_join[position]:
        return False
    squares = 0.0
    for column in range(visits.points.shape[1]):
        if visits.narrow[position, column]:
            centre = found.sums[group, column] / found.sizes[group]
            squares += (visits.points[position, column] - centre) ** 2
    return math.sqrt(squares) <= radius


def _recover_entries(groups: list[Group], shared: Flags, walk: Walk) -> None:
    """A valley's first row was reached from outside, and so misfiled. Move it to its valley."""
    homes = {row: group for group in groups for row in group.members}
    for group in groups:
        first = next(iter(group.members), None)
        if first is None or (entry := int(walk.predecessor[first])) < 0:
            continue
        is_higher = walk.keys[entry].tolist() >= walk.keys[first].tolist()
        if is_higher and (shared[entry] != shared[first]).any():
            del homes[entry].members[entry]
            group.members[entry], homes[entry] = None, group


def _dissolve(small: list[Group], kept: list[Group], points: Floats, radius: float) -> None:
    """Add each small group to the lowest-dimensional kept one that it lies in, if there is one."""
    parents = sorted(kept, key=lambda group: (-group.narrow.sum(), group.narrow[::-1].tolist()))
    narrow = np.array([parent.narrow for parent in parents])
    centres = np.array([parent.centre(points) for parent in parents])
    counts = narrow.sum(axis=1)
    for group in small:
        centre = group.centre(points)
        fits = _lies_in(group.narrow, centre, narrow, centres, radius)
        for at in np.flatnonzero(fits & (counts < group.narrow.sum()))[:1]:
            parents[at].members |= group.members
            centres[at] += (centre - centres[at]) * len(group.members) / len(parents[at].members)


def _lies_in(
    narrow: Flags, centre: Floats, parents: Flags, centres: Floats, radius: float
) -> Flags:
    """Tell for each parent whether its narrow columns are among these, at about the same values."""
    gaps = (centres - centre) * parents
    return (parents <= narrow).all(axis=1) & (np.sqrt((gaps * gaps).sum(axis=1)) <= radius)
