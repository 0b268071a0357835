"""Undoing rounding. The gaps between a grid's lines are no gaps in what was measured."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from valleys.auto.density.nearest import DENSITY_RANK, Nearest, find_nearest
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.space import Space

LEAST_LEVELS = 4  # A column with fewer values holds categories, whose gaps are real.
DWARFING = 1.5  # So are steps this many times the spread of all other columns, as of days.
ISLAND_ROWS = 6
_SAMPLE = 2000


class Scattered(NamedTuple):
    nearest: Nearest
    cell_of_point: Integers
    stand_ins: Integers  # These two are by cell: the point that has its rows, and a point's weight.
    shares: Floats


def unround(nearest: Nearest, weights: Floats, job: Job, approximate: bool) -> Scattered | None:
    """Scatter the points over the cells to which they were rounded, or None if that is needless.

    A cell gets a point for each independent row in it.
    """
    space = nearest.space
    if (
        space.transform is None
        or space.is_sparse
        or space.is_chunked
        or len(nearest) < LEAST_LEVELS * min(space.points.shape[1], 2)
    ):
        return None
    # Where rows share cells, they are the witnesses. Otherwise the weights are, as in a histogram.
    copies = np.bincount(nearest.point_of_row).astype(float)
    witnesses = copies if np.ptp(copies) else weights
    steps = _coarse_steps(nearest, has_copies=_vary(witnesses))
    if not steps.any():
        return None
    cells = np.argsort(nearest.rows)
    counts = _independent_rows(nearest, witnesses, steps)[cells]
    cell_of_row, firsts = np.repeat(np.arange(len(cells)), counts), counts.cumsum() - counts
    points = space.points[nearest.rows[cells]].astype(float)[cell_of_row]
    points += steps * np.random.default_rng(0).uniform(-0.5, 0.5, points.shape)
    scattered = find_nearest(Space(points, space.metric), job, approximate)
    stand_in = np.empty_like(cells)
    stand_in[cells] = scattered.point_of_row[firsts]
    cell_of_point, shares = np.empty(len(scattered), np.intp), np.empty(len(cells))
    cell_of_point[scattered.point_of_row] = cells[cell_of_row]
    shares[cells] = weights[cells] / counts
    scattered = replace(scattered, point_of_row=stand_in[nearest.point_of_row])
    return Scattered(scattered, cell_of_point, stand_in, shares)


def _vary(counts: Floats) -> bool:
    return bool(np.ptp(counts) and np.mean(counts != np.median(counts)) > 0.05)


def _coarse_steps(nearest: Nearest, has_copies: bool) -> Floats:
    """Return the step of each column that is rounded coarsely enough to matter, and else 0."""
    some = np.linspace(0, len(nearest) - 1, min(len(nearest), _SAMPLE)).astype(np.intp)
    points = nearest.space.points
    own = points[nearest.rows[some]].astype(float)
    near, far = (
        points[nearest.rows[nearest.neighbours[some, rank]]] for rank in (0, nearest.rank - 1)
    )
    # Without copies only a grid of unequal steps matters. On a square one, the neighbour that gives
    # the density is 1.41 steps away.
    reach = np.hypot.reduce(np.abs(own - (near if has_copies else far)), axis=1)
    least = np.quantile(reach, 0.05) * (0.4 if has_copies else 0.75)
    is_tied = has_copies | (np.mean((own == near) | (own == far), axis=0) > 0.02)
    steps, spread = np.zeros(own.shape[1]), np.abs(own - own.mean(axis=0)).mean(axis=0) * 1.25
    for axis in np.flatnonzero(is_tied):
        gaps = np.diff(np.unique(own[:, axis]))
        if len(gaps) + 1 < LEAST_LEVELS or np.median(gaps) <= least:
            continue
        step = _step(np.unique(points[nearest.rows, axis]).astype(float))
        others = np.hypot.reduce(np.delete(spread, axis), initial=0)
        if step > least and not 0 < DWARFING * others < step:
            steps[axis] = step
    return steps


def _step(levels: Floats) -> float:
    """Return the least gap between the levels if it occurs again and again, and else 0."""
    share = np.clip(8 / len(levels), 0.15, 0.4)
    low, high = np.quantile(np.diff(levels), [share / 4, share], method="higher")
    return float(high) if high < 1.02 * low else 0.0


def _independent_rows(nearest: Nearest, weights: Floats, steps: Floats) -> Integers:
    """Divide each cell's weight by the dispersion, so that the counts vary as Poisson's do.

    Without that, a row that was repeated a hundred times would pass for a hundred witnesses.
    """
    least, lengths = weights[weights > 0].min(), nearest.lengths[:, : DENSITY_RANK + 1]
    rows = np.round(weights / least).clip(1, ISLAND_ROWS).astype(np.intp)
    # Cells in islands of a few need their rows to stand, and cannot fall apart. By chance, at
    # most a quarter of all cells look like that.
    if np.mean(lengths[:, :DENSITY_RANK][:, -1] - lengths[:, 1] > np.log(5)) > 0.35:
        return rows
    count = min(2 * nearest.space.points.shape[1], nearest.rank)
    around = weights[nearest.neighbours[:, :count]].mean(axis=1)
    # Only excesses count, twice. A cell at a cluster's rim falls short of its neighbours anyway.
    dispersion = 2 * np.sum((weights - around).clip(min=0) ** 2) / weights.sum() / (1 + 1 / count)
    most = max(3 * len(nearest), 50_000)
    # The curve of a narrow peak alone adds about a half.
    unit = max(dispersion * (dispersion > 1.7 * least), least, weights.sum() / most)
    counts = np.round(np.minimum(weights, 2 * around + unit) / unit).astype(np.intp).clip(min=1)

    heavy, points = np.flatnonzero(rows > 1), nearest.space.points
    own, first, second = (
        points[nearest.rows[cells]].astype(float)
        for cells in (heavy, *nearest.neighbours[heavy, :2].T)
    )
    # Rows that fill one cell several times over also fill those beside it.
    counts[heavy[(np.abs(own - second) > 1.5 * steps).any(axis=1)]] = 1
    # A lone island, of three cells or more, needs its rows too.
    is_far = lengths[heavy, 2:] > np.median(nearest.radii) + np.log(2)
    is_cut_off = (is_far & (np.diff(lengths[heavy, 1:], axis=1) > np.log(2.5))).any(axis=1)
    on_island = heavy[is_cut_off & (np.abs(own - first) < 4 * steps + 1e-300).all(axis=1)]
    counts[on_island] = np.maximum(counts[on_island], rows[on_island].clip(max=3))
    return counts
