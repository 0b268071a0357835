"""The local models of the three methods, and the (level, length) pair that each gives two rows.

A model's arrays have the rows on their first axis. In its *tiled* form they have the tiles there,
and a tile's rows on the last axis. No pair's level is below the local dimension of either row.
"""

from typing import Any, NamedTuple

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import by_type, inline
from valleys.runtime.simd import (
    ALL,
    Lanes,
    greatest,
    larger,
    least,
    load,
    smaller,
    spread,
    square_root,
    store,
    where,
)

# The rounding error of a squared sine that is computed from cosines.
SINE_ERROR = 1e-13
LEVEL, LENGTH = 0, 1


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
        apart = square_root(larger(across_own, across_other)) > self.tolerance
        return where(apart, dimension + 1.0, dimension), square_root(along)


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
        apart = nested & (square_root(across) > 2 * self.eps)
        return where(apart, dimension + 1.0, dimension), square_root(along)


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
        grown = where(others < columns, own, columns)
        own_side = Side(int(self.dimensions[row]), stride, own)
        other_side = Side(int(greatest(where(grown < columns, others, 0.0))), 1, others)

        # Each row's subspace grows by the other's vectors. One table of cosines serves both ways.
        for vector in range(other_side.size):
            _store_cosines(self, row, tiles, tile, vector, cosines, own_side)
            grown = grown + _grows(cosines, own_side, other_side, vector, self.delta)
            if least(grown) >= columns:
                break
        if least(grown) < columns:
            for vector in range(own_side.size):
                others = others + _grows(cosines, other_side, own_side, vector, self.delta)
        return smaller(larger(grown, others), columns), square_root(squares)


class Side(NamedTuple):
    """One row's strong vectors in the table of cosines, whose cells are rows of lanes."""

    size: int  # The most vectors in any lane.
    stride: int
    sizes: Lanes


Model = HiSCModel | DiSHModel | HiCOModel


@by_type
def measure(model: Model, row: int, tiles: Any, tile: int, scratch: Floats) -> tuple[Lanes, Lanes]:
    """Return the levels and the lengths from one row to the rows of a tile."""
    return model.measure(row, tiles, tile, scratch)


@inline
def precedes(level: Lanes, length: Lanes, other_level: Lanes, other_length: Lanes) -> int:
    """Pairs compare by level first."""
    return (level < other_level) | ((level == other_level) & (length < other_length))


@inline
def _store_cosines(
    model: HiCOModel, row: int, tiles: Any, tile: int, vector: int, cosines: Floats, own: Side
) -> None:
    """Store the cosines between one vector of the tile's rows and all of the row's own."""
    for own_vector in range(own.size):
        cosine = spread(0.0)
        for column in range(model.points.shape[1]):
            parts = load(tiles.strong, (tile, vector, column, 0))
            cosine = cosine + parts * model.strong[row, own_vector, column]
        store(cosines, (own_vector * own.stride + vector, 0), cosine)


@inline
def _grows(cosines: Floats, basis: Side, vectors: Side, vector: int, delta: float) -> Lanes:
    """Take one step of Gram-Schmidt: give 1 where this vector's residual exceeds delta, else 0.

    Every step extends the basis's side of the table by one direction, which is zero in the lanes
    that gained none. The cell where it meets its own vector holds the factor that normalises it.
    """
    here = vector * vectors.stride
    for earlier in range(vector):
        there, size = earlier * vectors.stride, basis.size + earlier
        # The two are orthogonal, so this one meets only the part that was taken off the earlier.
        overlap = _dot(cosines, there, here, size, basis.stride)
        factor = load(cosines, (size * basis.stride + there, 0))
        store(cosines, (size * basis.stride + here, 0), overlap * factor)
    size = basis.size + vector
    squared_sine = 1.0 - _dot(cosines, here, here, size, basis.stride)
    is_new = (squared_sine > larger(delta * delta, SINE_ERROR)) & (vectors.sizes > vector)
    factor = where(is_new, -1.0 / square_root(squared_sine), 0.0)
    store(cosines, (size * basis.stride + here, 0), factor)
    return where(is_new, spread(1.0), 0.0)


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
