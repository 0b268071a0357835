"""Sparse graphs of distances. Their rows stay unsorted, since sorting would cost more than LOF."""

from typing import Any

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers, read_only
from valleys.runtime.kernel import kernel

# The starts of the rows, and the column and distance of each entry.
Entries = tuple[Integers, Integers, Floats]


def as_graph(matrix: Any) -> Any:
    """Return a CSR array of float64 that stores no cell twice. It may share the input's memory."""
    from scipy.sparse import csr_array

    graph = csr_array(matrix, dtype=float)
    graph.check_format(full_check=True)
    if _has_repeats(_entries(graph), np.full(graph.shape[1], -1, INDEX)):
        graph = graph.copy()
        graph.sum_duplicates()
    return graph


def with_zero_diagonal(graph: Any) -> Any:
    """Copy a square graph, with each row at distance 0 from itself. Other zeros stay stored."""
    rows, room = graph.shape[0], graph.nnz + graph.shape[0] + 1
    starts, columns, distances = np.zeros(rows + 1, np.int64), np.empty(room, INDEX), np.empty(room)
    _copy_rows(_entries(graph), starts, columns, distances)
    # Narrow starts keep SciPy from widening the columns.
    starts = starts.astype(INDEX) if room <= np.iinfo(INDEX).max else starts
    return type(graph)((distances[: starts[-1]], columns[: starts[-1]], starts), shape=graph.shape)


def _entries(graph: Any) -> Entries:
    return read_only(graph.indptr), read_only(graph.indices), read_only(graph.data)


@kernel
def _has_repeats(entries: Entries, last_row: Integers) -> bool:
    starts, columns, _ = entries
    repeats = 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            repeats += last_row[columns[entry]] == row
            last_row[columns[entry]] = row
    return repeats > 0


@kernel
def _copy_rows(entries: Entries, starts: Integers, columns: Integers, distances: Floats) -> None:
    old_starts, old_columns, old_distances = entries
    end = 0
    for row in range(len(starts) - 1):
        columns[end], distances[end] = row, 0.0
        end += 1
        for entry in range(old_starts[row], old_starts[row + 1]):
            # Adding zero mends a -0.0.
            columns[end], distances[end] = old_columns[entry], old_distances[entry] + 0.0
            end += old_columns[entry] != row
        starts[row + 1] = end
