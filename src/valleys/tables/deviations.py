"""The scaling for outlier scores, which keeps every column's weight and every value's rank."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.space.space import as_units
from valleys.tables import names
from valleys.tables.scaling import Scaling

# The most that the 99th percentile of a column's deviations may be of their median: four times a
# normal distribution's. Else one long tail, such as money's, would supply all the top rows.
_LONGEST_TAIL = 15
_WIDTHS = 2.0 ** np.arange(0, 20, 0.25)  # Of the logarithm that shortens it, in median deviations.


class _Column(NamedTuple):
    median: float
    spread: float  # After the logarithm, if there is one.
    width: float = 0.0


def median_scaling(values: Floats, columns: Sequence[str], weights: Floats | None) -> Scaling:
    """Subtract each column's median, and divide by its median absolute deviation (MAD)."""
    units = None if weights is None else as_units(weights)
    spaces = names.frames(columns) if len(columns) == values.shape[1] else range(values.shape[1])
    _, space, sizes = np.unique(spaces, return_inverse=True, return_counts=True)
    found = (
        _measure(np.ascontiguousarray(column, float), units, may_bend=size == 1)
        for column, size in zip(values.T, sizes[space], strict=True)
    )
    medians, spreads, widths = np.array([*found]).T
    shared = np.zeros(len(sizes))  # The axes of one space share a divisor, which keeps its shapes.
    np.maximum.at(shared, space, spreads)
    offsets, divisors = np.where(widths, 0, medians), np.where(shared, shared, 1)[space]
    parts = [offsets, divisors, *[medians, widths, np.ones(len(widths))] * bool(widths.any())]
    return Scaling("mad", *(each.tolist() for each in parts))


def _measure(column: Floats, units: Integers | None, may_bend: bool) -> _Column:
    [median], total = _quantiles(column, units, np.isfinite(column), [50])
    gaps = np.abs(column - median)
    # The MAD would be 0 where most values are alike, so it is taken of the others. It then shrinks
    # with their share, as a flag's standard deviation does.
    (usual, high, far), apart = _quantiles(gaps, units, (gaps > 0) & (gaps < np.inf), [50, 90, 99])
    if not apart:
        return _Column(median, 0)
    # A tail shows from its start. A far group beyond a short one is what the score is to find.
    with np.errstate(over="ignore"):
        tail, shrink = min(far / usual, (high / usual) ** 3, 1e100), math.sqrt(apart / total)
    if tail <= _LONGEST_TAIL or not may_bend:
        return _Column(median, usual * shrink)
    width = np.interp(_LONGEST_TAIL, np.log1p(tail / _WIDTHS) / np.log1p(1 / _WIDTHS), _WIDTHS)
    return _Column(median, math.log1p(1 / width) * shrink, usual * width)


def _quantiles(
    values: Floats, units: Integers | None, where: Flags, percents: list[int]
) -> tuple[Floats, int]:
    """Return percentiles of some values, with a weight counted as copies, and their total."""
    total = int(np.count_nonzero(where) if units is None else units[where].sum())
    needed = np.array([-(-total * percent // 100) for percent in percents])
    if not total:
        return np.zeros(len(percents)), 0
    if units is None:
        return np.sort(values[where])[needed - 1], total
    rising = values[where].argsort()
    return values[where][rising[units[where][rising].cumsum().searchsorted(needed)]], total
