"""The scaling for outlier scores, which keeps every tail and every column's weight."""

import math
from collections.abc import Sequence

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.space.space import as_units
from valleys.tables import names
from valleys.tables.scaling import Scaling


def median_scaling(values: Floats, columns: Sequence[str], weights: Floats | None) -> Scaling:
    """Subtract each column's median, and divide by its median absolute deviation (MAD)."""
    units = None if weights is None else as_units(weights)
    found = (_measure(np.ascontiguousarray(column, float), units) for column in values.T)
    medians, spreads = np.array([*found]).T
    if len(columns) == len(spreads):  # The axes of one space share a divisor.
        frames = np.array(names.frames(columns))
        spreads = np.array([spreads[frames == frame].max() for frame in frames])
    return Scaling("mad", medians.tolist(), np.where(spreads > 0, spreads, 1).tolist())


def _measure(column: Floats, units: Integers | None) -> tuple[float, float]:
    """The MAD would be 0 where most values are alike, so it is taken of the others.

    It then shrinks with their share, as a flag's standard deviation does.
    """
    median, total = _median(column, units, np.isfinite(column))
    gaps = np.abs(column - median)
    gap, apart = _median(gaps, units, (gaps > 0) & (gaps < np.inf))
    return median, gap * math.sqrt(apart / max(total, 1))


def _median(values: Floats, units: Integers | None, where: np.ndarray) -> tuple[float, int]:
    """Return the lower median of some of the values, and their weight."""
    total = int(np.count_nonzero(where) if units is None else units[where].sum())
    if not total:
        return 0.0, 0
    if units is None:
        return float(np.partition(values[where], (total - 1) // 2)[(total - 1) // 2]), total
    rising = values[where].argsort()
    middle = units[where][rising].cumsum().searchsorted((total + 1) // 2)
    return float(values[where][rising[middle]]), total
