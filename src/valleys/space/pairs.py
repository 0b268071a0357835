"""Exact distances between given pairs of rows, which stay as the user stored them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, read_only
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    first_lanes,
    load,
    load_some,
    prefetch,
    rows_of_lanes,
    smaller,
    spread,
    store,
    transpose,
    where,
)
from valleys.space.checks import is_sparse
from valleys.space.rules import Rule, finish, fold
from valleys.space.transform import Angular, Frames, Linear, Transform

_BLOCK_CELLS = 1 << 20  # Cells that are converted at once.


class Vectors(ABC):
    """Rows with their transform. Distances equal those of ``Transform.coordinates`` bit for bit."""

    transform: Transform
    blank: Floats  # Of the rows' frames; empty unless the metric is angular.

    def distances(self, rows: Integers, other: "Vectors", other_rows: Integers) -> Floats:
        """The distance from each of some rows to its partner among others of the same kind."""
        totals = self.reduced(rows, other, other_rows)
        finish_all(self.transform.rule.plain, totals)
        return totals

    def reduced(self, rows: Integers, other: "Vectors", other_rows: Integers) -> Floats:
        """The same, not yet finished."""
        totals = self.fold_pairs(np.array([rows, other_rows], INDEX), other)
        if self.blank.any() or other.blank.any():
            totals += self.blank[rows] != other.blank[other_rows]
        return totals

    @abstractmethod
    def fold_pairs(self, pairs: Integers, other: Any) -> Floats:
        """Fold the columns of ``pairs[0]`` here and ``pairs[1]`` there, from left to right."""

    @abstractmethod
    def like(self, points: Any) -> "Vectors":
        """Vectors of the same kind for other rows."""


def make_vectors(points: Any, transform: Transform) -> Vectors:
    return (SparseVectors if is_sparse(points) else DenseVectors)(points, transform)


def all_pairs(rows: Integers, measure: Callable[[Integers, Integers], Any]) -> Floats:
    """The square matrix of distances among some rows."""
    first, second = np.triu_indices(len(rows))
    apart = np.empty((len(rows), len(rows)))
    apart[first, second] = apart[second, first] = measure(rows[first], rows[second])
    return apart


def tour(apart: Floats) -> Integers:
    """Prim's order in such a matrix, which finishes a cluster before it leaves."""
    apart = apart.clip(max=np.finfo(float).max)
    reach, order = apart[0].copy(), np.zeros(len(apart), np.int64)
    for step in range(1, len(apart)):
        reach[order[:step]] = np.inf
        order[step] = reach.argmin()
        np.minimum(reach, apart[order[step]], out=reach)
    return order


def _linear_map(transform: Transform, columns: int) -> tuple[Floats, Floats]:
    assert isinstance(transform, Linear)
    origin, stretch = transform.origin, transform.stretch
    return (
        np.zeros(columns) if origin is None else origin,
        np.ones(columns) if stretch is None else stretch,
    )


@kernel
def finish_all(rule: Rule, totals: Floats) -> None:
    for pair in range(len(totals)):
        totals[pair] = finish(rule, totals[pair])


class DenseRows(NamedTuple):
    """A row's coordinates are ``((row - origin) * stretch - shift) / norm``."""

    points: Any
    origin: Floats  # By column and padded for lanes, or empty, like ``stretch``.
    stretch: Floats
    shift: Floats  # By row, or empty, like ``norm``.
    norm: Floats


class DenseVectors(Vectors):
    def __init__(self, points: Any, transform: Transform) -> None:
        self.transform = transform
        if is_columnwise(transform):
            origin, stretch = _linear_map(transform, points.shape[1])
        else:
            points = transform.coordinates(points)
            origin, stretch = np.zeros(points.shape[1]), np.ones(points.shape[1])
        points = read_only(np.ascontiguousarray(points))
        self.columns = points.shape[1]
        shift, norm, self.blank = _frames(points, transform)
        padded = np.zeros((2, self.columns + WIDTH))  # np.pad would take a tenth of a small query.
        padded[:, :-WIDTH] = origin, stretch
        length = padded.shape[1] if origin.any() or (stretch != 1).any() else 0
        self.rows = DenseRows(points, padded[0, :length], padded[1, :length], shift, norm)

    def like(self, points: Any) -> "DenseVectors":
        return DenseVectors(points, self.transform)

    def fold_pairs(self, pairs: Integers, other: "DenseVectors") -> Floats:
        totals = np.empty(pairs.shape[1] + WIDTH)
        square = rows_of_lanes(WIDTH)
        _fold_dense(self.transform.rule, self.rows, other.rows, pairs, square, totals)
        return totals[:-WIDTH]


def is_columnwise(transform: Transform) -> bool:
    """Whether each coordinate comes from one column, given the row's frame."""
    # A subclass may have coordinates of its own.
    if not isinstance(transform, Linear) or type(transform) not in (Linear, Angular):
        return False
    return transform.stretch is None or transform.stretch.ndim == 1


def _frames(points: Any, transform: Transform) -> Frames:
    if not (isinstance(transform, Angular) and is_columnwise(transform)):
        return Frames(*np.empty((3, 0)))
    if transform.stretch is None:
        return transform.frames(points)
    stretched = (block * transform.stretch for block in _blocks(points))
    return Frames(*np.hstack([transform.frames(block) for block in stretched]))


def _blocks(points: Any) -> list[Any]:
    return np.array_split(points, min(len(points), 1 + points.size // _BLOCK_CELLS))


@inline
def coordinates_of(rows: DenseRows, row: int, axis: int) -> Lanes:
    """A row's coordinates from one axis on. The lanes past its end hold anything."""
    left = rows.points.shape[1] - axis
    if left >= WIDTH:
        stored = load(rows.points, (row, axis))
    else:
        stored = load_some(rows.points, (row, axis), first_lanes(left))
    values = spread(-0.0) + stored  # This only widens them.
    if len(rows.origin):
        values = (values - load(rows.origin, axis)) * load(rows.stretch, axis)
    if len(rows.norm):
        return (values - rows.shift[row]) / rows.norm[row]
    return values


@kernel
def _fold_dense(
    rule: Rule, left: DenseRows, right: DenseRows, pairs: Integers, square: Floats, totals: Floats
) -> None:
    """A pair's sum must keep its order, so the gaps are turned to give each pair a lane."""
    count, columns = pairs.shape[1], left.points.shape[1]
    for first in range(0, count, WIDTH):
        total = spread(0.0)
        for axis in range(0, columns, WIDTH):
            row, own = -1, total
            for number in range(WIDTH):
                pair = smaller(first + number, count - 1)
                if pairs[0, pair] != row:
                    row = pairs[0, pair]
                    own = coordinates_of(left, row, axis)
                    prefetch(left.points, (row, axis + 2 * WIDTH))
                gaps = own - coordinates_of(right, pairs[1, pair], axis)
                store(square, (number, 0), gaps)
                prefetch(right.points, (pairs[1, smaller(pair + WIDTH, count - 1)], axis))
            transpose(square)
            for offset in range(smaller(WIDTH, columns - axis)):
                total = fold(rule, total, load(square, (offset, 0)), axis + offset)
        store(totals, first, total)


class SparseRows(NamedTuple):
    """Coordinates in compressed rows. Each row ends with an entry in a column past the last."""

    starts: Integers
    columns: Integers
    values: Floats
    absent: Floats  # By column: the coordinate of a zero.


class SparseVectors(Vectors):
    """A column in which two rows both have zero adds nothing, so leaving it out changes no bit."""

    def __init__(self, points: Any, transform: Transform) -> None:
        self.transform, matrix = transform, _compressed(points)
        origin, stretch = _linear_map(transform, matrix.shape[1])
        matrix.data = (matrix.data - origin[matrix.indices]) * stretch[matrix.indices]
        self.blank = np.empty(0)
        if isinstance(transform, Angular):
            _, norm, self.blank = _sparse_frames(matrix, transform)
            matrix.data /= np.repeat(norm, np.diff(matrix.indptr))
        self.matrix, ends = matrix, matrix.indptr[1:]
        self.rows = SparseRows(
            matrix.indptr + np.arange(len(matrix.indptr)),
            np.insert(matrix.indices.astype(np.int64), ends, matrix.shape[1]),
            np.insert(matrix.data, ends, 0),
            -origin * stretch,
        )

    def like(self, points: Any) -> "SparseVectors":
        return SparseVectors(points, self.transform)

    def fold_pairs(self, pairs: Integers, other: "SparseVectors") -> Floats:
        totals = np.empty(pairs.shape[1])
        _fold_sparse(self.transform.rule, self.rows, other.rows, pairs, totals)
        return totals


def _compressed(points: Any) -> Any:
    """A float64 copy in compressed rows, without zeros."""
    from scipy.sparse import csr_array, vstack

    if not is_sparse(points):
        # In one piece, a large table would keep Ctrl-C waiting.
        points = vstack([csr_array(block) for block in _blocks(points)])
    matrix = csr_array(points, dtype=float, copy=True)
    matrix.eliminate_zeros()
    return matrix


def _sparse_frames(matrix: Any, transform: Angular) -> Frames:
    """Without centring, a frame depends only on a row's entries, so those are closed up."""
    frames, lengths = np.empty((3, matrix.shape[0])), np.diff(matrix.indptr)
    # Rows of like length go together, so that padding at most doubles them.
    grades = np.frexp(lengths)[1]
    for grade in np.unique(grades):
        rows = np.flatnonzero(grades == grade)
        is_entry = np.arange(lengths[rows].max()) < lengths[rows, None]
        closed_up = np.zeros(is_entry.shape)
        closed_up[is_entry] = matrix[rows].data
        frames[:, rows] = transform.frames(closed_up)
    return Frames(*frames)


@kernel
def _fold_sparse(
    rule: Rule, left: SparseRows, right: SparseRows, pairs: Integers, totals: Floats
) -> None:
    for pair in range(len(totals)):
        here, there = left.starts[pairs[0, pair]], right.starts[pairs[1, pair]]
        total = 0.0
        while True:
            column = smaller(left.columns[here], right.columns[there])
            if column == len(left.absent):
                break
            is_here, is_there = left.columns[here] == column, right.columns[there] == column
            own = where(is_here, left.values[here], left.absent[column])
            other = where(is_there, right.values[there], left.absent[column])
            total = fold(rule, total, own - other, column)
            here, there = here + is_here, there + is_there
        totals[pair] = total
