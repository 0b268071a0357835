"""Coordinates in which the points can be counted along a straight line, for any metric."""

from dataclasses import replace

import numpy as np

from valleys.auto.density.nearest import BLOCK, Nearest, has_coordinates
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.search.choice import choose_search

_MOST_CELLS = 1 << 27  # A gigabyte. Data that large and wide has gaps, but no dips to speak of.
_MOST_PIVOTS = 48


def find_coordinates(nearest: Nearest, points: Integers, job: Job) -> Floats | None:
    """Return the coordinates of the points in this order, or None if there are none to be had."""
    space = nearest.space
    if has_coordinates(space):
        is_small = len(points) * space.points.shape[1] <= _MOST_CELLS
        return _gathered(nearest, points, job) if is_small else None
    axes = None if space.is_chunked else _from_pivots(nearest, job)
    return None if axes is None else axes[points]


def _gathered(nearest: Nearest, points: Integers, job: Job) -> Floats:
    axes = np.empty((len(points), nearest.coordinates(points[:1]).shape[1]))

    def fill(start: int, stop: int) -> None:
        axes[start:stop] = nearest.coordinates(points[start:stop])

    job.map(fill, len(points), BLOCK)
    return axes


def _from_pivots(nearest: Nearest, job: Job) -> Floats | None:
    """Place the points by their distances to a few far ones, as FastMap does.

    This is a pivoted Cholesky factor of the Gram matrix, so it is exact for Euclidean distances in
    few columns.
    """
    search = choose_search(replace(nearest.space, weights=None), job)
    sites_of_points = search.sites.of_rows()[nearest.rows]

    def squares_from(point: int) -> Floats:
        sites, distances = search.edges_from(sites_of_points[point])
        squares = np.full(search.sites.size, np.inf)
        with np.errstate(over="ignore"):
            squares[sites] = (distances / np.exp(nearest.unit)) ** 2
        return squares[sites_of_points]

    from_origin = squares_from(0)
    left, axes = from_origin.copy(), np.empty((len(from_origin), 0))
    while axes.shape[1] < _MOST_PIVOTS and left.max() > 1e-12 * from_origin.max():
        pivot = int(left.argmax())
        from_pivot = squares_from(pivot)
        if np.isinf(from_pivot).any():
            return None
        products = (from_origin + from_origin[pivot] - from_pivot) / 2
        axis = (products - np.einsum("ij,j->i", axes, axes[pivot])) / np.sqrt(left[pivot])
        left, axes = left - axis**2, np.column_stack([axes, axis])
    return axes if axes.shape[1] else None
