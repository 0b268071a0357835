"""Scaling columns, so that none drowns the rest by its unit alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.tables import names

RULES = ("auto", "none", "robust", "standard", "range")

# Columns whose spreads are within this factor drown nothing, and distances keep their unit.
ALIKE = 2
# Numbered columns are most often one kind of thing, so it takes this to prove them otherwise.
UNLIKE = 20
# Past this many numbers, evenly spaced rows settle that.
JUDGED = 200_000
# A value is wild this many times the width of a column's bulk away from it: for a normal
# distribution, at 14 standard deviations.
WILD = 5


@dataclass(frozen=True)
class Scaling:
    """A rule by name, and what it subtracts from each column and then divides it by."""

    name: str = "none"
    offsets: Sequence[float] = ()
    divisors: Sequence[float] = ()

    def apply(self, values: Floats) -> Floats:
        return (
            values
            if self.name == "none"
            else (values - np.array(self.offsets)) / np.array(self.divisors)
        )

    def undo(self, values: Floats) -> Floats:
        return values if self.name == "none" else values * self.divisors + self.offsets


def choose_scaling(values: Floats, columns: Sequence[str], rule: str) -> Scaling:
    """Fit one of the ``RULES``."""
    if rule == "auto":
        rule = "robust" if drowns(values, columns) else "none"
    if rule == "none":
        return Scaling()
    statistics = {"robust": _tame, "standard": _mean_and_deviation, "range": _least_and_range}
    offsets, spreads = _measure(values, statistics[rule])
    if rule == "robust" and len(columns) == len(spreads):
        # The axes of one space share a divisor, which keeps its shapes.
        frames = np.array(names.frames(columns))
        spreads = np.array([spreads[frames == frame].max() for frame in frames])
    return Scaling(rule, offsets.tolist(), np.where(spreads > 0, spreads, 1).tolist())


def drowns(values: Floats, columns: Sequence[str]) -> bool:
    """Whether some column spreads so much farther that the others would hardly count."""
    if len(columns) < 2 or names.share_a_unit(columns):
        return False
    step = max(1, min(values.size // JUDGED, len(values) // 500))
    spreads = _measure(np.asarray(values[::step]), _tame)[1]
    varying = np.sort(spreads[spreads > 0])
    # A constant column, such as the zone beside easting and northing, has no say.
    columns = list(compress(columns, spreads > 0)) or columns
    if len(varying) < 2 or names.share_a_unit(columns):
        return False
    if names.are_numbered(columns):
        return bool(varying[-1] > UNLIKE * varying[(len(varying) - 1) // 2])
    return bool(varying[-1] > ALIKE * varying[0])


def fences(column: Floats) -> tuple[float, float]:
    """Return the limits beyond which a value is wild.

    The bulk is the middle four fifths of the distinct values. So a code counts once, however many
    rows have it, and a column that is mostly zeros keeps its other values.
    """
    distinct = np.unique(column).astype(float)
    if len(distinct) < 3:
        return -np.inf, np.inf
    outer = -(-len(distinct) // 10)
    low, high = distinct[outer], distinct[-1 - outer]
    with np.errstate(over="ignore"):
        # A few values say little of how far the next may lie.
        margin = WILD * max(1, 20 / len(distinct)) * max(high - low, np.diff(distinct).min())
        return low - margin, high + margin


def _measure(values: Floats, statistics: Callable[[Floats], tuple[float, float]]) -> Floats:
    """Take one column at a time, so that a Dask array gives the same bits as a local one."""
    columns = (np.ascontiguousarray(column, float) for column in values.T)
    return np.array([statistics(column) for column in columns]).T


def _least_and_range(column: Floats) -> tuple[float, float]:
    return column.min(), np.ptp(column)


def _mean_and_deviation(column: Floats) -> tuple[float, float]:
    """Avoid overflow, and give exactly 0 for a constant."""
    shifted = column - column[0]
    size = np.abs(shifted).max() or 1
    shifted /= size
    return column[0] + size * shifted.mean(), size * shifted.std()


def _tame(column: Floats) -> tuple[float, float]:
    """The mean and deviation of the values that are not wild."""
    low, high = fences(column[:: 1 + len(column) // JUDGED])
    is_tame = (column >= low) & (column <= high)
    return _mean_and_deviation(column if is_tame.all() else column[is_tame])
