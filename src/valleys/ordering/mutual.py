"""The ordering from which HDBSCAN* reads its hierarchy of mutual reachability."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from valleys.ordering.optics import order_space
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.space.checks import check_distances, is_sparse
from valleys.space.space import Space

_TILE = 256  # A tile and its mirror image stay in the cache.


def order_mutually(
    space: Space, min_samples: int, alpha: float, max_distance: float, job: Job, approximate: bool
) -> Ordering:
    """Order the rows for edges that cost the larger of ``distance / alpha`` and both cores.

    With a ``max_distance`` above 0, the parts that cannot reach each other join at that height,
    or at the highest finite one if that is more.
    """
    ordering = order_space(space, min_samples, np.inf, job, approximate=approximate, alpha=alpha)
    if alpha != 1:
        ordering = _with_heights(ordering, lambda heights: heights / alpha)
    if max_distance:
        heights = np.append(ordering.reachability, ordering.core_distances)
        top = heights[heights < np.inf].max(initial=max_distance)
        ordering = _with_heights(ordering, lambda heights: np.minimum(heights, top))
        ordering.reachability[ordering.order[0]] = np.inf
        ordering.border_distances[ordering.border_source < 0] = np.inf
    return ordering


def _with_heights(ordering: Ordering, change: Callable[[Floats], Floats]) -> Ordering:
    return replace(
        ordering,
        reachability=change(ordering.reachability),
        core_distances=change(ordering.core_distances),
        border_distances=change(ordering.border_distances),
    )


def check_symmetric(data: Any) -> Any:
    """Return a precomputed matrix that is symmetric. Differences from rounding are evened out."""
    matrix = check_distances(data)
    if is_sparse(matrix):
        mirror = matrix.T.tocsr()
        matrix = mirror.T.tocsr()  # Transposing sorts the rows, sooner than a sort does.
        if not all(map(np.array_equal, *((m.indptr, m.indices) for m in (matrix, mirror)))):
            raise ValueError(
                "The precomputed distance matrix must be symmetric for HDBSCAN, but some values "
                "are stored in one direction only. For a neighbour graph, pass X.maximum(X.T)."
            )
        _is_mirrored(matrix.data, mirror.data)
        matrix.data = np.maximum(matrix.data, mirror.data)
        return matrix
    cuts = [slice(start, start + _TILE) for start in range(0, len(matrix), _TILE)]
    tiles = [
        _is_mirrored(matrix[rows, columns], matrix[columns, rows].T)
        for number, rows in enumerate(cuts)
        for columns in cuts[number:]
    ]
    return matrix if all(tiles) else np.maximum(matrix, matrix.T)


def _is_mirrored(values: Any, mirrored: Any) -> bool:
    """Whether the values equal their mirror images. It is an error if they are not even close."""
    if np.array_equal(values, mirrored):
        return True
    # Distances from dot products keep only half of their digits.
    share = np.sqrt(np.finfo(values.dtype if values.dtype.kind == "f" else float).eps)
    largest = values[values < np.inf].max(initial=0)
    is_far = ~np.isclose(values, mirrored, rtol=8 * share, atol=share * largest)
    if is_far.any():
        raise ValueError(
            "The precomputed distance matrix must be symmetric for HDBSCAN, but it has the values "
            f"{values[is_far][0]:g} and {mirrored[is_far][0]:g} for one pair of rows."
        )
    return False
