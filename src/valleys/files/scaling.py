"""Scaling columns, so that none drowns the rest by its unit alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from valleys.files import names
from valleys.runtime.arrays import Floats

# Columns whose spreads are within this factor drown nothing, and distances keep their unit.
ALIKE = 2
# Numbered columns are most often one kind of thing, so it takes this to prove them otherwise.
UNLIKE = 20
# Past this many numbers, evenly spaced rows settle that.
JUDGED = 5_000_000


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
    """Fit the rule ``auto``, ``none``, ``standard`` or ``range``."""
    if rule == "none" or (rule == "auto" and names.share_a_unit(columns)):
        return Scaling()
    if rule == "auto":
        sample = np.asarray(values[:: 1 + values.size // JUDGED])
        if not _drowns(_measure(sample, _mean_and_deviation)[1], columns):
            return Scaling()
    offsets, spreads = _measure(
        values, _least_and_range if rule == "range" else _mean_and_deviation
    )
    if rule == "auto":
        # The axes of one space share a divisor, which keeps its shapes.
        frames = np.array(names.frames(columns))
        spreads = np.array([spreads[frames == frame].max() for frame in frames])
    divisors = np.where(spreads > 0, spreads, 1)
    return Scaling("standard" if rule == "auto" else rule, offsets.tolist(), divisors.tolist())


def _measure(values: Floats, statistics: Callable[[Floats], tuple[float, float]]) -> Floats:
    """Take one column at a time, so that a Dask array gives the same bits as a local one."""
    return np.array([statistics(np.asarray(column).astype(float)) for column in values.T]).T


def _least_and_range(column: Floats) -> tuple[float, float]:
    return column.min(), np.ptp(column)


def _mean_and_deviation(column: Floats) -> tuple[float, float]:
    """Avoid overflow, and give exactly 0 for a constant."""
    shifted = column - column[0]
    size = np.abs(shifted).max() or 1
    return column[0] + size * (shifted / size).mean(), size * (shifted / size).std()


def _drowns(spreads: Floats, columns: Sequence[str]) -> bool:
    varying = np.sort(spreads[spreads > 0])
    # A constant column, such as the zone beside easting and northing, has no say.
    columns = list(compress(columns, spreads > 0)) or columns
    if len(varying) < 2 or names.share_a_unit(columns):
        return False
    if names.are_numbered(columns):
        return bool(varying[-1] > UNLIKE * varying[(len(varying) - 1) // 2])
    return bool(varying[-1] > ALIKE * varying[0])
