"""Which valleys of the plot are deeper than chance would make them. See docs/auto.md."""

import numpy as np

from valleys.extract.condensed import Condensed
from valleys.extract.relief import Relief, count_neighbours
from valleys.extract.sizes import span_sizes
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel

# These were fitted to pass the true splits of labelled sets, and hardly any in 2,000 samples of
# one Gaussian or one uniform box. Depths are in units of the roughness.
ANY_SIZE = 0.75  # In an even plane, chance makes valleys of any size this deep,
SMALL_SIZE = 3.8  # and small ones deeper by this many standard errors.
PLANE, CURVE = 0.6, 0.9  # About the narrowness of an even plane, and of a curve.
NARROWING = 4.0  # One gap cuts a curve, so its depths are exp(4 * 0.3), or 3.3, times a plane's.
CERTAIN = 3.4  # The depth of a clear gap 8 times as wide as the valley's steps. It always counts.

# A side may borrow this much depth from the others. With 1.7, ripples of the background that lay
# next to a deep valley became clusters.
BORROWED = 1.4


def real_valleys(tree: Condensed, relief: Relief) -> Flags:
    """Mark the nodes that stand, and that split from another one that does."""
    stands = np.append(False, _depth(tree, relief) > _chance_depth(tree, relief))
    standing = np.zeros(len(tree), np.intp)
    _count_standing(tree.parent, stands, standing, np.zeros(len(tree), np.bool_))
    stands[0] = False
    return stands & (standing[tree.parent] > 1)


def _depth(tree: Condensed, relief: Relief) -> Floats:
    """Return how far each node but the root lies below the saddle at which it splits off."""
    start, stop, parent = tree.start[1:], tree.stop[1:], tree.parent[1:]
    saddle, top = np.log(np.maximum([tree.birth[1:], tree.death[1:]], relief.lowest))
    # Chance leaves ripples at all heights, so a clear drop to the highest one counts as well.
    own = saddle - relief.means(relief.bars, start, stop) + (saddle - top) * 2 / 3
    size = _sizes(tree)
    pooled = np.bincount(parent, own * size)[parent] / np.bincount(parent, size)[parent]
    return np.minimum(pooled, BORROWED * own)


def _chance_depth(tree: Condensed, relief: Relief) -> Floats:
    """Return for each node but the root the greatest depth that an even density would explain."""
    ordering, parent, size = tree.ordering, tree.parent[1:], _sizes(tree)
    whole = np.bincount(parent, size)[parent]

    def around_split(values: Floats) -> Floats:
        # A small valley has too few rows to give its own yardsticks, so all sides give them.
        means = relief.means(values, tree.start[1:], tree.stop[1:])
        return np.bincount(parent, means * size)[parent] / whole

    neighbours = count_neighbours(ordering)
    roughness = around_split((relief.core - relief.ground)[ordering.order])
    # With two or three neighbours hardly a row is a border point, however rough the plot is.
    roughness = np.maximum(roughness, 0.6 / neighbours)
    narrowness = around_split(_narrow_steps(relief, neighbours))
    # A mean over n neighbourhoods errs by 1 / sqrt(n), and the worst of m means by sqrt(log m).
    error = np.sqrt((1 + np.log(whole / size)) * ordering.min_samples / size)
    # Likewise the widest gap grows with the number of places for one, from about e^5 of them on.
    places = np.sqrt(np.maximum(1, np.log(whole / ordering.min_samples) / 5))
    in_plane = roughness * (ANY_SIZE * places + SMALL_SIZE * error)
    return np.minimum(in_plane * np.exp(NARROWING * (narrowness - PLANE)), CERTAIN)


def _narrow_steps(relief: Relief, neighbours: float) -> Floats:
    """Return 1 where the walk goes on from where it just was, as it does in few dimensions."""
    previous, plot = relief.previous, relief.ordering.plot
    steps = (np.arange(len(previous)) - previous < neighbours).astype(float)
    # In rounded data the walk jumps about among ties. Such steps tell nothing: assume the worst.
    tied = (plot[1:] < plot[:-1] * (1 + 1e-6)) & (plot[:-1] < plot[1:] * (1 + 1e-6))
    steps[1:][tied & (previous[1:] != previous[:-1])] = CURVE
    return steps


def _sizes(tree: Condensed) -> Floats:
    """Return the size of each node but the root, with its border points."""
    return span_sizes(tree.ordering.weights, tree.ordering.order, tree.start[1:], tree.stop[1:])


@kernel
def _count_standing(parent: Integers, stands: Flags, standing: Integers, divided: Flags) -> None:
    """Count each node's children that stand: those that are deep, or have a real split inside."""
    for node in range(len(parent) - 1, 0, -1):
        if standing[node] > 1 or divided[node]:
            stands[node] = divided[parent[node]] = True
        if stands[node]:
            standing[parent[node]] += 1
