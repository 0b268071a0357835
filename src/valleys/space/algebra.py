"""Linear algebra with the same bits everywhere. BLAS rounds by processor, threads and shape."""

import numpy as np

from valleys.runtime.arrays import Floats, read_only
from valleys.runtime.kernel import kernel

_BLOCK = 256  # Terms of a sum that stay in the cache, and are added up before they join the rest.
_FLAT = 1e-12  # A column that keeps less of its variance beside the others depends on them.
_NEGATIVE = 1e-8  # Rounding leaves less than this share of a semidefinite matrix unexplained.


def multiply(left: Floats, right: Floats) -> Floats:
    """``left @ right``, with each sum taken from left to right."""
    products = np.zeros((len(left), right.shape[1]))
    left, right = (read_only(np.ascontiguousarray(one, float)) for one in (left, right))
    _add_products(left, right, products)
    return products


def covariance(points: Floats) -> Floats:
    centred, total = points - points.mean(axis=0), np.zeros((points.shape[1],) * 2)
    for start in range(0, len(points), _BLOCK):
        total += multiply(centred[start : start + _BLOCK].T, centred[start : start + _BLOCK])
    return total / max(1, len(points) - 1)


def factorise(matrix: Floats) -> Floats | None:
    """A square F with ``F @ F.T == matrix``, by Cholesky's method; None if there is none."""
    units = _units(matrix)
    rest, factor = (matrix + matrix.T) / 2 / np.outer(units, units), np.zeros(matrix.shape)
    for column in range(len(rest)):
        pivot = rest.diagonal().argmax()
        if rest[pivot, pivot] <= np.finfo(float).eps * len(rest):
            break
        factor[:, column] = rest[pivot] / np.sqrt(rest[pivot, pivot])
        rest -= np.outer(factor[:, column], factor[:, column])
        rest[pivot] = rest[:, pivot] = 0
    return None if np.abs(rest).max() > _NEGATIVE else units[:, None] * factor


def invert(matrix: Floats) -> Floats | None:
    """Invert a covariance, leaving out its flat directions. None if it is no covariance.

    That is done to the correlations, so that columns in very different units stay accurate.
    """
    units = np.outer(*[_units(matrix)] * 2)
    swept, is_flat = _sweep((matrix + matrix.T) / 2 / units)
    if np.abs(swept[np.ix_(is_flat, is_flat)]).max(initial=0) > _NEGATIVE:
        return None
    inverse = np.where(is_flat | is_flat[:, None], 0, -swept)
    if is_flat.any():
        # Each flat column, less its regression on the others, is a direction without variance.
        flats = np.where(is_flat[:, None], np.eye(len(swept)), -swept)[:, is_flat]
        overlaps = -_sweep(multiply(flats.T, flats))[0]
        projection = np.eye(len(swept)) - multiply(multiply(flats, overlaps), flats.T)
        inverse = multiply(multiply(projection, inverse), projection)
    return inverse / units


def _units(matrix: Floats) -> Floats:
    return np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))


def _sweep(matrix: Floats) -> tuple[Floats, np.ndarray]:
    """Gauss-Jordan elimination, largest pivot first. Also flags the columns that were left.

    Among the others the result is minus the inverse, and between the two kinds the regression.
    """
    is_left = np.ones(len(matrix), bool)
    while is_left.any():
        pivot = np.where(is_left, matrix.diagonal(), -np.inf).argmax()
        row, size = matrix[pivot].copy(), matrix[pivot, pivot]
        if size <= _FLAT * len(matrix):
            break
        matrix -= np.outer(row, row / size)
        matrix[pivot] = matrix[:, pivot] = row / size
        matrix[pivot, pivot], is_left[pivot] = -1 / size, False
    return matrix, is_left


@kernel
def _add_products(left: Floats, right: Floats, products: Floats) -> None:
    for row in range(len(left)):
        for inner in range(len(right)):
            value = left[row, inner]
            for column in range(right.shape[1]):
                products[row, column] += value * right[inner, column]
