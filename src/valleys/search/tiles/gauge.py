"""Bounds: float32 numbers that never exceed a pair's reduced distance, in a unit that fits.

They are computed on *rough* coordinates, which are centred, zoomed, clipped and rounded. Clipping
only shortens gaps. Rounding moves a coordinate x by at most u|x|, with u = 2^-24. For a power p
above 1 and any t in (0, 1), convexity gives

    (gap + error)^p <= gap^p / (1 - t)^(p - 1) + error^p / t^(p - 1),

and up to p = 1 that holds without the divisors. So a sum of rough gaps becomes a bound when it is
shrunk a little and each row's *margin*, a sliver of its own reduced norm, is taken off. Margins go
by row, so an outlier blunts no bound but its own.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import Floats
from valleys.runtime.kernel import kernel
from valleys.search.tiles.tables import finish_all
from valleys.space.rules import Largest, Magnitudes, Rule, reduce

Bounds = NDArray[np.float32]

ROUNDING = 2.0**-24


class Gauge(NamedTuple):
    zoom: float
    clip: float
    unit: float  # What the zoom does to a reduced distance.
    shrink: float
    sliver: float  # A row's margin is this share of its reduced norm, and the dust.
    dust: float  # Covers underflow, in the bounds and in the exact sums.
    blur: float = 0.0  # What rounding to whole numbers adds to a margin, in squared steps.

    def ceilings(self, rule: Rule, distances: Floats) -> Bounds:
        """For each distance, a number above the bounds of all pairs that are no further apart."""
        out = np.empty(len(distances), np.float32)
        _fill_ceilings(Rule(*rule), self.unit, distances, out)
        return out

    def distances(self, rule: Rule, bounds: Bounds) -> Floats:
        """For each bound, a distance below those of all pairs whose bounds are no lower."""
        with np.errstate(over="ignore"):
            reduced = (bounds.astype(float) * (1 - 16 * ROUNDING) - 2.0**-124).clip(0) / self.unit
        finish_all(Rule(*rule), reduced)
        return reduced

    def floors(self, rule: Rule, distances: Floats) -> Bounds:
        """For each distance, a number below its own ceiling and those of all longer ones."""
        ceilings = self.ceilings(rule, distances).clip(max=2.0**100)
        return (ceilings * (1 - 16 * ROUNDING) - 2.0**-124).clip(0)


def power_of(rule: Rule) -> float:
    """The power of the coordinates' unit with which reduced distances grow."""
    return 1.0 if isinstance(rule, Magnitudes | Largest) else rule.power


def make_gauge(rule: Rule, sizes: Floats, columns: int) -> Gauge:
    """Choose the gauge for centred coordinates, given some that are typical in size."""
    power, sizes = power_of(rule), np.sort(sizes[sizes > 0])
    above_one, up_to_one = max(power - 1, 0), min(power, 1)
    exponent = -math.frexp(sizes[len(sizes) // 2])[1] if len(sizes) else 0
    # The unit stays in range, and what underflows in an exact sum stays below the dust.
    zoom = 2.0 ** int(np.clip(exponent, -1000 / max(power, 1), 900 / max(power, 1)))
    return Gauge(
        zoom=zoom,
        clip=2.0 ** (90 / max(power, 2) - 1),
        unit=zoom**power,
        # This is t = 2^-12. The rest is for rounding each gap and the bound itself.
        shrink=(1 - 2.0**-12) ** above_one * (1 - ROUNDING) ** (power + 16),
        sliver=1.1 * (4 * ROUNDING) ** up_to_one * 2.0 ** (-10 * above_one),
        dust=columns * 2.0 ** (-120 * up_to_one),
    )


@kernel
def _fill_ceilings(rule: Rule, unit: float, distances: Floats, out: Bounds) -> None:
    for number in range(len(out)):
        out[number] = reduce(rule, distances[number]) * unit * (1 + 8 * ROUNDING) + 2.0**-125
