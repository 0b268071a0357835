"""Which columns are related to some other. Clusters that differ in two columns relate those."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from valleys.runtime.arrays import Floats, Integers

BINS = 5
# A relation that takes more rows than these to show is too slight to hold clusters.
_MOST_WITNESSES = 2000
# The z-scores over which a relation comes to count. Dropping 1% of the rows can move one by 0.6.
_RAMP = 4


def as_bins(column: Floats, ordered: Floats) -> Integers:
    """Number each value's fifth of the sorted ones. Copies go by their middle rank."""
    levels, counts = np.unique(ordered, return_counts=True)
    fifths = (counts.cumsum() - counts / 2) * BINS // len(ordered)
    bins = np.zeros(len(column), np.uint8)
    for top in levels[np.flatnonzero(np.diff(fifths))]:
        bins += column > top
    return bins


def relatedness(bins: Sequence[Integers], known: Floats) -> Floats:
    """Raise each column's ``known`` figure, from 0 to 1, to how surely it depends on another."""
    found = known.copy()
    by_chance = 1 + np.sqrt(2 * np.log(len(bins)))  # Above the best of a column's z-scores.
    for pair in combinations(range(len(bins)), 2):
        if min(found[at] for at in pair) < 1:
            score = _z_score(*(bins[at] for at in pair))
            certainty = np.interp(score, (by_chance, by_chance + _RAMP), (0, 1))
            found[[*pair]] = found[[*pair]].clip(min=certainty)
    return found


def _z_score(one: Integers, other: Integers) -> float:
    """The G-test of independence, by Fisher's normal approximation to chi-squared."""
    counts = np.bincount(one * BINS + other, minlength=BINS**2).reshape(BINS, BINS)
    rows, columns, is_seen = counts.sum(axis=1), counts.sum(axis=0), counts > 0
    expected = np.outer(rows / len(one), columns)
    statistic = 2 * np.sum(counts[is_seen] * np.log(counts[is_seen] / expected[is_seen]))
    freedom = (np.count_nonzero(rows) - 1) * (np.count_nonzero(columns) - 1)
    excess = (statistic - freedom) * min(1, _MOST_WITNESSES / len(one))
    return float(np.sqrt(2 * max(freedom + excess, 0)) - np.sqrt(2 * freedom))
