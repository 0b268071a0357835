"""Which valleys of the plot are deeper than chance would make them."""

import numpy as np

from valleys.extract.condensed import Condensed
from valleys.extract.relief import Relief
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel

# The three constants trace the upper edge of the valleys in 250 samples of one Gaussian or one
# uniform box, with 50 to 600,000 rows and 1 to 10 columns. docs/auto.md has the formula.
LARGE_DEPTH = 0.9  # Chance makes valleys of any size this deep, in units of the roughness.
SMALL_DEPTH = 2.7  # And small ones this much deeper.
NARROWING = 4.0  # Along a curve one gap cuts the data, so the depths are three times a plane's.
PLANE = 0.6  # About the narrowness of an even plane. A curve has 0.9, ten columns 0.2.


def real_valleys(tree: Condensed, relief: Relief) -> Flags:
    """Mark the nodes that come from a split with at least two significant sides."""
    stands = np.append(True, depth_over_chance(tree, relief) > 1)
    standing = np.zeros(len(tree), np.intp)
    _count_standing(tree.parent, stands, standing, np.zeros(len(tree), np.bool_))
    return stands & (standing[tree.parent] > 1) & (tree.parent >= 0)


def depth_over_chance(tree: Condensed, relief: Relief) -> Floats:
    """Return the mean depth of each node but the root, over the most that chance explains."""
    min_samples, parent = tree.ordering.min_samples, tree.parent[1:]
    neighbours = max(2, min_samples / relief.weights.mean())
    spans = tree.start, tree.stop
    saddle = np.log(np.maximum(tree.birth[1:], relief.lowest))
    depth = saddle - relief.means(relief.ground, *spans)[1:]

    # Both yardsticks are read from the parent, as a small valley has too few rows to give them.
    roughness = relief.means(relief.core - relief.ground, *spans)[parent] + 0.1 / neighbours
    # The fewer directions the data has, the more often the walk goes on from where it just was.
    just_left = np.arange(len(relief.previous)) - relief.previous < neighbours
    narrowness = relief.means(just_left, *spans)[parent]

    # The mean of n independent rows errs by 1 / sqrt(n), and the worst of m means by sqrt(log m).
    size = tree.size[1:]
    luck = np.sqrt((1 + np.log(tree.size[parent] / size)) * min_samples / size)
    chance = (LARGE_DEPTH + SMALL_DEPTH * luck) * np.exp(NARROWING * (narrowness - PLANE))
    return depth / (roughness * chance)


@kernel
def _count_standing(parent: Integers, stands: Flags, standing: Integers, divided: Flags) -> None:
    """Count each node's children that stand: those that are deep, or have a real split inside."""
    for node in range(len(parent) - 1, 0, -1):
        if standing[node] > 1 or divided[node]:
            stands[node] = divided[parent[node]] = True
        if stands[node]:
            standing[parent[node]] += 1
