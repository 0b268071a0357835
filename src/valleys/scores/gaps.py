"""Rows with gaps, under the Manhattan distance. Each is scored by the columns that it has."""

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.simd import Lanes, magnitude, where
from valleys.space.rules import Rule
from valleys.space.space import Space


class KnownMagnitudes(Rule):
    """A missing value adds nothing, so that no row is odd for its gaps."""

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        size = magnitude(gap)
        return where(size > 0.0, total + size, total)


def has_gaps(space: Space) -> bool:
    """Whether rows in memory have any that their metric does not deal with."""
    may_have = space.metric.name == "manhattan" and not space.is_sparse
    return may_have and bool(np.isnan(space.points).any())


def fill_gaps(points: Floats) -> Floats:
    """Give each gap the value of the nearest row that has one.

    A row of the sample that kept its gap would be near to every outlier in that column.
    """
    is_known, filled = ~np.isnan(points), points.copy()
    middles = np.ma.median(np.ma.masked_invalid(points), axis=0).filled(0)
    donors = np.where(is_known, points, middles)
    for row in np.flatnonzero(~is_known.all(axis=1)):
        own = is_known[row]
        distances = np.abs(donors[:, own] - points[row, own]).sum(axis=1)
        nearest = np.where(is_known[:, ~own], distances[:, None], np.inf).argmin(axis=0)
        filled[row, ~own] = donors[nearest, ~own]
    return filled
