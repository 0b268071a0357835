"""The graph of neighbours with a height at each point: the landscape whose valleys are clusters.

A height is the log of a radius, so the unit drops out, and ``dimension * height`` is minus the log
of the density.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.auto.density.nearest import DENSITY_RANK, NEIGHBOURS, Nearest, Reals, find_nearest
from valleys.auto.density.rounding import unround
from valleys.extraction.threshold import cut
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.space.space import Space

BREAK = 1e4  # The length of a link across an infinite bar.
LEAST_FLATNESS = 0.02  # Beyond 50 dimensions, twelve neighbours cannot tell how many there are.
PILE = 20  # A pile of copies counts as this many points, however many it holds.
BLOCK = 1 << 15
_FETCHED_COLUMNS = 32  # Dask rows this narrow take less room than their ordering does.


class Links(NamedTuple):
    """The ordering's spanning tree, which joins what the neighbours leave apart."""

    points: Integers
    others: Integers
    lengths: Reals


@dataclass(frozen=True, eq=False, kw_only=True)
class Graph:
    """All arrays are by point, but for ``point_of_row``. Lengths, radii and heights are logs."""

    nearest: Nearest | None  # None if there was only the ordering to go by.
    point_of_row: Integers
    rows: Integers  # A number for each point that no search affects, to break ties.
    neighbours: Integers
    lengths: Reals
    rank: int  # So many of the neighbours lie within the radius.
    radii: Reals
    heights: Reals  # The radii, smoothed.
    flatness: Reals  # One over the local dimension.
    counts: Reals  # 1, or ``PILE``.
    emphasis: Reals  # The part of the weight that says something of the density.
    is_reached: Flags
    links: Links

    @property
    def second_lengths(self) -> Reals:
        """To each point's second neighbour, or to its first if it has only one."""
        return self.lengths[:, :2][:, -1]

    def paces(self, points: Integers | slice = slice(None)) -> Reals:
        """The second length less the first: ``flatness`` at random, and 0 at a steady pace."""
        return (self.second_lengths[points] - self.lengths[points, 0]).clip(max=3)

    @property
    def columns(self) -> int:
        """The data's number of columns up to 16, and 0 if there are no points."""
        return min(self.nearest.space.points.shape[1], 16) if self.nearest else 0


def make_graph(ordering: Ordering, space: Space | None, job: Job, known: Nearest | None) -> Graph:
    """Build the graph of the ordering's points, or without them of its spanning tree."""
    if space is None:
        return _from_tree(ordering)
    if space.is_chunked and space.points.shape[1] <= _FETCHED_COLUMNS:
        space = space.part(space.points.compute())
        known = known and replace(known, space=space)
    nearest = find_nearest(space, job, ordering.recall is not None, known, ordering.weights is None)
    nearest, heads, is_pile, trend = _sample(nearest, ordering, job)
    neighbours, lengths, rank = nearest.neighbours, nearest.lengths, nearest.rank
    links, is_reached = _links(ordering, nearest.point_of_row, nearest.unit, neighbours, heads)
    if heads is not None:
        extra = np.arange(len(heads)), heads, lengths[:, -1]
        links = Links._make(map(np.concatenate, zip(links, extra, strict=True)))

    radii, flatness = np.empty((2, len(nearest)), np.float32)
    job.map(partial(_measure, lengths, rank, radii, flatness), len(radii), BLOCK)
    if rank < 3:
        flatness.fill(1)
    emphasis = np.ones(len(radii), np.float32)
    if trend is not None:
        shift, emphasis = trend * flatness.mean(), np.exp(trend)
        radii, lengths = radii - shift, lengths - shift[:, None]
        links = links._replace(lengths=links.lengths - shift[links.points])
    # A point's own radius counts a little more, or all members of a clique would tie.
    heights = radii + (_average(radii, neighbours, rank, job) - radii) * (rank / (rank + 1.1))
    # A stray point is no denser for having dense neighbours.
    np.maximum(heights, lengths[:, min(1, rank - 1)], out=heights)
    if is_pile.any():
        # A pile is as dense as the usual point: a valley where it lies apart, but not in a cluster.
        is_most = 2 * is_pile.sum() >= len(radii) or is_pile[nearest.point_of_row].mean() > 2 / 3
        level = lengths[:, 0].min() - np.log(100) if is_most else np.median(heights)
        radii[is_pile] = heights[is_pile] = np.minimum(heights[is_pile], level)
    return Graph(
        nearest=nearest,
        point_of_row=nearest.point_of_row,
        rows=nearest.rows,
        neighbours=neighbours,
        lengths=lengths,
        rank=rank,
        radii=radii,
        heights=heights,
        flatness=flatness,
        counts=np.where(is_pile, np.float32(PILE), np.float32(1)),
        emphasis=emphasis,
        is_reached=is_reached,
        links=links,
    )


def _sample(
    cells: Nearest, ordering: Ordering, job: Job
) -> tuple[Nearest, Integers | None, Flags, Reals | None]:
    """Return the points, the one that has each one's rows, the piles, and the weights' trend."""
    weights = np.bincount(cells.point_of_row, ordering.weights).astype(float)
    scattered = unround(cells, weights, job, ordering.recall is not None)
    if scattered is None:
        is_pile = _find_piles(cells, weights)
        return cells, None, is_pile, _trend(weights, is_pile, cells.neighbours, job)
    nearest, cell, stand_ins, shares = scattered
    is_pile = _outweigh(shares[cell])
    # A cell's points have one weight, so only other cells can vouch for it.
    trend = _trend(shares, is_pile[stand_ins], cells.neighbours, job)
    return nearest, stand_ins[cell], is_pile, None if trend is None else trend[cell]


def _links(
    ordering: Ordering,
    point_of_row: Integers,
    unit: float,
    neighbours: Integers,
    heads: Integers | None = None,
) -> tuple[Links, Flags]:
    """Return the links, and which points ``max_eps`` reaches. Cuts the edges that it forbids."""
    others, lengths = ordering.predecessor, ordering.reachability
    is_reached = np.ones(len(neighbours), bool)
    if np.count_nonzero(others < 0) > 1 or np.isinf(ordering.core_distances).any():
        of_row = cut(lengths, ordering.core_distances, ordering.order, np.inf)[0]
        part = np.full(len(neighbours), -1)
        part[point_of_row] = of_row
        part[point_of_row[part[point_of_row] != of_row]] = -1  # Copies must share their label.
        part = part if heads is None else part[heads]
        is_reached = part >= 0
        own = np.arange(len(part), dtype=INDEX)[:, None]
        np.copyto(neighbours, own, where=(part[neighbours] != part[:, None]) | (part[:, None] < 0))
        lengths = np.where(part[point_of_row] == part[point_of_row[others]], lengths, np.inf)
        lengths[~is_reached[point_of_row]] = np.inf
    with np.errstate(divide="ignore"):
        logs = (np.log(lengths) - unit).clip(-BREAK, BREAK).astype(np.float32)
    targets = point_of_row[others]
    targets[logs == BREAK] = 0
    return Links(point_of_row, targets, logs), is_reached


def _find_piles(nearest: Nearest, weights: Reals) -> Flags:
    """Mark the few points that outweigh the rest tenfold, or all if they have many copies each."""
    if len(weights) <= NEIGHBOURS or len(weights) ** 2 <= len(nearest.point_of_row):
        copies = np.bincount(nearest.point_of_row, minlength=len(weights))
        if len(weights) <= max(NEIGHBOURS, np.median(copies)):
            return copies > 2
    return _outweigh(weights)


def _outweigh(weights: Reals) -> Flags:
    if len(weights) <= NEIGHBOURS or weights.max() < 10 * weights.min():
        return np.zeros(len(weights), bool)
    count = 2 + len(weights) // 20
    heaviest = np.sort(np.partition(weights, -count)[-count:])
    jumps = np.flatnonzero((heaviest[1:] >= 10 * heaviest[:-1]) & (heaviest[:-1] > 0))
    return weights > (heaviest[jumps[0]] if len(jumps) else np.inf)


def _trend(weights: Reals, is_pile: Flags, neighbours: Integers, job: Job) -> Reals | None:
    """Return the log weight that a point's neighbours predict, or None if they predict nothing.

    Weights and repeats that vary from one row to the next would only add noise to the density.
    """
    if len(weights) <= 2 * NEIGHBOURS or not np.ptp(weights) or not weights[~is_pile].any():
        return None
    usual = weights[~is_pile].mean()
    logs = np.log(np.where(is_pile, 1, weights / usual).clip(min=1e-6)).astype(np.float32)
    logs -= logs.mean()
    around = _average(logs, neighbours, neighbours.shape[1], job)
    both, own, theirs = (
        np.mean(one * other, dtype=float)
        for one, other in [(logs, around), (logs, logs), (around, around)]
    )
    # By chance the correlation has the variance 2 / n, since most pairs are counted both ways.
    if both <= 3 * np.sqrt(own * theirs * 2 / len(logs)):
        return None
    scatter = np.sqrt(max(own - both**2 / theirs, 1e-9))
    # What is left of the scatter in a mean of twelve must stay below the density's own noise.
    return around * np.float32(min(both / theirs, 1, 0.5 / scatter))


def _from_tree(ordering: Ordering) -> Graph:
    """Let each row's predecessor be its one neighbour, and its core distance give its height."""
    rows, cores = np.arange(len(ordering), dtype=INDEX), ordering.core_distances
    steps = ordering.reachability[(ordering.reachability > 0) & (ordering.predecessor >= 0)]
    steps = steps if len(steps) else np.ones(1)
    # Copies have no height. They are as dense as the usual row, unless they are the usual row.
    pile = np.median(steps) if np.count_nonzero(cores == 0) < len(steps) else steps.min() / 100
    unit = np.log(steps.max())

    def logs(distances: Reals) -> Reals:
        heights = np.log(np.where(distances > 0, distances, max(pile, 5e-324))) - unit
        return heights.clip(max=0).astype(np.float32)

    radii, heights = logs(cores), logs(np.minimum(cores, ordering.border_distances))
    neighbours = np.where(ordering.predecessor < 0, rows, ordering.predecessor)[:, None]
    neighbours = neighbours.astype(INDEX)
    links, is_reached = _links(ordering, rows, unit, neighbours)
    # How much rows gain as border points is the plot's noise, which falls as the dimension rises.
    # It also falls as ``min_samples`` rises, and a smoother plot's depths do mean more.
    gain = np.mean(radii - heights) * 1.5 * np.sqrt(DENSITY_RANK)
    flatness = np.float32(min(gain, 1) if gain > 0 else 1)
    ones = np.ones(len(rows), np.float32)
    return Graph(
        nearest=None,
        point_of_row=rows,
        rows=rows,
        neighbours=neighbours,
        lengths=logs(ordering.reachability)[:, None],
        rank=1,
        radii=radii,
        heights=radii,
        flatness=ones * flatness,
        counts=ones,
        emphasis=ones,
        is_reached=is_reached,
        links=links,
    )


def _average(values: Reals, neighbours: Integers, count: int, job: Job) -> Reals:
    """Return the mean value of each point's first neighbours."""
    means = np.empty_like(values)
    job.map(partial(_fill_means, values, neighbours, count, means), len(means), BLOCK)
    return means


@kernel
def _fill_means(
    values: Reals, neighbours: Integers, count: int, means: Reals, start: int, stop: int
) -> None:
    for point in range(start, stop):
        total = 0.0
        for slot in range(count):
            total += values[neighbours[point, slot]]
        means[point] = total / count


@kernel
def _measure(
    lengths: Reals, rank: int, radii: Reals, flatness: Reals, start: int, stop: int
) -> None:
    """The mean log of the radius over the nearer distances is 1 / dimension (Hill, 1975)."""
    for point in range(start, stop):
        radii[point], total = lengths[point, rank - 1], 0.0
        for slot in range(rank - 1):
            total += radii[point] - lengths[point, slot]
        # One near copy must not outvote all other pairs.
        flatness[point] = min(total / max(rank - 1, 1), 3.0)
