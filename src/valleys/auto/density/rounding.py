"""Undoing rounding. The gaps between a grid's lines are no gaps in what was measured."""

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sample_indices
from valleys.space.sites import find_sites

# By the number of levels: a step of so many times the spread of all other columns parts categories
# or days, whose gaps are real.
CATEGORY_STEPS = 0, 0, 0, 0.2, 1.5
NEXT_LEVEL = 1.6  # In steps. Inches that were rounded again to centimetres are 2 or 3 apart.
RARE = 0.1  # So small a share of the rows does not speak for the rest.
_SAMPLE = 2000
_CELLS = 1 << 16  # For one task of a thread.


def dither(cells: Floats, rows: Floats, is_code: Flags, job: Job) -> tuple[Floats, Integers] | None:
    """Scatter rounded rows over their cells, or return None if no cells are crowded.

    ``cells`` are distinct and in content order, and hold so many ``rows`` each. Columns that hold
    codes are left alone. Returns a point for each independent row, and how many each cell got.
    """
    steps = np.where(is_code, 0, _steps(cells, rows, job))
    if not steps.any():
        return None
    counts = _independent_rows(cells, rows, steps)
    # Cubes as wide as a step show whether rows lie closer together than the grid's lines do.
    for step in np.unique(steps[steps > 0])[::-1]:
        crowds = counts
        if counts[counts > 1].sum() < RARE * counts.sum():
            crowds = find_sites(np.rint((cells - cells[len(cells) // 2]) / step), counts, job).units
        if crowds[crowds > 1].sum() < RARE * counts.sum():
            steps[steps <= step] = 0
            break
    if not steps.any():
        return None
    points, rng = cells.repeat(counts, axis=0), np.random.default_rng(0)
    for axis in np.flatnonzero(steps):
        points[:, axis] += _offsets(points[:, axis], steps[axis], rng.random(len(points)) - 0.5)
    return points, counts


def _steps(cells: Floats, rows: Floats, job: Job) -> Floats:
    """Return the step to which each column was rounded, or 0."""
    some = np.sort(cells[sample_indices(len(cells), _SAMPLE)], axis=0)
    spreads = (some[len(some) * 5 // 6] - some[len(some) // 6]) / 2  # About a deviation.
    may_repeat = (some[1:] == some[:-1]).any(axis=0) | (rows.max() > rows.min())
    steps, most = np.zeros(cells.shape[1]), (1 - RARE) * rows.sum() / rows.min()

    def find_some(start: int, stop: int) -> None:
        for axis in start + np.flatnonzero(may_repeat[start:stop]):
            levels, counts = np.unique_counts(cells[:, axis])
            if len(levels) > most:
                continue
            # A few values with one more decimal do not make the grid finer.
            usual = np.median(counts.repeat(counts.clip(max=_SAMPLE)))
            step = _step(levels[counts >= RARE * usual])
            others = np.hypot.reduce(np.delete(spreads, axis), initial=0)
            limit = CATEGORY_STEPS[: len(levels) + 1][-1]
            if step < limit * others or (not others and limit == CATEGORY_STEPS[-1]):
                steps[axis] = step

    job.map(find_some, len(steps), 1 + _CELLS // len(cells))
    return steps


def _step(levels: Floats) -> float:
    """Return the gap between next levels, if the least gap occurs again and again, and else 0."""
    if len(gaps := np.diff(levels)) < 2:
        return 0.0
    share = np.clip(8 / len(levels), 0.15, 0.4)
    low, high = np.quantile(gaps, [share / 4, share], method="higher")
    return float(gaps[gaps < NEXT_LEVEL * high].mean()) if high < 1.02 * low else 0.0


def _offsets(values: Floats, step: float, shares: Floats) -> Floats:
    """A cell reaches halfway to the next level, so that uneven levels leave no gaps."""
    gaps = np.diff(levels := np.unique(values), prepend=-np.inf, append=np.inf)
    gaps[np.abs(np.log(gaps / step)) > np.log(NEXT_LEVEL)] = step
    if np.allclose(gaps, step, rtol=0.01, atol=0):
        return shares * step
    return shares * gaps[levels.searchsorted(values) + (shares > 0)]


def _independent_rows(cells: Floats, rows: Floats, steps: Floats) -> Integers:
    """Divide each cell's rows by their dispersion, so that the counts vary as Poisson's do.

    Without that, a row that was repeated a hundred times would pass for a hundred witnesses.
    """
    if not np.ptp(rows):
        return np.ones(len(rows), np.int64)
    rows, axis = rows / rows.min(), np.flatnonzero(steps)[-1]
    around = _mean_along(cells, rows, axis, steps[axis])
    # Only excesses count, twice. A cell at a cluster's rim falls short of its neighbours anyway.
    squares = 2 * (rows - around).clip(min=0) ** 2 / 1.5
    # On a narrow peak the counts differ by more than chance, which the lighter half then shows.
    is_light = around <= np.median(around)
    dispersion = min(squares.sum() / rows.sum(), squares[is_light].sum() / rows[is_light].sum())
    unit = max(dispersion * (dispersion > 1.7), 1, rows.sum() / max(3 * len(rows), 50_000))
    # Rows that fill one cell several times over also fill those beside it.
    return (np.minimum(rows, 2 * around + unit) / unit + 0.25).astype(np.int64).clip(min=1)


def _mean_along(cells: Floats, rows: Floats, axis: int, step: float) -> Floats:
    """Return the mean of the rows in the cells before and after each one."""
    later = cells[:, axis + 1 :]
    order = np.lexsort(later.T) if later.size else slice(None)
    moves, rows = np.diff(cells[order], axis=0), rows[order]
    is_next = (moves[:, axis] > 0) & (moves[:, axis] < NEXT_LEVEL * step)
    is_next &= ~np.delete(moves, axis, axis=1).any(axis=1)
    means = np.empty_like(rows)
    means[order] = (np.r_[0, rows[:-1] * is_next] + np.r_[rows[1:] * is_next, 0]) / 2
    return means
