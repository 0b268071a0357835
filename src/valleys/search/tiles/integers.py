"""Rules that work on coordinates rounded to 16 bits, which is two to four times as fast.

A row is counted in *steps*. Whole numbers add up without error, so a bound loses only what the
rounding moved the two rows. With d columns, and s and r for the steps of the rows x and y:

**Squares.** A row is 32,000 steps long. A coordinate is rounded three times in float32 on its way
to steps, by under 0.006 steps in all, and then to a whole number: it moves by under 0.506 steps.
So the gaps move by a vector e with |e|^2 <= 2 * 0.506^2 d (s^2 + r^2) < 0.52 d (s^2 + r^2). Step 2
of ``bounds.py``, with p = 2 and any t, then gives

    true >= (1 - t) |x - y|^2 - (0.52 d / t) (s^2 + r^2).

The square is |x|^2 + |y|^2 - 2 x.y, whose exact sums are combined in float32. No term exceeds
|x|^2 + |y|^2, so one rounding errs by under 32,128^2 * 2^-24 (s^2 + r^2) < 62 (s^2 + r^2). The
product is rounded four times and the margins six, and 10 * 62 < 768. The last rounding is relative
to the bound itself, for which the cutoffs allow. Any t is right. The best one makes the two losses
equal for close pairs, and is taken from a sample.

**Magnitudes and maxima.** All rows have the step 1 and no coordinate is above 2^14, so one moves by
at most 1/2 + 2^-10. That is a row's share of the error in one gap. A maximum takes one gap, and a
sum d of them. Ten roundings in float32 add 10 * 2^-10 for each gap, and all this is below 0.55.
"""

import math

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import by_type, kernel
from valleys.runtime.simd import (
    WIDTH,
    Lanes,
    add_lesser,
    add_products,
    greater_half,
    larger,
    load,
    multiply_add,
    spread,
    square_root,
    store,
    to_halves,
    to_pattern,
    widest_gaps,
)
from valleys.search.tiles.bounds import ErrorBound, make_error_bound
from valleys.search.tiles.panels import Panels, TileRule, combine, read
from valleys.search.tiles.shortlists import PANEL
from valleys.space.rules import Largest, Powers, Rule, Squares, fold

_NORM_STEPS = 32_000  # The length of a row under IntegerSquares: its products then fit in 31 bits.
_MOST_STEPS = (1 << 14) - 1  # Under the others, so that a gap fits in 16 bits.
_MOST_COLUMNS = 1 << 16
# The constants that are derived above.
_SQUARED_MOVE, _CANCELLATION, _MOVE = 0.52, 768, 0.55
# The share that a close pair's bound may lose, times the root of the columns: with more of them,
# the distances to the neighbours lie closer together.
_MOST_LOSS = 0.5


class IntegerRule(TileRule):
    """With S for what two rows combine to, their reduced distance is a multiple of
    ``2 S(x, y) - S(x, x) - S(y, y)``. The error bound's ``shrink`` is twice that multiple.
    """

    def axes_for(self, columns: int) -> int:
        return -(-columns // 2)

    def round(self, error_bound: ErrorBound, floats: Panels, out: Panels) -> None:
        _round_panels(self, error_bound, floats, out)

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return multiply_add(gap, gap, total)

    def step_for(self, squares: Lanes) -> Lanes:
        return spread(np.float32(1))

    def read(self, total: Lanes) -> Lanes:
        return to_pattern(total)


class IntegerSquares(IntegerRule):
    """|x|² + |y|² - 2 x·y. Each row has its own step, so an outlier blunts no bound but its own."""

    def step_for(self, squares: Lanes) -> Lanes:
        return larger(square_root(squares) * (1 / _NORM_STEPS), 2.0**-60)

    def combine(self, part: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return add_products(part, theirs, own)


class IntegerMagnitudes(IntegerRule):
    """|x - y| = x + y - 2 min(x, y)."""

    def combine(self, part: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return add_lesser(part, theirs, own)


class IntegerLargest(IntegerRule):
    def combine(self, part: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return widest_gaps(part, theirs, own)

    def read(self, total: Lanes) -> Lanes:
        return greater_half(total)


@by_type
def step_for(self: IntegerRule, squares: Lanes) -> Lanes:
    """The step of rows whose quantised coordinates have these sums of squares."""
    return self.step_for(squares)


def close_value(by_pair: Floats, spared: float) -> float:
    """What the close pairs of a sample have, if less is closer. Some share of rows has closer."""
    least = np.where(np.eye(len(by_pair), dtype=bool), np.inf, by_pair).min(axis=1)
    return np.sort(least)[int(spared * len(least))]


def in_integers(
    rule: Rule, error_bound: ErrorBound, sample: Floats, apart: Floats, spared: float
) -> tuple[IntegerRule, ErrorBound] | None:
    """The rule for rows like a sample of centred coordinates, which are so far apart (reduced).

    There is none if 16 bits are too coarse for its close pairs, as in tight clusters far apart.
    """
    columns = sample.shape[1]
    if isinstance(rule, Powers) or columns > _MOST_COLUMNS or len(sample) < 3:
        return None
    with np.errstate(all="ignore"):
        if isinstance(rule, Squares):
            squares = np.square(sample).sum(axis=1) / _NORM_STEPS**2
            close = close_value(apart / (squares + squares[:, None]), spared)
            # This is t.
            share = max(np.sqrt(_SQUARED_MOVE * columns / close), 2.0**-16)
            kind: type[IntegerRule] = IntegerSquares
            loss, shrink = 2 * share, -2 * (1 - share)
            step_error = _SQUARED_MOVE * columns / share + _CANCELLATION
        else:
            # Rows that reach four times as far as the sample does are not yet clipped.
            reach = np.abs(sample).max().reshape(1)
            error_bound = make_error_bound(rule, reach / (_MOST_STEPS // 4), columns)._replace(
                clip=_MOST_STEPS
            )
            is_largest = isinstance(rule, Largest)
            kind, shrink = (IntegerLargest, 1.0) if is_largest else (IntegerMagnitudes, -2.0)
            step_error = _MOVE * (1 if is_largest else columns)
            loss = 2 * step_error / (close_value(apart, spared) * error_bound.unit)
    if not loss * math.sqrt(columns + 64) < _MOST_LOSS:
        return None
    error_bound = error_bound._replace(
        clip=float(error_bound.clip), shrink=float(shrink), norm_share=0.0
    )
    return kind(*rule), error_bound._replace(step_error=float(step_error))


@kernel
def _round_panels(rule: IntegerRule, error_bound: ErrorBound, floats: Panels, out: Panels) -> None:
    columns, zero = floats.values.shape[1], spread(np.float32(0))
    for first in range(0, len(out.margins), WIDTH):
        panel, row = first // PANEL, first % PANEL
        squares = own = zero
        for axis in range(columns):
            squares = fold(rule, squares, load(floats.values, (panel, axis, row)), axis)
        step = step_for(rule, squares)
        per_step = 1 / step
        for axis in range(0, columns, 2):
            second = load(floats.values, (panel, axis + 1, row)) if axis + 1 < columns else zero
            both = to_halves(load(floats.values, (panel, axis, row)) * per_step, second * per_step)
            store(out.values, (panel, axis // 2, row), both)
            own = combine(rule, own, both, both)
        margin = (read(rule, own) * (error_bound.shrink / 2) + error_bound.step_error) * step * step
        store(out.margins, first, load(floats.margins, first) + margin)
        store(out.steps, first, step)
