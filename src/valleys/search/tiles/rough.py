"""The rules by which tiles are summed in float32, each with a gauge that allows for its errors."""

import numpy as np

from valleys.runtime.kernel import by_type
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
from valleys.search.tiles.gauge import ROUNDING, Gauge
from valleys.space.rules import Largest, Magnitudes, Powers, Rule, Squares, fold


class Rough(Rule):
    def combine(self, total: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
        return fold(self, total, theirs - own)

    def read(self, total: Lanes) -> Lanes:
        return total


class RoughMagnitudes(Rough):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return total + magnitude(gap)


class RoughLargest(Rough):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return larger(total, magnitude(gap))


class RoughSquares(Rough):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return multiply_add(gap, gap, total)


class RoughPowers(Rough):
    """A float's bits are nearly its logarithm. With a cubic's help, both ways are good to 2^-9."""

    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        log = multiply_add(to_pattern(magnitude(gap)), 2.0**-23, spread(np.float32(-127)))
        part = fraction(log)
        log = multiply_add(part - part * part, 0.4229 - 0.1592 * part, log) * self.power
        part = fraction(log)
        log = multiply_add(part * part - part, 0.3045 + 0.0783 * part, log)
        return total + from_pattern(larger(log + 127, 0) * 2.0**23)


@by_type
def combine(self: Rough, total: Lanes, theirs: Lanes, own: Lanes) -> Lanes:
    """Add one axis of a query and of some sites to their sums."""
    return self.combine(total, theirs, own)


@by_type
def read(self: Rough, total: Lanes) -> Lanes:
    """The sums as numbers."""
    return self.read(total)


def bound_cost(rule: Rule, columns: float) -> float:
    """What one bound costs, in multiplications."""
    return (columns + 8) * (32 if isinstance(rule, Powers) else 1)


def roughen(rule: Rule, gauge: Gauge, columns: int) -> tuple[Rough, Gauge]:
    """The rough form of a rule."""
    shrink = gauge.shrink * (1 - ROUNDING) ** (2 * columns)
    if isinstance(rule, Powers):
        return RoughPowers(*rule), gauge._replace(shrink=shrink * 2.0 ** (-(rule.power + 1) / 512))
    kinds = {Squares: RoughSquares, Magnitudes: RoughMagnitudes, Largest: RoughLargest}
    return kinds[type(rule)](*rule), gauge._replace(shrink=shrink)
