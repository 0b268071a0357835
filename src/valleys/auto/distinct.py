"""The distinct rows in an order that follows from their content, so that a shuffle changes nothing.

Coordinates are sorted lexicographically. That order also survives another unit, a shift, constant
columns, the loss of some rows, and a change between dense and sparse.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import bits_of
from valleys.space.chunked import digest_rows, map_chunks
from valleys.space.sites import find_sites
from valleys.space.space import UNIT, Space

# Gives the sort keys of some rows from one key on, as a table that is empty past the last key.
Keys = Callable[[Integers, int], Any]
# An order, and for each place in it and one more, whether its row differs from the one before.
Sorted = tuple[Integers, Flags]

_BLOCK = 1 << 15
_CELLS = 1 << 20  # Of a table of keys, unless it has a single column.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which mixes bits well.


class Distinct(NamedTuple):
    rows: Integers  # The lowest row with each content, in the order of the contents.
    of_rows: Integers  # By row, its place in ``rows``.
    weights: Floats  # Beside ``rows``, the exact total weight of the copies,
    copies: Integers  # and their number.


def find_distinct(space: Space, job: Job) -> Distinct:
    """Join the copies and sort the rest. Weights play no part in the order."""
    points = space.points
    if space.is_sparse and space.is_precomputed:
        return _numbered(*_sort_matrix(points, slice(None)), space.units, job)
    if space.is_sparse:
        if not points.data.all():
            (points := points.copy()).eliminate_zeros()
        found = _sort(np.arange(len(space)), partial(_sparse_keys, points), job)
        return _numbered(*found, space.units, job)
    if not space.is_chunked and not space.is_precomputed:
        return _numbered(*_sort_runs(points, _one_run(len(space)), job), space.units, job)
    # These two are too dear to compare in full, so their copies are joined first.
    values = np.concatenate(map_chunks(digest_rows, points)) if space.is_chunked else points
    sites = find_sites(values, space.units, job)
    if space.is_precomputed:
        found = _sort_matrix(points, sites.rows)
    else:
        found = _sort(sites.rows, partial(_chunked_keys, points), job)
    firsts, places, weights, _ = _numbered(*found, sites.units, job)
    of_rows = places[sites.of_rows()]
    return Distinct(sites.rows[firsts], of_rows, weights, np.bincount(of_rows).astype(INDEX))


def _numbered(order: Integers, is_first: Flags, units: Integers, job: Job) -> Distinct:
    job.accumulate(numbers := is_first[:-1].astype(INDEX))
    rows, copies = np.empty(numbers[-1], INDEX), np.empty(numbers[-1], INDEX)
    found = Distinct(rows, np.empty_like(order), np.empty(len(rows)), copies)
    job.map(partial(_number, order, is_first, numbers, read_only(units), found), len(order), _BLOCK)
    return found


def _one_run(count: int) -> Flags:
    is_first = np.zeros(count + 1, bool)
    is_first[[0, -1]] = True
    return is_first


def _sort(rows: Integers, keys: Keys, job: Job) -> Sorted:
    """Sort by some keys after others, reading each only for the rows that are still tied."""
    order, is_first, done = np.arange(len(rows), dtype=INDEX), _one_run(len(rows)), 0
    while len(tied := np.flatnonzero(~(is_first[:-1] & is_first[1:]))):
        if not (table := keys(rows[order[tied]], done)).shape[1]:
            break
        rising, are_first = _sort_runs(table, np.append(is_first[tied], True), job)
        order[tied], is_first[tied] = order[tied[rising]], are_first[:-1]
        done += table.shape[1]
    return order, is_first


def _sort_runs(table: Any, starts: Flags, job: Job) -> Sorted:
    """Sort the rows within each run. Equal ones keep their order, and a gap counts as inf."""
    table, count = read_only(np.ascontiguousarray(table)), len(table)
    order, mask = np.arange(count, dtype=INDEX), (1 << count.bit_length()) - 1
    if not starts[1:-1].any():
        # Plain integers sort several times as fast, and leave only short runs to compare.
        keys = np.empty(count, np.int64)
        job.map(partial(_first_keys, table, mask, keys), count, _BLOCK)
        keys.sort()
        job.map(partial(_unpack, keys, mask, order, starts), count, _BLOCK)
    is_first, spare = starts.copy(), np.empty_like(order)
    job.map(partial(_merge_runs, table, starts, order, spare, is_first), count, _BLOCK)
    return order, is_first


def _sort_matrix(matrix: Any, rows: Integers | slice) -> Sorted:
    """Rows that a symmetry of the matrix exchanges cannot be told apart, and keep their order."""
    order = _matrix_keys(matrix)[rows].argsort(kind="stable").astype(INDEX)
    return order, np.ones(len(order) + 1, bool)


def _chunked_keys(points: Any, rows: Integers, first: int) -> Any:
    columns = points[:, first : first + max(1, min(8 * first, _CELLS // len(rows)))]
    return np.asarray(columns[rows]) if columns.shape[1] else np.empty((0, 0))


def _sparse_keys(points: Any, rows: Integers, first: int) -> Floats:
    """Two keys for an entry. An earlier column sorts last if it is positive, as in a dense row."""
    entries = points.indptr[rows] + first // 2
    if not (has_entry := entries < points.indptr[rows + 1]).any():
        return np.empty((0, 0))
    values = np.where(has_entry, points.data.take(entries, mode="clip"), 0)
    columns = points.shape[1] - points.indices.take(entries, mode="clip")
    return np.c_[np.sign(values) * columns, values]


def _matrix_keys(matrix: Any) -> Any:
    """Hash each row's distances, and then again with the hashes of the rows that they lead to."""
    keys, step = np.zeros(matrix.shape[0], np.uint64), max(1, _CELLS // matrix.shape[0])
    for _ in range(2):
        if isinstance(matrix, np.ndarray):
            blocks = (matrix[start : start + step] for start in range(0, len(keys), step))
            keys = np.concatenate([_mix(block, keys).sum(axis=1) for block in blocks])
        else:
            sums = np.cumulative_sum(_mix(matrix.data, keys[matrix.indices]), include_initial=True)
            keys = np.diff(sums[matrix.indptr])
    return keys


def _mix(values: Floats, keys: Any) -> Any:
    """Sums of these wrap around, and so do not depend on the order of their terms."""
    bits = np.add(values, 0.0, dtype=float).view(np.uint64) ^ keys
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= _MULTIPLIER
    return bits


@inline
def _cell(table: Any, row: int, column: int) -> float:
    """Adding zero makes -0.0 and 0.0 alike."""
    value = table[row, column] + 0.0
    return value if value == value else np.inf


@inline
def _precedes(table: Any, row: int, other: int) -> bool:
    for column in range(table.shape[1]):
        own, theirs = _cell(table, row, column), _cell(table, other, column)
        if own != theirs:
            return own < theirs
    return False


@kernel
def _first_keys(table: Any, mask: int, keys: Integers, start: int, stop: int) -> None:
    """The high bits sort as the first column does, and the low ones hold the row."""
    for row in range(start, stop):
        bits = bits_of(_cell(table, row, 0))
        keys[row] = (bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)) & ~mask | row


@kernel
def _unpack(
    keys: Integers, mask: int, order: Integers, starts: Flags, start: int, stop: int
) -> None:
    for place in range(start, stop):
        order[place] = keys[place] & mask
        starts[place] = not place or (keys[place] ^ keys[place - 1]) & ~mask != 0


@kernel
def _merge_runs(
    table: Any,
    starts: Flags,
    order: Integers,
    spare: Integers,
    is_first: Flags,
    start: int,
    stop: int,
) -> None:
    """Sort the runs that start in this block, by merging ever longer parts."""
    for first in range(start, stop):
        if not starts[first]:
            continue
        last, width = first + 1, 1
        while not starts[last]:
            last += 1
        while width < last - first:
            for low in range(first, last - width, 2 * width):
                _merge(table, order[low : min(low + 2 * width, last)], width, spare[low:])
            width *= 2
        for place in range(first + 1, last):
            is_first[place] = _precedes(table, order[place - 1], order[place])


@inline
def _merge(table: Any, rows: Integers, middle: int, left: Integers) -> None:
    if not _precedes(table, rows[middle], rows[middle - 1]):
        return
    for place in range(middle):
        left[place] = rows[place]
    taken, right = 0, middle
    while taken < middle:
        is_right = right < len(rows) and _precedes(table, rows[right], left[taken])
        rows[taken + right - middle] = rows[right] if is_right else left[taken]
        taken, right = taken + (not is_right), right + is_right


@kernel
def _number(
    order: Integers,
    is_first: Flags,
    numbers: Integers,
    units: Integers,
    found: Distinct,
    start: int,
    stop: int,
) -> None:
    for place in range(start, stop):
        number = found.of_rows[order[place]] = numbers[place] - 1
        if is_first[place]:
            total, copy = units[order[place]], place + 1
            while not is_first[copy]:
                total, copy = total + units[order[copy]], copy + 1
            found.rows[number], found.weights[number] = order[place], total / UNIT
            found.copies[number] = copy - place
