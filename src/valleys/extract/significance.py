"""Which valleys of the plot are deeper than chance would make them. See docs/auto.md."""

import numpy as np

from valleys.extract.condensed import Condensed, leaves_early
from valleys.extract.relief import Relief, count_neighbours
from valleys.extract.sizes import span_sizes
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel

# These were fitted to pass the true splits of labelled sets, and hardly any in samples of one
# Gaussian or one uniform box. Depths are in units of the roughness.
ANY_SIZE = 1.2  # In an even plane, chance makes valleys of any size this deep,
SMALL_SIZE = 4.0  # and small ones deeper by this many standard errors.
PLANE, CURVE = 0.33, 0.6  # About the narrowness of an even plane, and of a curve.
OFFSET = 0.12  # Depths go as the square of narrowness plus this: one gap cuts a curve.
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
    saddle, top = relief.death[parent], relief.death[1:]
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
    roughness = around_split(relief.core - relief.ground)
    # With two or three neighbours hardly a row is a border point, however rough the plot is.
    roughness = np.maximum(roughness, 0.6 / neighbours)
    narrowness = around_split(_cut_off(relief))
    # A mean over n neighbourhoods errs by 1 / sqrt(n), and the worst of m means by sqrt(log m).
    error = np.sqrt((1 + np.log(whole / size)) * ordering.min_samples / size)
    # Likewise the deepest valley grows with the number of places for one, from e^5 of them on.
    places = np.sqrt(max(1, np.log(len(ordering) / neighbours) / 5))
    in_plane = roughness * places * (ANY_SIZE + SMALL_SIZE * error)
    return np.minimum(in_plane * ((narrowness + OFFSET) / (PLANE + OFFSET)) ** 2, CERTAIN)


def _cut_off(relief: Relief) -> Floats:
    """Return 1 for each row that, at its core distance, is joined to under two neighbourhoods.

    The fewer the dimensions, the more rows are cut off like that: there are fewer ways round a gap.
    """
    ordering = relief.ordering
    # In rounded data, neighbourhoods tie and join at once. That tells nothing: assume the worst.
    heights = relief.core.round(6)
    is_tied = _is_common(heights, 2 + len(ordering) / count_neighbours(ordering) / 2)
    return np.where(is_tied, CURVE, leaves_early(ordering, relief.mutual, 2 * ordering.min_samples))


def _is_common(values: Floats, times: float) -> Flags:
    """Mark the values that occur more than so many times."""
    # A common value has common low bits. Counting those first leaves few values to sort.
    low_bits = values.view(np.int64) & 0xFFF
    suspects, counts = np.unique_counts(values[(np.bincount(low_bits) > times)[low_bits]])
    return np.isin(values, suspects[counts > times])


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
