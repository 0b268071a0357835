"""The rules by which tiles are summed in float32, each with a gauge that allows for its errors."""

import math

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import by_type
from valleys.runtime.lanes import (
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
from valleys.space.rules import Largest, Magnitudes, Powers, Rule, fold


class Rough(Rule):
    def combine(self, total: Lanes, theirs: Lanes, own: float) -> Lanes:
        return fold(self, total, theirs - own)


class RoughMagnitudes(Rough):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return total + magnitude(gap)


class RoughLargest(Rough):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return larger(total, magnitude(gap))


class RoughSquares(Rough):
    def fold(self, total: Lanes, gap: Lanes) -> Lanes:
        return multiply_add(gap, gap, total)


class Products(RoughSquares):
    """|x|² + |y|² - 2 x·y takes half the operations, but its error grows with the norms."""

    def combine(self, total: Lanes, theirs: Lanes, own: float) -> Lanes:
        return multiply_add(theirs, own, total)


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
def combine(self: Rough, total: Lanes, theirs: Lanes, own: float) -> Lanes:
    """Add one axis of a query and of some sites to their sums."""
    return self.combine(total, theirs, own)


def bound_cost(rule: Rule, columns: float) -> float:
    """What one bound costs, in multiplications."""
    return (columns + 8) * (16 if isinstance(rule, Powers) else 1)


def roughen(rule: Rule, gauge: Gauge, sample: Floats) -> tuple[Rough, Gauge]:
    """Choose the rough rule for rows like a sample of their centred coordinates."""
    columns = sample.shape[1]
    shrink = gauge.shrink * (1 - ROUNDING) ** (2 * columns)
    if isinstance(rule, Powers):
        return RoughPowers(*rule), gauge._replace(shrink=shrink * 2.0 ** (-(rule.power + 1) / 512))
    if isinstance(rule, Magnitudes | Largest):
        kind = RoughMagnitudes if isinstance(rule, Magnitudes) else RoughLargest
        return kind(*rule), gauge._replace(shrink=shrink)
    # As a share of |x|² + |y|²: the norms' and the product's sums each round once a column.
    error = math.expm1((2 * columns + 32) * ROUNDING)
    if _are_blurred(sample * gauge.zoom, error):
        return RoughSquares(*rule), gauge._replace(shrink=shrink)
    return Products(*rule), gauge._replace(shrink=-2.0, sliver=error - 1)


def _are_blurred(sample: Floats, error: float) -> bool:
    """Whether products would be too coarse for many pairs, as in tight clusters far apart."""
    sample = sample.clip(-(2.0**100), 2.0**100)
    products = np.einsum("ia,ja->ij", sample, sample)
    norms = products.diagonal() + products.diagonal()[:, None]
    close_pairs = np.triu(norms - 2 * products < 64 * error * norms, 1).sum()
    return bool(close_pairs > norms.size / 2000)
