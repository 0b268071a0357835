"""Squares of coordinates that are rounded to bytes, which is twice as fast again as 16 bits.

**The sum.** A coordinate is a whole number x of at most 63 steps, and is stored as x + 64, since
processors want one factor without a sign. Products are added up modulo 2^16, in two halves, over a
*stretch* of axes. As

    x y = (x + 64) (y + 64) - (64 x + 2048) - (64 y + 2048),

each stretch starts with an axis that holds the row's share of what must be taken back. A row's step
is so long that no half of a stretch has a norm above 177 steps, or 181.01 once its 64 coordinates
are rounded. By Cauchy and Schwarz its sum is then below 2^15 in size, so the modulus loses nothing.

**The bound.** Write a and b for the lengths by which rounding moved two rows. Step 2 of
``bounds.py``, with p = 2 and any t, and (a + b)^2 <= 2 (a^2 + b^2), give

    true >= (1 - t) |x - y|^2 - (2 (1 - t) / t) (a^2 + b^2).

These lengths are measured, since the worst case is 1.7 times the usual one. In up to 2^14 columns,
float32 errs in that by under 2^-9 of the length, and by under 2^-8 steps in the coordinates. The
square is combined as in ``integers.py``, whose ten roundings lose under 2^-20 (|x|^2 + |y|^2).
"""

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    add_byte_products,
    add_halves,
    add_products,
    fraction,
    larger,
    load,
    magnitude,
    multiply_add,
    spread,
    square_root,
    store,
    to_halves,
)
from valleys.search.tiles.bounds import ErrorBound
from valleys.search.tiles.integers import IntegerRule, close_value
from valleys.search.tiles.panels import Panels
from valleys.search.tiles.shortlists import PANEL
from valleys.space.rules import Rule, Squares

_MOST_STEPS, _NORM_STEPS = 63, 176.9
_STRETCH = 32  # Axes of four columns, beside the first.
# In fewer columns the products are not what takes the time.
_LEAST_COLUMNS, _MOST_COLUMNS = 48, 1 << 14
# The most that t may be, and the most rows that a bound may mistake for a nearest neighbour.
_MOST_SHARE, _MOST_MISTAKEN = 0.07, 3.0


class ByteSquares(IntegerRule):
    def axes_for(self, columns: int) -> int:
        count = -(-columns // (4 * _STRETCH))
        return count * (1 + -(-columns // (4 * count)))

    def round(self, error_bound: ErrorBound, floats: Panels, out: Panels) -> None:
        _round_panels(error_bound, floats, out)

    def stretch(self, axes: int) -> tuple[int, int]:
        return axes // _count_stretches(axes), 1

    def begin(self, theirs: Lanes, own: Lanes) -> Lanes:
        return add_halves(theirs, own)

    def combine(self, part: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return add_byte_products(part, theirs, own)

    def carry(self, total: Lanes, part: Lanes) -> Lanes:
        one = spread(np.float32(1))
        return add_products(total, part, to_halves(one, one))


def in_bytes(
    rule: Rule, error_bound: ErrorBound, sample: Floats, apart: Floats, spared: float
) -> tuple[ByteSquares, ErrorBound] | None:
    """As ``in_integers``. There is none where distances are too alike, as in pure noise."""
    columns = sample.shape[1]
    if not (isinstance(rule, Squares) and _LEAST_COLUMNS <= columns <= _MOST_COLUMNS):
        return None
    with np.errstate(all="ignore"):
        # The norms of a row's halves differ by some tenths.
        halves = np.square(sample).mean(axis=1) * min(columns / 2, 2 * _STRETCH) * 1.4
        steps = np.maximum(np.abs(sample).max(axis=1) / _MOST_STEPS, np.sqrt(halves) / _NORM_STEPS)
        moves, others = np.square(steps) * columns / 12, apart + np.diag([np.inf] * len(apart))
        # This is t: the best for close pairs.
        share = np.sqrt(2 / close_value(apart / (moves + moves[:, None]), spared))
        bounds = (1 - share) * others - 2 / share * (moves + moves[:, None])
        mistaken = np.mean((bounds <= others.min(axis=1, keepdims=True)).sum(axis=1))
    if not (0 < share < _MOST_SHARE and mistaken < _MOST_MISTAKEN):
        return None
    shrink, step_error = -2 * (1 - float(share)), 2 * (1 - float(share)) / float(share)
    return ByteSquares(*rule), error_bound._replace(
        shrink=shrink, norm_share=0.0, step_error=step_error
    )


@inline
def _count_stretches(axes: int) -> int:
    return (axes + _STRETCH) // (_STRETCH + 1)


@kernel
def _round_panels(error_bound: ErrorBound, floats: Panels, out: Panels) -> None:
    """Columns are dealt out in turn, four to each stretch, so that those get similar norms."""
    count, zero = _count_stretches(out.values.shape[1]), spread(np.float32(0))
    length = out.values.shape[1] // count
    for first in range(0, len(out.margins), WIDTH):
        step, squares, moves = _step_for(floats, first, count), zero, zero
        per_step, panel, row = 1 / step, first // PANEL, first % PANEL
        for number in range(count):
            low = high = zero
            for axis in range(1, length):
                column, one, other = 4 * (number + (axis - 1) * count), zero, zero
                for byte in range(4):
                    exact = _column(floats, first, column + byte) * per_step
                    whole = exact + 0.5 - fraction(exact + 0.5)
                    squares = multiply_add(whole, whole, squares)
                    moves = moves + (exact - whole) * (exact - whole)
                    if byte < 2:
                        one, low = one * 256 + (whole + 64), low + (whole + 32)
                    else:
                        other, high = other * 256 + (whole + 64), high + (whole + 32)
                store(out.values, (panel, number * length + axis, row), to_halves(one, other))
            shares = to_halves(_wrapped(-64 * low), _wrapped(-64 * high))
            store(out.values, (panel, number * length, row), shares)
        move = square_root(moves) * (1 + 2.0**-9) + 2.0**-8
        margin = (
            squares * (error_bound.shrink / 2 + 2.0**-20) + move * move * error_bound.step_error
        )
        store(out.margins, first, load(floats.margins, first) + margin * step * step)
        store(out.steps, first, step)


@inline
def _step_for(floats: Panels, first: int, count: int) -> Lanes:
    widest = longest = spread(np.float32(0))
    for half in range(2 * count):
        squares = spread(np.float32(0))
        for column in range(2 * half, floats.values.shape[1], 4 * count):
            one, other = _column(floats, first, column), _column(floats, first, column + 1)
            widest = larger(widest, larger(magnitude(one), magnitude(other)))
            squares = squares + (one * one + other * other)
        longest = larger(longest, squares)
    step = larger(widest * (1 / _MOST_STEPS), square_root(longest) * (1 / _NORM_STEPS))
    return larger(step, 2.0**-60)


@inline
def _column(floats: Panels, first: int, column: int) -> Lanes:
    """One coordinate of some rows. Past the last they are 0."""
    if column < floats.values.shape[1]:
        return load(floats.values, (first // PANEL, column, first % PANEL))
    return spread(np.float32(0))


@inline
def _wrapped(whole: Lanes) -> Lanes:
    """Modulo 2^16, from -2^15 on."""
    return fraction(whole * 2.0**-16 + 0.5) * 2.0**16 - 2.0**15
