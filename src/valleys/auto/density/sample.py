"""The points that the rule works on. A test is only as good as its count of independent rows.

Nothing below the data's resolution is structure. Rows that are closer together than it are one
point with a weight, and rows that were rounded to it are scattered over their cells.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.auto.density.gaps import MOST
from valleys.auto.density.nearest import (
    BLOCK,
    DENSITY_RANK,
    NEIGHBOURS,
    Listed,
    Nearest,
    Reals,
    find_nearest,
    has_coordinates,
    part_of,
    read_nearest,
)
from valleys.auto.density.rounding import RARE, dither
from valleys.auto.distinct import Distinct, find_distinct
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.search.choice import choose_search
from valleys.space.space import Space

NEAR_COPY = np.log(
    5000
)  # A clump this much tighter than the median radius is below the resolution,
JITTER = np.log(50)  # and so are small ones this much tighter than their surroundings, if common.
PILE_POINTS = 4  # Up to so many points for each copy, they are places and not repeated rows.
_FETCHED_COLUMNS = 32  # Dask rows this narrow take less room than their ordering does.


class Sample(NamedTuple):
    """All arrays are by point, but for ``point_of_row``."""

    nearest: Nearest
    point_of_row: Integers  # -1 for a row of no weight that lies far from all others.
    weights: Floats
    copies: Integers  # How many rows each stands for.
    heads: Integers | None = None  # Of scattered points: the one that has the rows of the cell.


def draw_sample(
    space: Space,
    job: Job,
    approximate: bool = False,
    distinct: Distinct | None = None,
    listed: Listed | None = None,
) -> Sample:
    """Take the distinct rows that have any weight, in the order of their content."""
    if space.is_chunked and space.points.shape[1] <= _FETCHED_COLUMNS:
        space = space.part(space.points.compute(), space.weights)
    rows, point_of_row, weights, copies = distinct or find_distinct(space, job)
    if space.weights is not None and weights.any():
        copies = np.bincount(point_of_row, space.weights > 0).astype(INDEX)
    idle, is_kept = rows[copies == 0], copies > 0
    if len(idle):
        rows, weights, copies = rows[is_kept], weights[is_kept], copies[is_kept]
        numbers = is_kept.cumsum(dtype=INDEX) - 1
        numbers[~is_kept], distances = _nearest_to(space, idle, rows, job)
        point_of_row, of_rows = numbers[point_of_row], point_of_row
    weights = weights if weights.any() else copies.astype(float)
    # The lists seldom go to waste: where cells are crowded, copies fill them and they are not read.
    scattered, known = job.both(
        partial(_dither, space, rows, copies.astype(float) if np.ptp(copies) else weights, job),
        lambda: None if len(idle) else listed and read_nearest(listed, space, rows, point_of_row),
        len(rows),
    )
    if scattered:
        del known
        (nearest, points), counts = (
            find_nearest(space.part(scattered[0]), job, approximate),
            scattered[1],
        )
        firsts = (counts.cumsum() - counts).astype(INDEX)
        shares, ones = (weights / counts).repeat(counts), np.ones(len(points), INDEX)
        sample = _gathered(nearest, points, firsts[point_of_row], shares, ones)
        sample = sample._replace(heads=points[firsts.repeat(counts)[nearest.rows]])
    elif known:
        sample = Sample(known, point_of_row, weights, copies)
    else:
        nearest, points = find_nearest(part_of(space, rows), job, approximate)
        sample = _gathered(nearest, points, point_of_row, weights, copies)
    if len(idle):
        nearest = sample.nearest
        lengths = np.full(len(is_kept), -np.inf)
        lengths[~is_kept] = np.log(distances.clip(min=5e-324)) - nearest.unit
        sample.point_of_row[lengths[of_rows] > nearest.lengths[sample.point_of_row, -1]] = -1
    return sample


def join_near_copies(sample: Sample, job: Job) -> Sample | None:
    """Make one point of the points within the resolution, or return None if there are none."""
    nearest = sample.nearest
    radii, jitter = nearest.lengths[:, nearest.rank - 1], _jitter(nearest)
    tightest = np.median(radii[:: 1 + len(radii) // BLOCK]) - NEAR_COPY
    is_tight = (radii < tightest) | (nearest.lengths[:, 0] < jitter)
    if not is_tight.any() or sample.heads is not None:
        return None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # A clump is joined whole or not at all, so its edges may be far longer than its tightest.
    points, slots = np.nonzero(nearest.lengths < max(tightest + JITTER, jitter))
    pairs, count = (points, nearest.neighbours[points, slots]), len(nearest)
    graph = coo_array((np.ones(len(points), bool), pairs), shape=(count, count))
    clumps = connected_components(graph, directed=False)[1]
    firsts = np.unique(clumps, return_index=True)[1][clumps]
    is_joined = np.bincount(clumps, is_tight)[clumps] > 0
    kept, clumps = np.unique(np.where(is_joined, firsts, np.arange(count)), return_inverse=True)
    space = part_of(nearest.space, nearest.rows[kept])
    joined, of_kept = find_nearest(space, job, nearest.is_approximate)
    return _gathered(joined, of_kept[clumps], sample.point_of_row, sample.weights, sample.copies)


def _gathered(
    nearest: Nearest, points: Integers, of_rows: Integers, weights: Floats, copies: Integers
) -> Sample:
    """The last three describe finer points, and ``points`` says into which one each has gone."""
    sums = np.bincount(points, weights).astype(float), np.bincount(points, copies).astype(INDEX)
    return Sample(nearest, np.append(points, -1)[of_rows], *sums)


def find_piles(weights: Floats, copies: Integers, lengths: Reals) -> Floats:
    """Return how many usual points each pile outweighs, and 0 for all other points.

    Piles are the few points that outweigh the rest tenfold, or all points if they have many
    copies each and are not the cells of a grid.
    """
    if np.count_nonzero(copies >= len(copies) / PILE_POINTS) > MOST * len(copies):
        is_tied = np.isclose(lengths[:, 0], lengths[:, :2][:, -1])
        if len(copies) <= NEIGHBOURS or not np.ptp(copies) or is_tied.mean() <= 0.5:
            return np.where(copies > 2, np.inf, 0)
    if len(weights) <= 2 or weights.max() < weights.min() / RARE:
        return np.zeros(len(weights))
    count = 2 + len(weights) // 20
    heaviest = np.sort(np.partition(weights, -count)[-count:])
    jumps = np.flatnonzero(RARE * heaviest[1:] >= heaviest[:-1])
    usual = heaviest[jumps[0]] if len(jumps) else np.inf
    return np.where(weights > usual, weights / usual, 0)


def weight_trend(sample: Sample, piles: Floats, job: Job) -> Reals | None:
    """Return the log weight that a point's neighbours predict, or None if they predict nothing.

    Weights and repeats that vary from one row to the next would only add noise to the density.
    """
    weights, neighbours = sample.weights, sample.nearest.neighbours
    if len(weights) <= 2 * NEIGHBOURS or not np.ptp(weights) or piles.all():
        return None
    usual = weights[piles == 0].mean()
    logs = np.log(np.where(piles, 1, weights / usual).clip(min=1e-6)).astype(np.float32)
    logs -= logs.mean()
    around = average(logs, neighbours, NEIGHBOURS, job, sample.heads)
    both, own, theirs = (
        np.mean(one * other, dtype=float)
        for one, other in [(logs, around), (logs, logs), (around, around)]
    )
    # By chance the correlation has the variance 2 / n, since most pairs are counted both ways.
    cells = len(logs) if sample.heads is None else np.count_nonzero(np.diff(sample.heads)) + 1
    if both <= 3 * np.sqrt(own * theirs * 2 / cells):
        return None
    scatter = np.sqrt(max(own - both**2 / theirs, 1e-9))
    # What is left of the scatter in a mean of twelve must stay below the density's own noise.
    return around * np.float32(min(both / theirs, 1, 0.5 / scatter))


def average(
    values: Reals, neighbours: Integers, count: int, job: Job, cells: Integers | None = None
) -> Reals:
    """Return the mean value of each point's first neighbours, but for those in its own cell."""
    means, cells = np.empty_like(values), np.empty(0, INDEX) if cells is None else cells
    job.map(partial(_fill_means, values, neighbours, count, cells, means), len(means), BLOCK)
    return means


def _dither(
    space: Space, rows: Integers, counts: Floats, job: Job
) -> tuple[Floats, Integers] | None:
    if not has_coordinates(space):
        return None
    cells = job.take(space.points, rows).astype(float, copy=False)
    return dither(cells, counts, np.asarray(space.metric.params.get("categorical", False)), job)


def _nearest_to(space: Space, idle: Integers, rows: Integers, job: Job) -> tuple[Integers, Floats]:
    """Find for each row of no weight the first of the nearest ``rows``, and its distance."""
    search, queries = choose_search(part_of(space, rows), job), space.take(idle)
    if space.is_precomputed:
        queries = replace(queries, points=queries.points[:, rows])
    found, distances = np.full(len(idle), len(rows) - 1), np.empty(len(idle))
    for lists in search.neighbour_blocks(1, queries=queries):
        np.minimum.at(found, lists.owners.repeat(lists.lengths), search.sites.rows[lists.sites])
        distances[lists.owners] = lists.radii
    return found, distances


def _jitter(nearest: Nearest) -> float:
    """Return the length within which rows are visits to one place, if many rows are.

    They then lie in clumps too small for a density, and far tighter than their surroundings.
    """
    lengths = nearest.lengths[:: 1 + len(nearest) // BLOCK, :DENSITY_RANK]
    is_jump = np.diff(lengths, axis=1) > JITTER
    # By chance, 0.02 of the points have such a jump in one dimension, and fewer in more.
    if nearest.rank < DENSITY_RANK or is_jump.any(axis=1).mean() < RARE:
        return -np.inf
    return float(np.median(lengths[:, :-1][is_jump]) + np.log(4))


@kernel
def _fill_means(
    values: Reals,
    neighbours: Integers,
    count: int,
    cells: Integers,
    means: Reals,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        total, taken = 0.0, 0
        for slot in range(count):
            other = neighbours[point, slot]
            is_taken = not len(cells) or cells[other] != cells[point]
            total, taken = total + is_taken * values[other], taken + is_taken
        means[point] = total / max(taken, 1)
