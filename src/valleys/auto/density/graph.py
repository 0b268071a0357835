"""The graph of neighbours with a height at each point, whose valleys are clusters.

A height is the log of a radius, so the unit drops out, and ``dimension * height`` is minus the log
of the density.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from valleys.auto.density.gaps import MOST, find_groups
from valleys.auto.density.linkage import Edges, link_parts, spanning_forest
from valleys.auto.density.nearest import BLOCK, DENSITY_RANK, Nearest, Reals
from valleys.auto.density.sample import Sample, average, find_piles, weight_trend
from valleys.extraction.threshold import cut
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

BREAK = 1e4  # The length of a link across an infinite bar.
PILE = 20  # A pile of copies counts as at least this many points.
PILE_DEPTH = np.log(100)  # Copies have no radius. Where they are most rows, it is this far down.
SADDLE_POINTS = 3  # About so many points decide the height of a saddle.
LARGEST_JUMP = 3  # Between two lengths of a list. One near copy must not outvote all other pairs.


@dataclass(frozen=True, eq=False, kw_only=True)
class Graph:
    """All arrays are by point, but for ``point_of_row``. Lengths, radii and heights are logs."""

    nearest: Nearest | None  # None if there was only the ordering to go by.
    point_of_row: Integers
    neighbours: Integers
    lengths: Reals
    rank: int  # So many of the neighbours lie within the radius.
    radii: Reals
    heights: Reals  # The radii, smoothed.
    inverse_dimension: Reals
    counts: Reals  # 1, or more for a pile.
    masses: Reals  # The part of the weight that says something of the density.
    groups: Integers  # Those that plain gaps part, or -1.
    clumps: Integers  # As in ``Groups``.
    is_reached: Flags
    links: Edges  # They join what the neighbours leave apart.

    @property
    def second_lengths(self) -> Reals:
        """To each point's second neighbour, or to its first if it has only one."""
        return self.lengths[:, :2][:, -1]

    def two_nn_ratios(self, points: Integers | slice = slice(None)) -> Reals:
        """Logs, whose mean is the inverse dimension at random, and 0 for evenly spaced points."""
        return (self.second_lengths[points] - self.lengths[points, 0]).clip(max=LARGEST_JUMP)


def graph_of_sample(sample: Sample, ordering: Ordering, job: Job) -> Graph:
    """The ordering only tells which rows ``max_eps`` or infinite distances keep apart.

    The graph takes over the sample's lists, and changes them.
    """
    nearest = sample.nearest
    neighbours, lengths, rank = nearest.neighbours, nearest.lengths, nearest.rank
    reached = _cut(ordering, sample.point_of_row, neighbours, sample.heads)
    forest, parts = spanning_forest(nearest, job)
    if _has_breaks(ordering) or (links := link_parts(nearest, parts, job)) is None:
        links = _links(ordering, sample.point_of_row, nearest.unit, reached)
        if sample.heads is not None:
            points = np.arange(len(parts), dtype=INDEX)
            links = links.join(Edges(points, sample.heads, lengths[:, -1]))
    groups, ceilings, clumps = find_groups(nearest, forest.join(links), job)

    radii, inverse = np.ones((2, len(nearest)), np.float32)
    job.map(partial(_measure, lengths, rank, radii, inverse), len(radii), BLOCK)
    np.minimum(radii, ceilings, out=radii)
    piles, masses = find_piles(sample.weights, sample.copies, lengths), np.ones_like(radii)
    if (trend := weight_trend(sample, piles, job)) is not None:
        shift, masses = trend * inverse.mean(), np.exp(trend)
        job.map(partial(_shorten, lengths, shift), len(shift), BLOCK)
        radii, ceilings = radii - shift, ceilings - shift
        links = links._replace(lengths=links.lengths - shift[links.points])
    # A point's own radius counts a little more, or all members of a clique would tie.
    heights = radii + (average(radii, neighbours, rank, job) - radii) * (rank / (rank + 1.1))
    # A stray point is no denser for having dense neighbours.
    np.maximum(heights, lengths[:, min(1, rank - 1)], out=heights)
    graph = Graph(
        nearest=nearest,
        point_of_row=sample.point_of_row,
        neighbours=neighbours,
        lengths=lengths,
        rank=rank,
        radii=radii,
        heights=np.minimum(heights, ceilings, out=heights),
        inverse_dimension=inverse,
        counts=np.ones_like(radii),
        masses=masses,
        groups=groups,
        clumps=clumps,
        is_reached=reached >= 0,
        links=links,
    )
    return _lower_piles(graph, piles, sample.weights)


def graph_of_ordering(ordering: Ordering) -> Graph:
    """Let each row's predecessor be its one neighbour, and its core distance give its height."""
    order, bars, cores = ordering.order, ordering.reachability, ordering.core_distances
    # Copies follow each other, with one core distance.
    is_copy = (cores[order[1:]] == cores[order[:-1]]) & (bars <= cores)[order[1:]]
    is_first = np.r_[True, ~is_copy] | np.isinf(cores[order])
    rows, point_of_row = order[is_first], np.empty(len(order), INDEX)
    point_of_row[order] = is_first.cumsum() - 1
    longest, copies = bars.max(where=bars < np.inf, initial=0) or 1, np.bincount(point_of_row)
    lengths, radii, heights = (
        np.log(np.where(each > 0, each, bars)[rows].clip(max=longest) / longest).astype(np.float32)
        for each in (bars, cores, np.minimum(cores, ordering.border_distances))
    )
    if (is_filled := cores[rows] == 0).any():
        # Where copies fill a core only the bars tell of the density, and one of those is noisy.
        around = sliding_window_view(
            np.pad(lengths, SADDLE_POINTS, "reflect"), 2 * SADDLE_POINTS + 1
        )
        smooth = np.median(around[is_filled], axis=1) + np.log(SADDLE_POINTS)
        radii[is_filled] = heights[is_filled] = smooth
    before = np.where(ordering.predecessor[rows] < 0, rows, ordering.predecessor[rows])
    neighbours, ones = point_of_row[before][:, None], np.ones_like(radii)
    reached = _cut(ordering, point_of_row, neighbours)
    # How much rows gain as border points is the plot's noise, which falls as the dimension rises.
    # It also falls as ``min_samples`` rises, and a smoother plot's depths do mean more.
    gain = np.mean(radii - heights) * 1.5 * np.sqrt(DENSITY_RANK)
    graph = Graph(
        nearest=None,
        point_of_row=point_of_row,
        neighbours=neighbours,
        lengths=lengths[:, None],
        rank=1,
        radii=radii,
        heights=radii,
        inverse_dimension=ones * np.float32(gain if 0 < gain < 1 else 1),
        counts=ones.copy(),
        masses=ones,
        groups=np.full(len(rows), -1, INDEX),
        clumps=np.full(len(rows), -1, INDEX),
        is_reached=reached >= 0,
        links=_links(ordering, point_of_row, np.log(longest), reached),
    )
    weights = copies.astype(float)
    return _lower_piles(graph, find_piles(weights, copies, np.c_[lengths, ones]), weights)


def _shorten(lengths: Reals, shifts: Reals, start: int, stop: int) -> None:
    lengths[start:stop] -= shifts[start:stop, None]


def _lower_piles(graph: Graph, piles: Floats, weights: Floats) -> Graph:
    """Give each pile the radius of one row's share of the ball out to its nearest neighbour."""
    if not len(points := np.flatnonzero(piles)):
        return graph
    depths = graph.inverse_dimension.mean() * np.log(piles[points])
    # Piles are groups drawn tight. Like those, they are parted if they hold most of the rows.
    if len(points) > 1 and weights[points].sum() > MOST * weights.sum():
        graph.groups[points] = graph.groups.max() + 1 + np.arange(len(points))
        depths.fill(PILE_DEPTH)
    levels = graph.lengths[points, 0] - depths.clip(max=PILE_DEPTH)
    levels = np.minimum(levels, graph.heights[points]).clip(max=np.median(graph.heights))
    graph.radii[points] = graph.heights[points] = levels
    graph.counts[points] = np.nan_to_num(piles[points], posinf=0).clip(PILE, len(piles) + PILE)
    return graph


def _has_breaks(ordering: Ordering) -> bool:
    is_whole = np.count_nonzero(ordering.predecessor < 0) == 1
    return not is_whole or bool(np.isinf(ordering.core_distances).any())


def _cut(
    ordering: Ordering, point_of_row: Integers, neighbours: Integers, heads: Integers | None = None
) -> Integers:
    """Return the part of each point that ``max_eps`` leaves, or -1. Cuts the edges between them."""
    parts = np.zeros(len(neighbours) + 1, INDEX)  # The last is for rows that have no point.
    if not _has_breaks(ordering):
        return parts[:-1]
    of_row = cut(ordering.reachability, ordering.core_distances, ordering.order, np.inf)[0]
    parts[point_of_row] = of_row
    parts[point_of_row[parts[point_of_row] != of_row]] = -1  # Copies must share their label.
    parts = parts[:-1] if heads is None else parts[heads]
    own = np.arange(len(parts), dtype=INDEX)[:, None]
    np.copyto(neighbours, own, where=(parts[neighbours] != parts[:, None]) | (parts[:, None] < 0))
    return parts


def _links(ordering: Ordering, point_of_row: Integers, unit: float, parts: Integers) -> Edges:
    """Return the ordering's own spanning tree, with breaks between the parts."""
    points = point_of_row.clip(min=0).astype(INDEX)
    others = points[ordering.predecessor]
    is_break = (parts[points] != parts[others]) | (parts[points] < 0) | (ordering.predecessor < 0)
    with np.errstate(divide="ignore"):
        logs = (np.log(ordering.reachability) - unit).clip(-BREAK, BREAK).astype(np.float32)
    logs[is_break], others[is_break] = BREAK, 0
    return Edges(points, others, logs)


@kernel
def _measure(
    lengths: Reals, rank: int, radii: Reals, inverse_dimension: Reals, start: int, stop: int
) -> None:
    """The mean log of the radius over the nearer distances is 1 / dimension (Hill, 1975)."""
    for point in range(start, stop):
        radii[point], total = lengths[point, rank - 1], 0.0
        for slot in range(rank - 1):
            total += radii[point] - lengths[point, slot]
        if rank > 2:
            inverse_dimension[point] = min(total / (rank - 1), LARGEST_JUMP)
