"""Which rows are too sparse for the cluster on whose slope they lie. See docs/auto.md."""

import numpy as np

from valleys.extract.relief import Relief
from valleys.runtime.arrays import Flags, Floats, Integers

BODY = 0.6  # A cluster's body ends this far above its valley's mean: at 1.8 times the distance.
STEP = 0.05
CUTS = np.arange(0, 20, STEP)  # In deviations above the body.

# The share of a cluster's own rows that lie beyond each cut. The first is the most that a Gaussian
# in the plane has; below two deviations, a steady slope can have any share. The second is what
# clusters in a background had in the labelled sets, give or take a factor of two.
GAUSSIAN_TAIL = np.where(CUTS < 2, 1, np.exp(-0.5 - 0.6 * CUTS))
USUAL_TAIL = np.exp(-1.2 * CUTS)


def find_noise(relief: Relief, labels: Integers, floors: Floats) -> Flags:
    """Mark the rows that lie too far above their clusters, whose valleys are at ``floors``."""
    weights = (labels >= 0) * (1.0 if relief.ordering.weights is None else relief.ordering.weights)
    deviations = _deviations(relief.ground, labels.clip(0), floors, weights)
    bins = (deviations / STEP).clip(0, len(CUTS) - 1).astype(np.intp)
    beyond = np.bincount(bins, weights, len(CUTS))[::-1].cumsum()[::-1]
    beyond /= beyond[0]
    surplus = beyond - GAUSSIAN_TAIL
    # A surplus of two standard errors, on a share of a few percent, is a background. It reaches
    # into the clusters' tails, so the cut moves in. Otherwise only the outliers go.
    if surplus.max() > 0.3 / np.sqrt(len(labels)):
        surplus = beyond - USUAL_TAIL
    return (bins >= surplus.argmax()) & (surplus.max() > 0)


def _deviations(ground: Floats, labels: Integers, floors: Floats, weights: Floats) -> Floats:
    """Return each row's height above the body of its cluster, in units of the bodies' spread."""
    body = weights * (ground < floors[labels] + BODY)
    sums, sizes = np.bincount(labels, ground * body), np.bincount(labels, body)
    levels = np.divide(sums, sizes, out=floors.copy(), where=sizes > 0)
    # That is the standard deviation, were the heights normal. On a lattice they have no spread.
    spread = max(1.25 * np.average(np.abs(ground - levels[labels]), weights=body), 0.05)
    # A pile of copies lies far below everything else, and must not make noise of all around it.
    levels = np.maximum(levels, sums.sum() / sizes.sum())
    return (ground - levels[labels]) / spread
