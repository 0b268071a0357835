"""Bounds: float32 numbers that never exceed a pair's reduced distance, in a unit that fits.

They are computed on *quantised* coordinates, which are centred, scaled, clipped and rounded. The
scale is a power of two, and clipping only shortens gaps, so only the rounding needs a proof.

1. Rounding to float32 moves a coordinate x by at most u|x|, with u = 2^-24. So a quantised gap is
   at most g + e, where g is the true gap and e = u(|x| + |y|).
2. For a power p above 1 and any t in (0, 1), g + e is the mean of g / (1 - t) and e / t with the
   weights 1 - t and t. The p-th power is convex, so

       (g + e)^p <= g^p / (1 - t)^(p - 1) + e^p / t^(p - 1).

   Up to p = 1 that holds without the divisors.
3. With t = 1/2 the same gives e^p <= 2^(p - 1) u^p (|x|^p + |y|^p).
4. Sum over the axes, with t = 2^-12, and write N for a row's own reduced norm:

       true >= (1 - t)^(p - 1) quantised - u (2u / t)^(p - 1) (N(x) + N(y)).

The first factor is ``shrink``. The second, u 2^(-11 (p - 1)), is below ``norm_share``, with room
for the rounding of N. So a bound is the quantised sum, shrunk a little, less each row's *margin*.
Margins go by row, so an outlier blunts no bound but its own. ``floats.py`` allows for the rounding
of the sum, and ``integers.py`` for a further rounding to 16 bits.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import larger
from valleys.space.pairs import finish_all
from valleys.space.rules import Largest, Magnitudes, Rule, reduce

Bounds = NDArray[np.float32]

ROUNDING = 2.0**-24


class ErrorBound(NamedTuple):
    """The terms by which a sum over quantised coordinates becomes a bound."""

    scale: float
    clip: float
    unit: float  # What the scale does to a reduced distance.
    shrink: float
    norm_share: float  # A row's margin is this share of its reduced norm, plus ``underflow``.
    underflow: float  # What may be lost to it, in the bounds and in the exact sums.
    step_error: float = 0.0  # What rounding to whole numbers adds to a margin, in squared steps.

    def cutoffs(self, rule: Rule, distances: Floats, surplus: float = 0.0) -> Bounds:
        """For each distance, a number above the bounds of all pairs that are no further apart."""
        out = np.empty(distances.shape, np.float32)
        _fill_cutoffs(rule.plain, self.unit, surplus, distances.ravel(), out.ravel())
        return out

    def distances(self, rule: Rule, bounds: Bounds) -> Floats:
        """For each bound, a distance below those of all pairs whose bounds are no lower."""
        with np.errstate(over="ignore"):
            reduced = (bounds.astype(float) * (1 - 16 * ROUNDING) - 2.0**-124).clip(0) / self.unit
        finish_all(rule.plain, distances := reduced.ravel())
        return distances.reshape(bounds.shape)

    def floors(self, rule: Rule, distances: Floats) -> Bounds:
        """For each distance, a number below its own cutoff and those of all longer ones."""
        cutoffs = self.cutoffs(rule, distances).clip(max=2.0**100)
        return (cutoffs * (1 - 16 * ROUNDING) - 2.0**-124).clip(0)


def power_of(rule: Rule) -> float:
    """The power of the coordinates' unit with which reduced distances grow."""
    return 1.0 if isinstance(rule, Magnitudes | Largest) else rule.power


def make_error_bound(rule: Rule, sizes: Floats, columns: int) -> ErrorBound:
    """Choose the error bound for centred coordinates, given some that are typical in size."""
    power, sizes = power_of(rule), np.sort(sizes[sizes > 0])
    above_one, up_to_one = max(power - 1, 0), min(power, 1)
    exponent = -math.frexp(sizes[len(sizes) // 2])[1] if len(sizes) else 0
    # The unit stays in range, and what underflows in an exact sum stays below the margin.
    scale = 2.0 ** int(np.clip(exponent, -1000 / max(power, 1), 900 / max(power, 1)))
    return ErrorBound(
        scale=scale,
        clip=2.0 ** (90 / max(power, 2) - 1),
        unit=scale**power,
        # This is t = 2^-12. The rest is for rounding each gap and the bound itself.
        shrink=(1 - 2.0**-12) ** above_one * (1 - ROUNDING) ** (power + 16),
        norm_share=1.1 * (4 * ROUNDING) ** up_to_one * 2.0 ** (-10 * above_one),
        underflow=columns * 2.0 ** (-120 * up_to_one),
    )


@kernel
def _fill_cutoffs(rule: Rule, unit: float, surplus: float, distances: Floats, out: Bounds) -> None:
    for number in range(len(out)):
        reduced = larger(reduce(rule, distances[number]) - surplus, 0.0)
        out[number] = reduced * unit * (1 + 8 * ROUNDING) + 2.0**-125
