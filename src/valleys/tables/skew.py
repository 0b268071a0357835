"""The shifted logarithm that evens out a column with a long upper tail, such as money."""

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.tables.modes import Split, variance_within

_WIDTHS = 2.0 ** np.arange(3, -10, -0.25)  # In deviations, from nearly a line to a plain logarithm.
# What a row must gain in log likelihood for each factor of e by which the slope falls across the
# column. Without it every column would be bent a little, and the results were no better.
_PRICE = 0.04


def logarithm(values: Floats, origin: float, width: float) -> Floats:
    """Nearly a line within a width of the origin, and a logarithm on each side of that."""
    steps = (values - origin) / width
    return np.copysign(np.log1p(np.abs(steps)), steps)


def exponential(values: Floats, origin: float, width: float) -> Floats:
    return origin + width * np.copysign(np.expm1(np.abs(values)), values)


def fit_width(
    values: Floats, origin: float, least_spread: float, split: Split | None, keys: Floats
) -> float:
    """Return the width that makes the modes most like normal ones of one variance, or 0 for none.

    This is Box and Cox's likelihood. Their power would depend on where the column has its zero.
    Measured at the origin's slope, the deviation stays above ``least_spread``.
    """
    deviation, price = values.std(), _PRICE + 2 / len(values)
    best = np.log(variance_within(values, split, keys)) / 2, 0.0
    for width in deviation * _WIDTHS:
        logs = logarithm(values, origin, width)
        spread = width * np.sqrt(variance_within(logs, split, keys))
        cost = np.log(spread) + np.abs(logs).mean() + price * np.log1p(4 * deviation / width)
        if spread < least_spread or cost > best[0] + price:
            break
        best = min(best, (cost, float(width)))
    return best[1]
