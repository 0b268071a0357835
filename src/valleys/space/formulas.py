"""The distances from one row to all sites, as kernels compute them: sixteen sites at a time.

A formula keeps the sites in *blocks*: by block, column and lane, so that a row reads them in order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import by_type, inline
from valleys.runtime.memory import require_memory
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    first_lanes,
    load,
    load_some,
    rows_of_lanes,
    spread,
    square_root,
    store,
)
from valleys.space.rules import ROOT, Rule, fold

_PART_CELLS = 1 << 16  # Encoded at once, so that no second copy of the data arises.


class Folded(NamedTuple):
    """A rule whose curve is flat or a root."""

    blocks: Floats
    rule: Rule

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        total = spread(0.0)
        for axis in range(rows.shape[1]):
            gaps = load(self.blocks, (block, axis, 0)) - rows[row, axis]
            total = fold(self.rule, total, gaps, axis)
        return self.rule.scale * (square_root(total) if self.rule.curve == ROOT else total)


class Stored(NamedTuple):
    """The rows are the distances."""

    size: int

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        inside = first_lanes(self.size - block * WIDTH)
        return load_some(rows, (row, block * WIDTH), inside) + 0.0  # Adding zero mends a -0.0.


# A named tuple with a method ``measure``, like these two.
Formula = Any


@by_type
def measure(self: Formula, rows: Any, row: int, block: int) -> Lanes:
    """The distances from one of some rows to a block of sites."""
    return self.measure(rows, row, block)


@inline
def fill_row(formula: Formula, rows: Any, row: int, size: int, out: Floats, start: int) -> None:
    """Compute the distances from one row to ``size`` sites. The last block may write past them."""
    for block in range((size + WIDTH - 1) // WIDTH):
        store(out, start + block * WIDTH, measure(formula, rows, row, block))


def as_blocks(points: Any, rows: Integers, encode: Callable[[Any], Any]) -> Any:
    """Lay out some rows for a formula. ``encode`` turns a part of them into 64-bit numbers."""
    count, step = -(-len(rows) // WIDTH), 1 + _PART_CELLS // (WIDTH * points.shape[1])
    # Clipping fills the last block with copies of the last row.
    padded = rows.take(np.arange(count * WIDTH), mode="clip")
    for start in range(0, count, step):
        part = encode(points[padded[start * WIDTH : (start + step) * WIDTH]])
        if not start:
            columns = part.shape[1]
            require_memory(8 * len(padded) * columns, f"Measuring all pairs of {len(rows):,} rows")
            blocks = rows_of_lanes(count * columns).view(part.dtype).reshape(count, columns, WIDTH)
        blocks[start : start + step] = part.reshape(-1, WIDTH, columns).transpose(0, 2, 1)
    return blocks


def as_rows(blocks: Any) -> Any:
    """The encoded rows that some blocks hold, padding and all."""
    return np.ascontiguousarray(blocks.transpose(0, 2, 1)).reshape(-1, blocks.shape[1])
