"""The local models of the three methods, and the (level, length) pair that each gives two rows.

A model's arrays have the rows on their first axis. In its *tiled* form they have the tiles there,
and a tile's rows on the last axis. No pair's level is below the local dimension of either row.
"""

from typing import Any, NamedTuple

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import by_type, inline
from valleys.runtime.lanes import (
    ALL,
    Lanes,
    greatest,
    larger,
    least,
    load,
    smaller,
    spread,
    store,
    where,
)

# The rounding error of a squared sine that is computed from cosines.
SINE_ERROR = 1e-13


class HiSCModel(NamedTuple):
    points: Floats
    dimensions: Floats
    narrow: Integers  # (row, column): 0 or 1
    tolerance: float

    def measure(self, row: int, tiles: "HiSCModel", tile: int, _: Floats) -> tuple[Lanes, Lanes]:
        dimension = along = across_own = across_other = spread(0.0)
        for column in range(self.points.shape[1]):
            square = _squared_gap(self, row, tiles, tile, column)
            own, other = _narrow_masks(self, row, tiles, tile, column)
            dimension = where(own & other, dimension, dimension + 1.0)
            along = where(own & other, along, along + square)
            across_own = where(own, across_own + square, across_own)
            across_other = where(other, across_other + square, across_other)
        apart = larger(across_own, across_other) ** 0.5 > self.tolerance
        return where(apart, dimension + 1.0, dimension), along**0.5


class DiSHModel(NamedTuple):
    points: Floats
    dimensions: Floats
    narrow: Integers  # (row, column): 0 or 1
    eps: float

    def measure(self, row: int, tiles: "DiSHModel", tile: int, _: Floats) -> tuple[Lanes, Lanes]:
        dimension = along = across = spread(0.0)
        for column in range(self.points.shape[1]):
            square = _squared_gap(self, row, tiles, tile, column)
            own, other = _narrow_masks(self, row, tiles, tile, column)
            dimension = where(own & other, dimension, dimension + 1.0)
            along = where(own & other, along, along + square)
            across = where(own & other, across + square, across)
        # One subspace includes the other exactly if together they span no more than the larger.
        nested = dimension == larger(load(tiles.dimensions, (tile, 0)), self.dimensions[row])
        apart = nested & (across**0.5 > 2 * self.eps)
        return where(apart, dimension + 1.0, dimension), along**0.5


class HiCOModel(NamedTuple):
    points: Floats
    dimensions: Floats
    strong: Floats  # (row, vector, column): orthonormal, and zero past the row's dimension
    delta: float

    def measure(
        self, row: int, tiles: "HiCOModel", tile: int, cosines: Floats
    ) -> tuple[Lanes, Lanes]:
        columns, stride = self.points.shape[1], 2 * self.strong.shape[1]
        squares = spread(0.0)
        for column in range(columns):
            squares = squares + _squared_gap(self, row, tiles, tile, column)
        own, others = spread(self.dimensions[row]), load(tiles.dimensions, (tile, 0))
        # Where either row spans everything, so does the pair, and its vectors are not kept.
        if self.dimensions[row] == columns or least(others) == columns:
            return spread(float(columns)), squares**0.5

        own_count = int(self.dimensions[row])
        other_count = int(greatest(where(others < columns, others, 0.0)))
        for first in range(own_count):
            for second in range(other_count):
                cosine = spread(0.0)
                for column in range(columns):
                    vectors = load(tiles.strong, (tile, second, column, 0))
                    cosine = cosine + vectors * self.strong[row, first, column]
                store(cosines, (first * stride + second, 0), cosine)
        own_side, other_side = (own_count, stride), (other_count, 1)
        level = larger(
            own + _count_new_directions(cosines, own_side, other_side, others, self.delta),
            others + _count_new_directions(cosines, other_side, own_side, own, self.delta),
        )
        return smaller(level, columns), squares**0.5


Model = HiSCModel | DiSHModel | HiCOModel


@by_type
def measure(model: Model, row: int, tiles: Any, tile: int, scratch: Floats) -> tuple[Lanes, Lanes]:
    """Return the levels and the lengths from one row to the rows of a tile."""
    return model.measure(row, tiles, tile, scratch)


@inline
def _count_new_directions(
    cosines: Floats, basis: tuple[int, int], vectors: tuple[int, int], valid: Lanes, delta: float
) -> Lanes:
    """Count the vectors that Gram-Schmidt adds to a basis: those whose residual exceeds delta.

    It needs only the cosines between the two sets, which so serve both directions. ``basis`` and
    ``vectors`` give each side's count and its stride in the cosines. The added directions'
    cosines follow those of the basis, and are zero in the lanes that did not add one.
    """
    (size, basis_stride), (count, stride) = basis, vectors
    added = spread(0.0)
    for vector in range(count):
        end = (size + vector) * basis_stride
        here = vector * stride
        squared_sine = 1.0 - _dot(cosines, here, here, size + vector, basis_stride)
        is_new = (squared_sine > larger(delta * delta, SINE_ERROR)) & (valid > vector)
        added = where(is_new, added + 1.0, added)
        scale = where(is_new, -1.0 / squared_sine**0.5, 0.0)
        for later in range(vector + 1, count):
            # The vectors are orthogonal, so a later one meets only the part that was taken off.
            overlap = _dot(cosines, here, later * stride, size + vector, basis_stride)
            store(cosines, (end + later * stride, 0), overlap * scale)
    return added


@inline
def _dot(cells: Floats, first: int, second: int, count: int, stride: int) -> Lanes:
    total = spread(0.0)
    for step in range(count):
        at = step * stride
        total = total + load(cells, (first + at, 0)) * load(cells, (second + at, 0))
    return total


@inline
def _squared_gap(model: Model, row: int, tiles: Model, tile: int, column: int) -> Lanes:
    gap = load(tiles.points, (tile, column, 0)) - model.points[row, column]
    return gap * gap


@inline
def _narrow_masks(model: Any, row: int, tiles: Any, tile: int, column: int) -> tuple[int, int]:
    """Return the lanes in which the row, and in which the tile's own row, is narrow here."""
    return ALL * model.narrow[row, column], load(tiles.narrow, (tile, column, 0)) != 0
