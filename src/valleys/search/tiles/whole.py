"""Rules that work on coordinates rounded to 16 bits, which is two to four times as fast.

A row is counted in *steps*. Whole numbers add up without error, so a bound loses only what the
rounding moved the two rows, which is at most half a step along each axis.
"""

import math

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import by_type
from valleys.runtime.simd import (
    Lanes,
    add_lesser,
    add_products,
    greater_half,
    larger,
    multiply_add,
    spread,
    square_root,
    to_pattern,
    widest_gaps,
)
from valleys.search.tiles.gauge import Gauge, make_gauge
from valleys.search.tiles.rough import Rough
from valleys.space.rules import Largest, Powers, Rule, Squares

_NORM_STEPS = 32_000  # The length of a row under WholeSquares: its products then fit in 31 bits.
_MOST_STEPS = (1 << 14) - 1  # Under the others, so that a gap fits in 16 bits.
_MOST_COLUMNS = 1 << 16
# The share that a close pair's bound may lose, times the root of the columns: with more of them,
# the distances to the neighbours lie closer together.
_MOST_LOSS = 0.5


class Whole(Rough):
    """With S for what two rows combine to, their reduced distance is a multiple of
    ``2 S(x, y) - S(x, x) - S(y, y)``. The gauge's ``shrink`` is twice that multiple.
    """

    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return multiply_add(gap, gap, total)

    def step_for(self, squares: Lanes) -> Lanes:
        return spread(np.float32(1))

    def read(self, total: Lanes) -> Lanes:
        return to_pattern(total)


class WholeSquares(Whole):
    """|x|² + |y|² - 2 x·y. Each row has its own step, so an outlier blunts no bound but its own."""

    def step_for(self, squares: Lanes) -> Lanes:
        return larger(square_root(squares) * (1 / _NORM_STEPS), 2.0**-60)

    def combine(self, total: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return add_products(total, theirs, own)


class WholeMagnitudes(Whole):
    """|x - y| = x + y - 2 min(x, y)."""

    def combine(self, total: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return add_lesser(total, theirs, own)


class WholeLargest(Whole):
    def combine(self, total: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return widest_gaps(total, theirs, own)

    def read(self, total: Lanes) -> Lanes:
        return greater_half(total)


@by_type
def step_for(self: Whole, squares: Lanes) -> Lanes:
    """The step of rows whose rough coordinates have these sums of squares."""
    return self.step_for(squares)


def in_whole_numbers(
    rule: Rule, gauge: Gauge, sample: Floats, apart: Floats
) -> tuple[Whole, Gauge] | None:
    """The rule for rows like a sample of centred coordinates, which are so far apart (reduced).

    There is none if 16 bits are too coarse for its close pairs, as in tight clusters far apart.
    """
    columns, pairs = sample.shape[1], np.triu_indices(len(sample), 1)
    if isinstance(rule, Powers) or columns > _MOST_COLUMNS or len(sample) < 3:
        return None
    with np.errstate(all="ignore"):
        if isinstance(rule, Squares):
            squares = np.square(sample).sum(axis=1) / _NORM_STEPS**2
            close = np.sort((apart / (squares + squares[:, None]))[pairs])[1]
            # The gauge's convexity, with the t at which both of its losses are equal. The
            # constant is for rounding the sums to float32.
            share = max(np.sqrt(0.52 * columns / close), 2.0**-16)
            kind: type[Whole] = WholeSquares
            loss, shrink, blur = 2 * share, -2 * (1 - share), 0.52 * columns / share + 768
        else:
            # Rows that reach four times as far as the sample does are not yet clipped.
            reach = np.abs(sample).max().reshape(1)
            gauge = make_gauge(rule, reach / (_MOST_STEPS // 4), columns)._replace(clip=_MOST_STEPS)
            is_largest = isinstance(rule, Largest)
            kind, shrink = (WholeLargest, 1.0) if is_largest else (WholeMagnitudes, -2.0)
            blur = 0.55 * (1 if is_largest else columns)
            loss = 2 * blur / (np.sort(apart[pairs])[1] * gauge.unit)
    if not loss * math.sqrt(columns + 64) < _MOST_LOSS:
        return None
    gauge = gauge._replace(clip=float(gauge.clip), shrink=float(shrink), sliver=0.0)
    return kind(*rule), gauge._replace(blur=float(blur))
