"""Piles of copies and near copies, and a yardstick of density that they do not spoil.

GLOSH and the strengths compare a row with the densest place of its cluster. A pile is endlessly
dense, or nearly so, and beside it all other rows would look alike.
"""

import numpy as np

from valleys.runtime.arrays import Floats, Integers

# Near copies are so many times closer together than the rows at these quantiles. The second finds
# them where they are most of the rows.
MEDIAN, TIGHT = 0.5, 10
HIGH, VERY_TIGHT = 0.9, 1000
# In a cluster with piles, this quantile of the other rows stands for its densest place.
_LOW = 0.1


def core_yardsticks(cores: Floats, owners: Integers, weights: Floats, count: int) -> Floats:
    """Return each cluster's least core distance, or a low one of its other rows if it has piles."""
    least = np.full(count, np.inf)
    np.minimum.at(least, owners, cores)
    # Counting spares most clusters the sort.
    has_piles, totals = least == 0, np.bincount(owners, weights, count)
    for share, factor in (MEDIAN, TIGHT), (HIGH, VERY_TIGHT):
        is_sparse = cores / factor > least[owners]
        has_piles |= np.bincount(owners, weights * is_sparse, count) > totals * (1 - share)

    rows = np.flatnonzero(has_piles[owners] & np.isfinite(cores) & (weights > 0))
    rows = rows[sort_by(owners[rows], cores[rows])]
    cores, owners, weights = cores[rows], owners[rows], weights[rows]
    median, high = (_quantiles(cores, owners, weights, count, share) for share in (MEDIAN, HIGH))
    others = cores > np.maximum(median / TIGHT, high / VERY_TIGHT)[owners]
    low = _quantiles(cores[others], owners[others], weights[others], count, _LOW)
    return np.where(low < np.inf, low, least)


def sort_by(owners: Integers, values: Floats) -> Integers:
    """As ``np.lexsort``, in a third of the time: narrow whole numbers get a radix sort."""
    order, narrow = np.argsort(values), np.min_scalar_type(owners.max(initial=0))
    return order[np.argsort(owners[order].astype(narrow), kind="stable")]


def _quantiles(
    values: Floats, owners: Integers, weights: Floats, count: int, share: float
) -> Floats:
    """By owner, of values that are sorted by owner and size. An owner without any gets inf."""
    totals = np.bincount(owners, weights, count)
    places = np.searchsorted(np.cumsum(weights), np.cumsum(totals) - (1 - share) * totals)
    return np.append(values, np.inf)[np.where(totals > 0, places, -1)]
