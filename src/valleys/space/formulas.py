"""The distances from one row to all sites, as kernels compute them: sixteen sites at a time.

A formula keeps the sites in *blocks*: by block, column and lane, so that a row reads them in order.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import by_type, inline
from valleys.runtime.memory import require_memory
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    count_ones,
    first_lanes,
    larger,
    load,
    load_some,
    magnitude,
    rows_of_lanes,
    spread,
    square_root,
    store,
    where,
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
            total = fold(self.rule, total, load(self.blocks, (block, axis, 0)) - rows[row, axis])
        return self.rule.scale * (square_root(total) if self.rule.curve == ROOT else total)


class Canberra(NamedTuple):
    blocks: Floats

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        total = spread(0.0)
        for axis in range(rows.shape[1]):
            values, own = load(self.blocks, (block, axis, 0)), rows[row, axis]
            sizes = magnitude(values) + magnitude(own)
            total = where(sizes > 0.0, total + magnitude(values - own) / sizes, total)
        return larger(total, 0.0)


class BrayCurtis(NamedTuple):
    blocks: Floats

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        gaps = sums = spread(0.0)
        for axis in range(rows.shape[1]):
            values, own = load(self.blocks, (block, axis, 0)), rows[row, axis]
            gaps, sums = gaps + magnitude(values - own), sums + magnitude(values + own)
        return larger(gaps / sums, 0.0)  # This turns the NaN of 0 / 0 into 0.


class Gapped(NamedTuple):
    """Euclidean distance over the columns in which neither row is NaN, scaled up to all."""

    blocks: Floats
    is_squared: bool

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        total = shared = spread(0.0)
        for axis in range(rows.shape[1]):
            gaps = load(self.blocks, (block, axis, 0)) - rows[row, axis]
            is_known = gaps * gaps >= 0.0
            total = where(is_known, total + gaps * gaps, total)
            shared = where(is_known, shared + 1.0, shared)
        # Rows with no column in common cannot reach each other.
        total = where(shared > 0.0, total / shared * rows.shape[1], math.inf)
        return total if self.is_squared else square_root(total)


class Mismatches(NamedTuple):
    """The share of columns that differ. Words hold a code for each, with a spare bit above it."""

    blocks: Any
    code_bits: int
    spare_bits: int
    columns: float

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        count = spread(0.0)
        for word in range(rows.shape[1]):
            differences = load(self.blocks, (block, word, 0)) ^ rows[row, word]
            # Any difference in a code carries into its spare bit.
            count = count + count_ones((differences + self.code_bits) & self.spare_bits)
        return count / self.columns


class Fraction(NamedTuple):
    """A boolean metric: what a column counts for above and below the line. 0 / 0 counts as 0.

    A column is true in both rows, in one or in neither.
    """

    one_above: float = 1.0
    neither_above: float = 0.0
    both_below: float = 1.0
    one_below: float = 1.0
    neither_below: float = 0.0
    is_yule: bool = False  # That one has products instead.


class Overlap(NamedTuple):
    """A boolean metric. Words hold a bit for each column."""

    blocks: Any
    fraction: Fraction
    columns: float

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        both = one = trues = spread(0.0)
        for word in range(rows.shape[1]):
            words, own = load(self.blocks, (block, word, 0)), rows[row, word]
            both, one = both + count_ones(words & own), one + count_ones(words ^ own)
            trues = trues + count_ones(words)
        neither, terms = self.columns - both - one, self.fraction
        if terms.is_yule:
            crossed = (trues - both) * (one - (trues - both))
            return 2.0 * crossed / larger(both * neither + crossed, 1.0)
        above = terms.one_above * one + terms.neither_above * neither
        below = terms.both_below * both + terms.one_below * one + terms.neither_below * neither
        return above / larger(below, 1.0)


class Stored(NamedTuple):
    """The rows are the distances."""

    size: int

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        inside = first_lanes(self.size - block * WIDTH)
        return load_some(rows, (row, block * WIDTH), inside) + 0.0  # Adding zero mends a -0.0.


Formula = Folded | Canberra | BrayCurtis | Gapped | Mismatches | Overlap | Stored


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
