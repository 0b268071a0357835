"""How far the clusters of two labellings of the same rows coincide."""

from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers


def cross_table(one: Integers, other: Integers, weights: Floats | None) -> Any:
    """Add up the rows by pairs of labels, with noise first, as a sparse array of coordinates."""
    from scipy.sparse import csr_array

    weights = np.ones(len(one)) if weights is None else weights
    return csr_array((weights, (one + 1, other + 1))).tocoo()


def jaccard_pairs(
    one: Integers, other: Integers, weights: Floats | None
) -> tuple[Integers, Integers, Floats]:
    """Return the pairs of clusters that share rows, and their intersections over their unions."""
    shared = cross_table(one, other, weights)
    sizes, other_sizes = np.bincount(one + 1, weights), np.bincount(other + 1, weights)
    overlaps = shared.data / (sizes[shared.row] + other_sizes[shared.col] - shared.data)
    is_pair = (shared.row > 0) & (shared.col > 0)
    return shared.row[is_pair] - 1, shared.col[is_pair] - 1, overlaps[is_pair]
