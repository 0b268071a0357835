"""The modes of one column, and its variance within them. All values here are sorted.

No test has a sharp threshold: evidence counts in part between two limits, so that a few rows more
or less change a result only a little.
"""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats

# The density between two modes, as a share of the lower peak's. Normal modes have a dip from 3.3
# deviations apart, and a gap from 4.1. Stretching a column for less than a gap distorts shapes.
DIP, GAP = 1 / 2, 1 / 4
_BINS = 256
_WINDOWS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48])[:, None]  # In bins.
_STARTS, _STOPS = np.arange(_BINS + 1) - _WINDOWS, np.arange(_BINS + 1) + _WINDOWS
_Z_SCORES = 3.5, 5.0  # The best of all windows on a flat density seldom passes the first.


class Split(NamedTuple):
    """A gap between modes, how sure it is from 0 to 1, and the gaps on each side of it."""

    value: float
    certainty: float
    below: "Split | None"
    above: "Split | None"


def unround(values: Floats, most_copies: int | None = None) -> Floats:
    """Spread the copies of each value evenly over the interval that was rounded to it."""
    levels, counts = np.unique(values, return_counts=True)
    counts, gaps = counts.clip(max=most_copies or len(values)), np.diff(levels)
    typical = np.sort(gaps)[len(gaps) // 2]
    widths = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)).clip(max=typical)
    level = np.repeat(np.arange(len(levels)), counts)
    places = np.arange(len(level)) - (counts.cumsum() - counts)[level] + 0.5
    return levels[level] + widths[level] * (places / counts[level] - 0.5)


def rounding_step(values: Floats) -> float:
    """The step to which most values were rounded, though some have more digits."""
    levels, counts = np.unique(values, return_counts=True)
    is_heap = counts > max(2, len(values) / 100)
    gaps = np.diff(levels[is_heap])
    heaped = gaps.min() * counts[is_heap].sum() / len(values) if len(gaps) > 2 else 0
    return float(max(heaped, np.sort(np.diff(levels))[len(levels) // 10]))


def deepest_valley(values: Floats, share: float) -> tuple[int, float]:
    """Return the values below it, and how sure it is that its density is under this share."""
    below = np.searchsorted(values, np.linspace(values[0], values[-1], _BINS + 1))
    below[-1] = len(values)
    # By width and by edge, the values in the window on each side.
    before, after = below - below[_STARTS.clip(min=0)], below[_STOPS.clip(max=_BINS)] - below
    left = np.maximum.accumulate(before, axis=1)
    right = np.maximum.accumulate(after[:, ::-1], axis=1)[:, ::-1]
    # A valley takes both windows, since chance leaves a single one empty too often. Anscombe's
    # transform gives the difference of two Poisson counts a variance of 1.
    scores = np.sqrt(2 * np.minimum(left, right) + 0.75) - np.sqrt((before + after) / share + 0.75)
    scores = np.where((_STARTS >= 0) & (_STOPS <= _BINS), scores, 0).max(axis=0)
    return int(below[scores.argmax()]), float(np.interp(scores.max(), _Z_SCORES, (0, 1)))


def find_splits(values: Floats) -> Split | None:
    count, certainty = deepest_valley(values, GAP)
    if not certainty:
        return None
    middle = (values[count - 1] + values[count]) / 2
    return Split(middle, certainty, find_splits(values[:count]), find_splits(values[count:]))


def variance_within(values: Floats, split: Split | None, keys: Floats | None = None) -> float:
    """The pooled variance within the modes. ``keys`` are the values on the scale of the splits."""
    whole = float(values.var()) if len(values) else 0.0
    if split is None or not whole:
        return whole
    keys = values if keys is None else keys
    count = int(np.searchsorted(keys, split.value))
    sides = (slice(count), split.below), (slice(count, None), split.above)
    squares = sum(len(keys[at]) * variance_within(values[at], sub, keys[at]) for at, sub in sides)
    return float(whole * (squares / len(values) / whole) ** split.certainty)
