"""What a page shows of the row under the pointer."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.ordering.value import Ordering
from valleys.plot.plane import column_names
from valleys.runtime.arrays import Flags

ROW_LIMIT = 5_000_000  # Such a page takes about 100 MB.
# Unasked, a page takes no more than this of a table.
MOST_ROWS = 100_000
MOST_COLUMNS = 20
MOST_CHARACTERS = 200


class Rows(NamedTuple):
    kept: Flags  # Which rows of the input were clustered.
    cells: Sequence[tuple[str, list[str]]]  # Named columns of text, for all rows of the input.
    first: int = 0  # The first row's number: Python counts from 0, and the command from 1.


def check_row_count(count: int) -> None:
    if count > ROW_LIMIT:
        raise ValueError(
            f"A page holds at most {ROW_LIMIT:,} rows, and this has {count:,}. Explore a sample, "
            "or draw a figure, which has no limit."
        )


def shorten(cells: Iterable[Any]) -> list[str]:
    texts = map(str, cells)
    return [text[:MOST_CHARACTERS] + "…" if len(text) > MOST_CHARACTERS else text for text in texts]


def python_rows(ordering: Ordering, rows: Any) -> Rows:
    """Take the user's columns, or else the points' own if the picture's two are not all."""
    count, points = len(ordering), ordering.points
    check_row_count(count)
    cells = []
    if rows is not None:
        if not (hasattr(rows, "columns") or hasattr(rows, "keys")):
            raise TypeError(f"rows must be a data frame or a dict, not {type(rows).__name__}.")
        cells = [(str(name), shorten(rows[name])) for name in getattr(rows, "columns", rows)]
    elif isinstance(points, np.ndarray) and count <= MOST_ROWS:
        names = column_names(points, ordering.columns)
        if 2 < len(names) <= MOST_COLUMNS:
            texts = ([f"{value:.6g}" for value in column.tolist()] for column in points.T)
            cells = list(zip(names, texts, strict=True))
    for name, column in cells:
        if len(column) != count:
            raise ValueError(f"Column {name!r} has {len(column):,} rows, and the result {count:,}.")
    return Rows(np.ones(count, bool), cells)
