"""Distances from some rows to all, for the searches that look at every pair."""

from collections.abc import Callable
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import WIDTH
from valleys.space.formulas import Formula, as_blocks, fill_row

# Takes a table, and gives a new row of distances for each of its rows.
Measure = Callable[[Any], Floats]


class Compiled:
    """A measure that kernels can use too. ``encode`` puts a table as its formula reads it."""

    def __init__(
        self,
        points: Any,
        encode: Callable[[Any], Any],
        kind: Callable[..., Formula],
        *terms: Any,
        rows: Integers | None = None,
    ) -> None:
        rows = np.arange(len(points)) if rows is None else rows
        self.encode, self.size, self.blocks = encode, len(rows), as_blocks(points, rows, encode)
        self.formula = kind(self.blocks, *terms)

    def __call__(self, table: Any) -> Floats:
        rows, size = read_only(self.encode(table)), self.size
        out = np.empty(len(rows) * size + WIDTH)
        _fill_rows(self.formula, rows, size, out)
        return out[:-WIDTH].reshape(len(rows), size)


@kernel
def _fill_rows(formula: Formula, rows: Any, size: int, out: Floats) -> None:
    for row in range(len(rows)):
        fill_row(formula, rows, row, size, out, row * size)


def by_scipy(points: Any, name: Any, weights: Floats, kind: type = float) -> Measure:
    """A metric with weighted columns, which no formula of ours has."""
    from scipy.spatial.distance import cdist

    others = points.astype(kind, copy=False)

    def measure(table: Any) -> Floats:
        distances = cdist(table.astype(kind), others, name, w=weights)
        # NaN comes from 0 / 0, between two rows of zeros.
        return np.fmax(distances, 0, out=distances)

    return measure
