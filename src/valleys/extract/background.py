"""Which rows are too sparse for the cluster on whose slope they lie. See docs/auto.md."""

import numpy as np

from valleys.extract.relief import Relief, count_neighbours
from valleys.runtime.arrays import Flags, Floats, Integers

BODY = 0.6  # A cluster's body ends this far above its valley's floor: at 1.8 times the distance.
LEAST_SPREAD = 0.1  # On a lattice the heights have none.
TAIL = 2  # The tail starts this many deviations above the body.
OUTLIER = 8  # A row this many above it is always noise.
STEP = 0.05
CUTS = np.arange(0, OUTLIER + STEP, STEP)

# The share of a cluster's own rows that lie beyond each cut. The first is about the most that a
# Gaussian in the plane has. The second put the cut best, on labelled sets that have a background.
GAUSSIAN_TAIL = np.where(CUTS < TAIL, 1, np.exp(-0.5 - 0.6 * CUTS))
USUAL_TAIL = np.exp(-1.2 * CUTS)


def find_noise(relief: Relief, labels: Integers, start: Integers, stop: Integers) -> Flags:
    """Mark the rows that lie too far above their clusters, whose valleys have these spans."""
    ordering = relief.ordering
    # A pile of copies has no density to speak of. Weights have shaped the heights already, and if
    # they counted again, a few heavy rows would make noise of all the others.
    counted = (labels >= 0) & (ordering.core_distances > 0)
    if ordering.weights is not None:
        counted &= ordering.weights > 0
    deviations = _deviations(relief.ground, labels.clip(0), _floors(relief, start, stop), counted)
    bins = (deviations / STEP).clip(0, len(CUTS) - 1).astype(np.intp)
    beyond = np.bincount(bins[counted], minlength=len(CUTS))[::-1].cumsum()[::-1] / len(labels)
    # The margin is two standard errors of a share of a few percent.
    is_heavy = (beyond - GAUSSIAN_TAIL).max() > 0.3 / np.sqrt(len(labels))
    if is_heavy and _is_scattered(relief, np.flatnonzero(counted & (deviations >= TAIL))):
        # There is a background. Cut where it begins to outnumber the clusters' own tails.
        return bins >= (beyond - USUAL_TAIL).argmax()
    return deviations >= OUTLIER


def _floors(relief: Relief, start: Integers, stop: Integers) -> Floats:
    """Return the log of each valley's harmonic mean, which the background in it hardly raises."""
    spans = np.column_stack([start, stop]).ravel()
    bars = relief.bars[relief.ordering.order]
    middle = (bars.min() + bars.max()) / 2  # Keeps the powers in range.
    sums = np.add.reduceat(np.append(np.exp(middle - bars), 0), spans)[::2]
    return middle + np.log((stop - start) / sums)


def _is_scattered(relief: Relief, rows: Integers) -> bool:
    """Tell rows that lie at random from the evenly spaced end of a curve that thins out."""
    roughness = np.mean(relief.core[rows] - relief.ground[rows])
    # Backgrounds measured 0.3 to 1.2 on this scale, and the arms of spirals 0.1.
    return bool(roughness * np.sqrt(count_neighbours(relief.ordering)) > 0.2)


def _deviations(ground: Floats, labels: Integers, floors: Floats, counted: Flags) -> Floats:
    """Return each row's height above the body of its cluster, in units of the bodies' spread."""
    in_body = np.flatnonzero(counted & (ground < (floors + BODY)[labels]))
    owners, heights = labels[in_body], ground[in_body]
    sums, sizes = np.bincount(owners, heights, len(floors)), np.bincount(owners, None, len(floors))
    levels, spread = np.divide(sums, sizes, out=floors.copy(), where=sizes > 0), LEAST_SPREAD
    if len(owners):
        # That is the standard deviation, were the heights normal.
        spread = max(spread, 1.25 * np.abs(heights - levels[owners]).mean())
        # Noise is also sparse for the data as a whole, which spares what surrounds a sharp peak.
        levels = np.maximum(levels, heights.mean())
    return (ground - levels[labels]) / spread
