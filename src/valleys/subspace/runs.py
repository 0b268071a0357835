"""The clusters of HiSC and HiCO, whose papers stop at the plot.

A *run* of level L is a stretch of the order between two levels above L. Flats that intersect or
are parallel share a run, so a run as a whole may have no narrow columns or equations. Its rows are
therefore seeds, from which one flat after another is fitted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.subspace.flat import Flat, Found, link
from valleys.subspace.walk import Walk

# So many seeds of a level may come to nothing before the thicker ones are given up.
FAILURES = 10
REFITS = 20
# The radius is the median distance plus this many median deviations: 3 sigma of a normal jitter.
DEVIATIONS = 6
# A cluster's median distance from its flat is at most this share of its least spread within it.
FLATNESS = 0.25
# Between one radius and two, there are at most this many rows for each member.
MOST_AROUND = 0.3


@dataclass(frozen=True)
class Seeds:
    """What the local models say about each row."""

    points: Floats
    variances: Floats  # (row, direction): those of the row's neighbourhood, falling.
    n_neighbors: int
    # From points less their mean: orthonormal directions, one in each row, by falling variance.
    directions: Callable[[Floats], Floats]

    @cached_property
    def step(self) -> float:
        """The step to which the values are rounded: the least difference within a column."""
        steps = np.diff(np.sort(self.points, axis=0), axis=0)
        return steps[steps > 0].min(initial=np.inf)


def find_flats(seeds: Seeds, walk: Walk, min_size: int) -> Found:
    """Fit flats by rising dimension. Each takes the rows in its radius that are still free."""
    labels = np.full(len(seeds.points), -1)
    flats: list[Flat] = []
    for level in np.intersect1d(walk.levels, np.arange(seeds.points.shape[1])):
        waiting = _in_long_runs(walk, level, min_size)
        thickness = seeds.variances[:, level:].sum(axis=1)
        failures = 0
        while failures < FAILURES:
            free = np.flatnonzero(labels < 0)
            candidates = free[waiting[free]]
            if not len(candidates) or len(free) < min_size:
                break
            seed = candidates[thickness[candidates].argmin()]
            points = seeds.points[free]
            start = _nearest(points, seeds.points[seed], seeds.n_neighbors + 1)
            waiting[free[start]] = waiting[seed] = False
            if flat := _grow(seeds, level, free, start, min_size):
                labels[free[flat.distances(points) <= flat.radius]] = len(flats)
                flats.append(flat)
            else:
                failures += 1

    lies_in = np.zeros((len(flats), len(flats)), np.bool_)
    for other, flat in enumerate(flats):
        within = flat.distances(seeds.points) <= flat.radius
        lies_in[:, other] = np.bincount(labels + 1, np.where(within, 1, -1))[1:] > 0
    return Found(labels, flats, link(flats, lies_in))


def _in_long_runs(walk: Walk, level: int, min_size: int) -> Flags:
    runs = np.empty_like(walk.order)
    runs[walk.order] = np.cumsum(walk.levels[walk.order] > level)
    return np.bincount(runs)[runs] >= min_size


def _nearest(points: Floats, centre: Floats, count: int) -> Integers:
    gaps = points - centre
    squares = np.einsum("ij,ij->i", gaps, gaps)
    last = min(count, len(points)) - 1
    return np.flatnonzero(squares <= np.partition(squares, last)[last])


def _grow(seeds: Seeds, level: int, free: Integers, inside: Integers, min_size: int) -> Flat | None:
    """Refit a flat to the free rows near it until they stay the same. Return it if it stands out.

    ``inside`` indexes ``free``, and gives the rows of the first fit.
    """
    points, thickness = seeds.points[free], seeds.variances[free, level:].sum(axis=1)
    members = points[inside]
    # Rows that lie exactly in a flat still miss it by their rounding errors.
    rounding = max(1e-12 * np.abs(members).max(), np.finfo(float).tiny)
    for _ in range(REFITS):
        centre = members.mean(axis=0)
        flat = Flat(centre, seeds.directions(members - centre)[:level])
        own = flat.distances(members)
        median = np.median(own)
        if median > FLATNESS * _least_spread(flat, members, seeds.points) + rounding:
            return None
        distances = flat.distances(points)
        radius = max(
            median + DEVIATIONS * np.median(np.abs(own - median)),
            np.partition(distances, min_size - 1)[min_size - 1],
            # In rounded data, this keeps one layer of a cluster from passing for the whole.
            min(2.5 * seeds.step, 3 * np.sqrt(np.quantile(thickness[inside], 0.25))),
            rounding,
        )
        before, inside = inside, np.flatnonzero(distances <= radius)
        members = points[inside]
        if np.array_equal(before, inside):
            break
    lacks_gap = np.count_nonzero(distances <= 2 * radius) > (1 + MOST_AROUND) * len(members)
    # Any L + 1 rows lie in a flat of dimension L, and a few more nearly do.
    return None if lacks_gap or len(members) <= 2 * level else flat._replace(radius=radius)


def _least_spread(flat: Flat, members: Floats, points: Floats) -> float:
    """Return the least deviation along a basis vector. A point is compared with the whole table."""
    if not len(flat.basis):
        return np.sqrt(points.var(axis=0).sum())
    return (members @ flat.basis.T).std(axis=0).min()
