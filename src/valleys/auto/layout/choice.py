"""Whether the rows have so many dimensions that a layout may help."""

import numpy as np

from valleys.auto.layout.graph import (
    NEIGHBOURS,
    distances_to,
    find_graph,
    length_exponent,
    sample_of,
)
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.space import Space, column_bounds

# Cells, texts and images measured 4.9 to 25. Tables that a few columns rule stay below.
_LEAST_DIMENSION = 4.7
_TARGETS, _QUERIES = 1024, 48
_SHARES = 2.0 ** np.arange(-6, -1)  # Of the rows, in balls whose radii are compared.
_LEAST_CATEGORICAL = 50  # Rows. Fewer make no peaks of density by chance.
_SKEWED = 0.15  # Bowley's skewness, which is 0.26 for an exponential.
_WIDE = 128  # Past so many columns, a layout is much faster than the exact search.


def could_help(space: Space) -> bool:
    """A function and a sparse matrix of distances are always taken as they are."""
    if space.metric.function or (space.is_precomputed and space.is_sparse):
        return False
    return space.points.shape[1] > _LEAST_DIMENSION or _has_categories(space)


def may_help(space: Space, job: Job, rows: Integers | None = None) -> bool:
    """Only the distances among the rows count, and not how many columns they were written in."""
    rows = np.arange(len(space)) if rows is None else rows
    if _has_categories(space):
        return len(rows) > NEIGHBOURS and len(space) >= _LEAST_CATEGORICAL
    if not could_help(space) or not round(len(rows) * _SHARES[0]):
        return False
    dimension = growth_dimension(space, rows, _TARGETS, _QUERIES, job)
    if abs(dimension / _LEAST_DIMENSION - 1) < 0.2:  # A close call must not hang on the sample.
        dimension = growth_dimension(space, rows, 2 * _TARGETS, _TARGETS // 2, job)
    return dimension >= _LEAST_DIMENSION


def is_likely(space: Space, job: Job) -> bool:
    """Whether a layout will replace the exact search, as far as can be told without trying one."""
    rows = np.arange(len(space))
    return may_help(space, job) and (
        is_needed(space, rows) or not has_independent_columns(space, rows, job)
    )


def is_needed(space: Space, rows: Integers) -> bool:
    """Whether a layout is kept even if it shows only what is plain."""
    if space.is_precomputed or _has_categories(space):
        return not space.is_precomputed
    low, high = column_bounds(space.take(sample_of(rows, _TARGETS)).points)
    return bool(np.count_nonzero(low < high) > _WIDE)


def has_independent_columns(space: Space, rows: Integers, job: Job) -> bool:
    """Whether neighbours are no nearer than when each column is shuffled on its own."""
    if space.is_precomputed or space.is_sparse:
        return False
    points = space.take(sample_of(rows, _TARGETS)).points
    own, shuffled = (
        find_graph(space.part(each), np.arange(len(each)), NEIGHBOURS, job).distances.sum(axis=1)
        for each in (points, np.random.default_rng(0).permuted(points, axis=0))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        # The cap keeps a wild row from swelling the deviation.
        own, shuffled = (np.stack([own, shuffled]) / np.quantile(shuffled, 0.99)).clip(max=1)
        error = np.sqrt((own.var() + shuffled.var()) / len(points))
        return not shuffled.mean() - own.mean() > 2 * error


def is_skewed(columns: Floats) -> bool:
    """Whether most of the columns that vary are skewed or graded in their middle half."""
    low, middle, high = np.quantile(columns[:, np.ptp(columns, axis=0) > 0], [0.25, 0.5, 0.75], 0)
    is_even = np.abs(high + low - 2 * middle) < _SKEWED * (high - low)
    return bool(2 * np.count_nonzero(is_even) < len(is_even))


def growth_dimension(space: Space, rows: Integers, size: int, queries: int, job: Job) -> float:
    """The power of a ball's radius with which its rows grow, at the scale of clusters.

    The median passes over wild rows, and over the step across a gap.
    """
    targets = sample_of(rows, size)
    distances = np.sort(distances_to(space, targets, space, sample_of(targets, queries), job))
    ranks = np.unique(np.ceil(_SHARES * len(targets)).astype(int))
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.diff(np.log(distances[:, ranks])) / np.diff(np.log(ranks))
        return float(1 / (length_exponent(space) * np.median(np.nan_to_num(growth))))


def _has_categories(space: Space) -> bool:
    """Under Gower's distance, each combination of categories is a peak of density."""
    return bool(np.any(space.metric.params.get("categorical")))
