"""Reading off the single columns how thick axis-parallel clusters are.

A cluster that is narrow in a column makes a spike in that column's histogram. The width of the
spikes and the density between them give HiSC and DiSH thresholds in the data's own unit.
"""

from functools import cached_property

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers

SAMPLE = 1000
# Spikes are sought from 1/65,536 to 1/16 of a column's range. Two steps double the width.
WIDTHS = 2.0 ** np.arange(-16, -1.9, 0.5)
# The median distance between two draws from a normal distribution, in standard deviations.
MEDIAN_GAP = 0.954
# The share of a column's range that stands in where there are no spikes, or they have no width.
FALLBACK = 0.001
# So far from one of its rows, a spike still has many.
SPIKE_DEVIATIONS = 4


class Histograms:
    """The sorted values of the columns that are not constant."""

    def __init__(self, points: Floats) -> None:
        self.varying = np.ptp(points, axis=0) > 0
        self.columns = np.sort(points.T[self.varying])
        self.sample = slice(None, None, 1 + len(points) // SAMPLE)
        self._sampled = points[self.sample, self.varying]

    @cached_property
    def extent(self) -> float:
        """The range of a typical column, without its outliers unless they are all that it has."""
        if not self.varying.any():
            return 1.0
        trim = self.columns.shape[1] // 100
        inner = self.columns[:, -1 - trim] - self.columns[:, trim]
        return float(np.median(np.where(inner > 0, inner, np.ptp(self.columns, axis=1))))

    @cached_property
    def jitter(self) -> float:
        """The standard deviation of the clusters in their narrow columns."""
        found = [_spike_deviation(column, self.extent) for column in self.columns]
        return float(np.median([value for value in found if value] or FALLBACK * self.extent))

    def beyond_chance(self, eps: float) -> int:
        """Return a count of rows within ``eps`` of a value that only a spike would reach."""
        counts: list[int] = []
        for column in self.columns:
            probes = _probes(column)
            # Step out of any spike to the next value that occurs, so that rounding's ties count.
            below = np.searchsorted(column, probes - 3 * eps) - 1
            above = np.searchsorted(column, probes + 3 * eps, side="right")
            beside = column[np.concatenate([below[below >= 0], above[above < len(column)]])]
            counts += (_count_within(column, beside, eps) - 1).tolist()
        chance = np.median(counts or 0)
        # The constant keeps a few rows from passing for a cluster where chance is next to nothing.
        return int(chance + 5 * np.sqrt(chance) + 10)

    @cached_property
    def in_spikes(self) -> Flags:
        """Whether each sampled row's value in each varying column is in a spike."""
        eps = SPIKE_DEVIATIONS * self.jitter
        counts = np.empty(self._sampled.shape)
        for at, column in enumerate(self.columns):
            counts[:, at] = _count_within(column, self._sampled[:, at], eps)
        return counts >= self.beyond_chance(eps)


def _probes(column: Floats) -> Floats:
    return column[:: 1 + len(column) // SAMPLE]


def _spike_deviation(column: Floats, extent: float) -> float | None:
    """Return the standard deviation of a sorted column's spikes, if it has any with a width."""
    probes, widths = _probes(column), extent * WIDTHS
    ties = _count_within(column, probes, 0.0).sum()
    pairs = _count_within(column, probes, widths[:, None]).sum(axis=1) - ties

    # An even background puts twice the pairs within twice the width, so it cancels here. What is
    # left must stand out from chance and from the column's overall shape.
    near, far = pairs[:-4], pairs[2:-2]
    excess = 2 * near - far
    excess[(excess < 6 * np.sqrt(far)) | (excess < near / 6)] = 0
    # The excess levels off beyond a spike's width. Of two scales, the root favours the finer.
    scores = excess / np.sqrt(widths[:-4])
    peak = scores.argmax()
    # Equal values compete as spikes too, as wide as the step to which the column is rounded.
    steps = np.diff(column)
    tie_width = SPIKE_DEVIATIONS * max(FALLBACK * extent, steps[steps > 0].min())
    if scores[peak] <= (ties - len(probes)) / np.sqrt(tie_width):
        return None

    background = (pairs[peak + 4] - pairs[peak + 2]) / widths[peak + 2]
    in_spikes = np.maximum.accumulate(pairs - background * widths)[: peak + 3]
    return np.interp(in_spikes[-1] / 2, in_spikes, widths[: peak + 3]) / MEDIAN_GAP


def _count_within(column: Floats, values: Floats, width: float | Floats) -> Integers:
    above = np.searchsorted(column, values + width, side="right")
    return above - np.searchsorted(column, values - width)
