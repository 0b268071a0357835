"""Which rows are too sparse for the cluster on whose slope they lie. See docs/auto.md."""

import numpy as np

from valleys.extract.relief import Relief
from valleys.runtime.arrays import Flags, Floats, Integers

BODY = 0.6  # A cluster's body ends this far above its valley's mean: at 1.8 times the distance.
TAIL = 1.2  # In a Gaussian, the share of rows beyond z deviations is about exp(-TAIL * z).
HEAVY = 5.0  # A tail is background if it has this many times as many, and SURE * sqrt(n) more.
SURE = 0.3
DEVIATIONS = np.arange(0, 20, 0.05)  # The cuts to choose from.


def find_noise(relief: Relief, labels: Integers, floors: Floats) -> Flags:
    """Mark the rows that lie farther above their clusters than the tail of a Gaussian would.

    ``floors`` has the mean of the bars in each cluster's valley.
    """
    weights = (labels >= 0) * (1.0 if relief.ordering.weights is None else relief.ordering.weights)
    deviations = _deviations(relief.ground, labels.clip(0), floors, weights)
    bins = (deviations / DEVIATIONS[1]).clip(0, len(DEVIATIONS) - 1).astype(np.intp)
    beyond = np.bincount(bins, weights, len(DEVIATIONS))[::-1].cumsum()[::-1] / weights.sum()
    expected = np.exp(-TAIL * DEVIATIONS)
    has_background = (beyond - HEAVY * expected).max() > SURE / np.sqrt(len(labels))
    # With no background to cut away, only the rows that are beyond all doubt go.
    surplus = beyond - (1 if has_background else HEAVY) * expected
    return (bins >= surplus.argmax()) & (surplus.max() > 0)


def _deviations(ground: Floats, labels: Integers, floors: Floats, weights: Floats) -> Floats:
    """Return each row's height above the body of its cluster, over the bodies' mean deviation."""
    body = weights * (ground < floors[labels] + BODY)
    sums, sizes = np.bincount(labels, ground * body), np.bincount(labels, body)
    levels = np.divide(sums, sizes, out=floors.copy(), where=sizes > 0)
    spread = 1.25 * np.average(np.abs(ground - levels[labels]), weights=body) + 0.01
    # A pile of copies lies far below everything else, and must not make noise of all around it.
    levels = np.maximum(levels, sums.sum() / sizes.sum())
    return (ground - levels[labels]) / spread
