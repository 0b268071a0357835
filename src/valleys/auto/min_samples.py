"""The ``min_samples`` of the ordering that ``cluster`` returns."""

from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.space.checks import is_sparse
from valleys.space.space import column_bounds

GIANTS = 4  # So many of the heaviest rows do not sway the typical weight.


def default_min_samples(
    points: Any, weights: Floats | None = None, copies: Integers | None = None
) -> int:
    """Return the ``min_samples`` that ``cluster`` uses for these checked points.

    ``copies`` says how often each distinct row occurs, if that is known.
    """
    count = _weight_for(points.shape[0], weights, _typical_copies(points, copies))
    if weights is not None and count <= 0.5:
        raise ValueError(
            f"A weight counts copies of its row, and these average only {weights.mean():.3g}. "
            "Divide sample_weight by its mean."
        )
    return round(count) if weights is None else min(round(count), max(1, int(weights.sum())))


def exceeds_default(min_samples: int, points: Any, weights: Floats | None) -> bool:
    """Tell whether a user chose more than the default. Copies are counted only if that matters."""
    n_rows = points.shape[0]
    return min_samples > max(5, round(_weight_for(n_rows, weights, 1))) and min_samples > round(
        _weight_for(n_rows, weights, _typical_copies(points))
    )


def _weight_for(n_rows: float, weights: Floats | None, copies: float) -> float:
    weight = _typical_weight(weights)
    n_rows = n_rows if weights is None else min(n_rows, weights.sum() / weight)
    # More neighbours smooth the plot, but blur narrow gaps. Past 16 they cost more than they give.
    neighbours = min(max(4, 0.75 * (n_rows / copies) ** (1 / 3)), 16, n_rows / 3)
    # Copies say nothing new about the density, but a few piles of them must remain apart.
    return weight * max(neighbours, min(neighbours * copies, n_rows / 20), min(2, n_rows))


def _typical_weight(weights: Floats | None) -> float:
    """Return the mean weight of the rows that have any."""
    if weights is None or not weights.any():
        return 1.0
    weights = weights[weights > 0]
    rank = -1 - min(GIANTS, len(weights) // 20)
    return float(weights.clip(max=np.partition(weights, rank)[rank]).mean())


def _typical_copies(points: Any, copies: Integers | None = None) -> float:
    """Return how often the median distinct row occurs. One huge pile does not sway that."""
    copies = _count_copies(points) if copies is None else copies
    return 1.0 if 2 * np.count_nonzero(copies > 1) < len(copies) else float(np.median(copies))


def _count_copies(points: Any) -> Integers:
    low, high = column_bounds(points)
    # Each column in its own unit, or a date in nanoseconds would drown all others in the sum.
    extents = np.where(np.isfinite(high) & (high > low), high / 2 - low / 2, 1).clip(min=1e-300)
    mix = np.random.default_rng(0).random(len(extents)) / len(extents) / extents
    # Equal rows have equal sums, and others hardly ever. Unlike BLAS, einsum adds all rows alike.
    sums = points @ mix if is_sparse(points) else np.einsum("ij,j->i", points, mix)
    # A precomputed matrix can hold inf. As NaN, such sums all count as distinct.
    sums = np.asarray(np.where(np.isinf(sums), np.nan, sums))
    return np.unique_counts(sums).counts
