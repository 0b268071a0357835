"""The rules by which tiles are summed in float32, each with the bound on its errors."""

import numpy as np

from valleys.runtime.simd import (
    Lanes,
    fraction,
    from_pattern,
    larger,
    magnitude,
    multiply_add,
    spread,
    to_pattern,
)
from valleys.search.tiles.bounds import ROUNDING, ErrorBound
from valleys.search.tiles.panels import TileRule
from valleys.space.rules import Largest, Magnitudes, Powers, Rule, Squares


class FloatMagnitudes(TileRule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return total + magnitude(gap)


class FloatLargest(TileRule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return larger(total, magnitude(gap))


class FloatSquares(TileRule):
    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return multiply_add(gap, gap, total)


class FloatPowers(TileRule):
    """A float's bits are nearly its logarithm. With a cubic's help, both ways are good to 2^-9."""

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        log = multiply_add(to_pattern(magnitude(gap)), 2.0**-23, spread(np.float32(-127)))
        part = fraction(log)
        log = multiply_add(part - part * part, 0.4229 - 0.1592 * part, log) * self.power
        part = fraction(log)
        log = multiply_add(part * part - part, 0.3045 + 0.0783 * part, log)
        return total + from_pattern(larger(log + 127, 0) * 2.0**23)


FLOAT_RULES: dict[type[Rule], type[TileRule]] = {
    Squares: FloatSquares,
    Magnitudes: FloatMagnitudes,
    Largest: FloatLargest,
    Powers: FloatPowers,
}


def in_floats(rule: Rule, error_bound: ErrorBound, columns: int) -> tuple[TileRule, ErrorBound]:
    """The float32 form of a rule. Each axis rounds twice: its term, and the sum."""
    shrink = error_bound.shrink * (1 - ROUNDING) ** (2 * columns)
    if isinstance(rule, Powers):
        shrink *= 2.0 ** (-(rule.power + 1) / 512)  # The logarithm's error, p times, and one more.
    return FLOAT_RULES[type(rule)](*rule), error_bound._replace(shrink=shrink)
