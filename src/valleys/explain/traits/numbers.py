"""Columns of numbers: where a cluster lies high or low, or within a narrow band."""

import math
import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from valleys.explain.traits.base import Finding, Groups, Trait, plain, quantiles
from valleys.runtime.arrays import Floats
from valleys.tables import names

_LEAST_SHIFT, _LEAST_NARROWNESS = 0.3, 0.55  # Less than this is not worth a reader's time.
_MOST_ROWS = 2 / 3  # A cluster with more of the rows would be compared mostly with itself.
_LOPSIDED = 3  # With one tail so many times as long as the other, a column is skewed.


class Ranks(NamedTuple):
    """By label, from the ranks of a column. Each is 0 where it is small or may be chance."""

    shift: (
        Floats  # The chance that a member is above another row, less the chance that it is below.
    )
    narrowness: Floats  # The share of the other rows that lie outside the members' band.

    @property
    def scores(self) -> Floats:
        return np.maximum(np.abs(self.shift), 0.9 * self.narrowness)


def compare_ranks(values: Floats, groups: Groups) -> Ranks:
    """Ranks put columns of any unit and shape on one scale, and pay no heed to far values."""
    rows, group, weights, sampled = groups.sample
    is_present = np.isfinite(some := values[rows])
    group, weights = group[is_present], weights[is_present]
    distinct = np.unique_inverse(some[is_present]).inverse_indices
    sizes, total = groups.totals(group, weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        ties = np.bincount(distinct, weights) / total
        middles = ties.cumsum() - ties / 2 - 0.5
        mean = groups.totals(group, weights * middles[distinct])[0] / sizes
        # A tied value counts as spread evenly over the ranks that it takes up.
        squares = groups.totals(group, weights * (middles**2 + ties**2 / 12)[distinct])[0] / sizes
        width, rest, count = np.sqrt(12 * (squares - mean**2)), 1 - sizes / total, sizes * sampled
        shift, narrowness = 2 * mean / rest, (1 - width) / rest
        # Mann and Whitney's test, and a test of the ranks' variance.
        is_shifted = groups.beats_chance(count * mean**2 / rest / (ties @ middles**2))
        is_narrow = groups.beats_chance((count - 2) * (width**2 - 1 - 2 * np.log(width)))
    is_shifted |= (np.abs(shift) > 1 - 1e-9) & (count > 1)  # A tiny table can show no more.
    # Where most of a cluster's cells are empty, the others do not speak for it.
    counts = (rest > 1e-9) & (2 * sizes >= groups.totals(*groups.sample[1:3])[0])
    return Ranks(
        np.where(counts & is_shifted & (np.abs(shift) >= _LEAST_SHIFT), shift, 0).clip(-1, 1),
        np.where(counts & is_narrow & (narrowness >= _LEAST_NARROWNESS), narrowness, 0).clip(0, 1),
    )


class Summary(NamedTuple):
    mean: float
    median: float
    low: float  # From here to ``high`` lie the middle 90% of the rows.
    high: float

    @property
    def is_skewed(self) -> bool:
        """Whether a long tail, or a few far values, keep the mean from being a usual value."""
        shorter, longer = sorted([self.median - self.low, self.high - self.median])
        # Two clusters of unequal size are lopsided too, but do not span an order of magnitude.
        has_tail = longer > _LOPSIDED * shorter and 0 <= 10 * self.low < self.high
        return has_tail or abs(self.mean - self.median) > longer / 2


def summarise(values: Floats, weights: Floats) -> Summary:
    is_present = np.isfinite(values) & (weights > 0)
    values, shares = (
        values[is_present].astype(float),
        weights[is_present] / weights[is_present].sum(),
    )
    median, low, high = quantiles(values, shares, [0.5, 0.05, 0.95])
    return Summary(float(shares @ values), median, low, high)


def find_numbers(column: str, values: Floats, groups: Groups) -> Finding:
    ranks, (name, unit) = compare_ranks(values, groups), split_unit(plain(column))
    scores, overall = ranks.scores, cache(lambda: summarise(values, groups.weights))
    most = _MOST_ROWS * groups.weights.sum()

    def trait(label: int) -> Trait:
        rows, shift = groups.members(label), float(ranks.shift[label])
        own, other, where = summarise(values[rows], groups.weights[rows]), overall(), ""
        if groups.sizes[label] > most:
            other = summarise(values, groups.weights * (groups.groups != label + 1))
            where = " elsewhere"
        is_skewed = overall().is_skewed or own.is_skewed
        # Far values can draw the means against the ranks, and ties can make the medians equal.
        by_mean, by_median = (own.mean - other.mean) * shift, (own.median - other.median) * shift
        statistic = "median" if by_median > 0 and (is_skewed or by_mean <= 0) else "mean"
        value, against = getattr(own, statistic), getattr(other, statistic)
        facts: dict[str, Any] = {"statistic": statistic, "value": value, "against": against}
        facts |= {"low": own.low, "high": own.high, "unit": unit.strip()}
        if abs(shift) >= ranks.narrowness[label] / 2 and max(by_mean, by_median) > 0:
            steps = abs(value - against) / 10, (own.high - own.low) / 2
            prefix = "median " * (statistic == "median")
            is_constant = own.low == own.high and math.isclose(own.low, value)
            text = f"{prefix}{name} {spell(own.low) if is_constant else spell(value, *steps)}{unit}"
            text += f" against {spell(against, *steps)}{where}"
            short = f"{'high' if shift > 0 else 'low'} {name}"
        else:
            step = (own.high - own.low) / 10
            band = " to ".join(dict.fromkeys([spell(own.low, step), spell(own.high, step)]))
            text, short = f"{name} {band}{unit}", f"{name} near {spell(own.median, step)}{unit}"
        return Trait(column, "number", text, short, float(scores[label]), facts)

    return Finding(scores, trait)


def split_unit(column: str) -> tuple[str, str]:
    """Part a column's name from its unit, which gets the space that stands before it.

    >>> split_unit("Body Mass (g)"), split_unit("flipper_length_mm"), split_unit("x1")
    (('Body Mass', ' g'), ('flipper_length', ' mm'), ('x1', ''))
    """
    unit = re.escape(names.unit(column))
    found = unit and re.fullmatch(rf"(.*?[^\s_])[\s_(\[]+({unit})[)\]]?", column, re.IGNORECASE)
    if not found or len(found[2]) > 10 or found[2].isdecimal():
        return column, ""
    return found[1], " " * (found[2] != "%") + found[2]


def spell(value: float, *steps: float) -> str:
    """Write a number to the first digit of the finest step that is above 0.

    >>> spell(5076.02, 87), spell(0.01234, 0.5, 0.002), spell(-0.01, 0.5), spell(2.5, 0)
    ('5,080', '0.012', '0.0', '2.5')
    >>> spell(149, 110)
    '150'
    """
    step = min((step for step in steps if 0 < step < math.inf), default=0)
    if not step:
        return f"{value + 0:,.10g}"
    if abs(value) >= step:
        step = min(step, abs(value) / 10)  # One digit would make 149 into 100.
    digits = -math.floor(math.log10(max(step, abs(value) * 1e-12)))
    value = round(value, digits) + 0
    return f"{value:,.{max(digits, 0)}f}" if digits < 9 and abs(value) < 1e13 else f"{value:.12g}"
