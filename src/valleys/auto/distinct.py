"""The distinct rows in an order that follows from their content, so that a shuffle changes nothing.

Coordinates are sorted lexicographically. That order also survives another unit, a shift, constant
columns, the loss of some rows, and a change between dense and sparse.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.sampling import sorted_by
from valleys.space.chunked import digest_rows, map_chunks
from valleys.space.sites import find_sites
from valleys.space.space import UNIT, Space

# Gives the sort keys of some rows from one key on, as a table that is empty past the last key.
Keys = Callable[[Integers, int], Any]

_CELLS = 1 << 20  # Of a table of keys, unless it has a single column.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which mixes bits well.


class Distinct(NamedTuple):
    rows: Integers  # The lowest row with each content, in the order of the contents.
    of_rows: Integers  # By row, its place in ``rows``.
    weights: Floats  # Beside ``rows``, the exact total weight of the copies.


def find_distinct(space: Space, job: Job) -> Distinct:
    """Join the copies and sort the rest. Weights play no part in the order."""
    rows: Integers = np.arange(len(space), dtype=INDEX)
    of_rows = rows
    if not space.is_sparse:
        values = space.points
        if space.is_chunked:
            values = np.concatenate(map_chunks(digest_rows, values))
        sites = find_sites(values, space.units, job)
        rows, of_rows = sites.rows, sites.of_rows()
    if space.is_precomputed:
        # Rows that a symmetry of the matrix exchanges cannot be told apart, and keep their order.
        order = _matrix_keys(space.points)[rows].argsort(kind="stable")
        is_first = np.ones(len(rows), bool)
    else:
        points = space.points
        if space.is_sparse and not points.data.all():
            (points := points.copy()).eliminate_zeros()
        order, is_first = _sort(
            rows, partial(_sparse_keys if space.is_sparse else _dense_keys, points)
        )
    places = np.empty(len(rows), INDEX)
    places[order] = is_first.cumsum(dtype=INDEX) - 1
    of_rows, starts = places[of_rows], np.flatnonzero(is_first)
    units = np.zeros(len(starts), np.int64)
    np.add.at(units, of_rows, space.units)
    lowest = rows[order] if is_first.all() else np.minimum.reduceat(rows[order], starts)
    return Distinct(lowest, of_rows, units / UNIT)


def _sort(rows: Integers, keys: Keys) -> tuple[Integers, Flags]:
    """Sort by one key after another, reading each only for the rows that are still tied.

    Returns the order, and for each place in it whether its row differs from the one before.
    """
    order, is_first = np.arange(len(rows)), np.arange(len(rows) + 1) % len(rows) == 0
    done = 0
    while len(tied := np.flatnonzero(~(is_first[:-1] & is_first[1:]))):
        if not (table := keys(rows[order[tied]], done)).shape[1]:
            break
        done, slots = done + table.shape[1], np.arange(len(tied))
        for column in table.T:
            values = np.nan_to_num(column[slots], nan=np.inf, posinf=np.inf, neginf=-np.inf)
            if (is_first[tied[1:]] | (values[1:] == values[:-1])).all():
                continue
            rising = values.argsort()
            if is_first[tied[1:]].any():
                rising = rising[sorted_by(is_first[tied].cumsum()[rising])]
            order[tied], values = order[tied[rising]], values[rising]
            is_first[tied[1:]] |= values[1:] != values[:-1]
            is_tied = ~(is_first[tied] & is_first[tied + 1])
            tied, slots = tied[is_tied], slots[rising[is_tied]]
    return order, is_first[:-1]


def _dense_keys(points: Any, rows: Integers, first: int) -> Any:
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
