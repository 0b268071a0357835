"""Which rows are too sparse for the cluster on whose slope they lie."""

import numpy as np

from valleys.extract.relief import Relief
from valleys.runtime.arrays import Flags, Floats, Integers

BODY = 0.6  # A cluster's body ends this far above its valley's mean: at 1.8 times the distance.
BELL = 1.0
HEAVY = 2.5  # No tail of a Gaussian mixture that we tried was this many times the expected one.
STEPS = np.arange(0, 20, 0.05)


def find_noise(relief: Relief, labels: Integers, in_valley: Flags) -> Flags:
    """Mark the rows, by position, that lie farther out than the tail of a bell would reach."""
    ground = relief.ground
    valley = _cluster_means(ground, labels, relief.weights * in_valley)
    body = relief.weights * (ground < valley[labels] + BODY)
    levels = _cluster_means(ground, labels, body)
    spread = 1.25 * np.average(np.abs(ground - levels[labels]), weights=body) + 0.01
    # A pile of copies has a level far below all others, which must not make noise of its surround.
    levels = np.maximum(levels, np.average(ground, weights=body))
    steps = ((ground - levels[labels]) / (spread * STEPS[1])).clip(0, len(STEPS) - 1).astype(int)

    beyond = np.bincount(steps, relief.weights, len(STEPS))[::-1].cumsum()[::-1]
    beyond /= relief.weights.mean()
    expected = len(labels) * np.exp(-BELL * STEPS)
    has_background = (beyond - HEAVY * expected).max() > 0.3 * np.sqrt(len(labels))
    surplus = beyond - (1 if has_background else HEAVY) * expected
    return (steps >= surplus.argmax()) & (surplus.max() > 0)


def _cluster_means(values: Floats, labels: Integers, weights: Floats) -> Floats:
    return np.bincount(labels, values * weights) / np.bincount(labels, weights)
