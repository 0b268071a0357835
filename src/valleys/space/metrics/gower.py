"""Gower's distance (1971), for rows of numbers, categories and flags that may have gaps.

It is the weighted mean, over the columns that both rows have, of the difference of two numbers
over their column's range, and of 1 for two categories that differ. Points hold categories as codes.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats
from valleys.runtime.simd import Lanes, load, magnitude, smaller, spread, where
from valleys.space.categories import as_codes, find_levels
from valleys.space.checks import check_squares, is_sparse
from valleys.space.measures import Compiled, Measure
from valleys.space.metric import Definition, Metric, Params, check_array, register
from valleys.space.rules import FLAT, Rule
from valleys.space.transform import Linear, Transform

_MOST_INDICATORS = 32  # Of one column, where straight lines are needed. More levels share them.


class Capped(Rule):
    """Sums the gaps, each up to a cap for its axis. Those are its terms."""

    def fold(self, total: Lanes, gap: Lanes, axis: int) -> Lanes:
        return total + smaller(magnitude(gap), self.terms[0][axis])


class CappedWithGaps(NamedTuple):
    """The same sum over the axes on which neither row is NaN, divided by their weight."""

    blocks: Floats
    caps: Floats
    weights: Floats

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        total = shared = spread(0.0)
        for axis in range(rows.shape[1]):
            gaps = magnitude(load(self.blocks, (block, axis, 0)) - rows[row, axis])
            is_known = gaps >= 0.0
            total = where(is_known, total + smaller(gaps, self.caps[axis]), total)
            shared = where(is_known, shared + self.weights[axis], shared)
        # Rounded as the rule's is, so that a gap elsewhere changes no bit between two whole rows.
        return where(shared > 0.0, total * (1.0 / shared), math.inf)


@dataclass(frozen=True, eq=False)
class Mixed(Linear):
    """Codes are stretched so that any two lie a whole cap apart, or more."""

    n_levels: Any = None  # By column.

    def flattened(self, points: Any) -> Floats:
        """A category becomes a column for each level, with two levels as far apart as the cap."""
        coordinates, [caps] = self.coordinates(points), self.rule.terms
        parts = [coordinates[:, np.isinf(caps)]]
        for axis in np.flatnonzero(np.isfinite(caps)):
            count = int(min(self.n_levels[axis], _MOST_INDICATORS))
            is_level = points[:, axis, None] % count == np.arange(count)
            parts.append(is_level * caps[axis] / math.sqrt(2))
        return np.hstack(parts) * self.rule.scale


class Gower(Definition):
    def learn(self, data: Any, params: Params) -> Params:
        levels, is_nominal = find_levels(data)
        if "levels" in params or all(each is None for each in levels):
            return params
        named = _as_flags(params.get("categorical", ()), len(levels))
        return {**params, "levels": levels, "categorical": named | is_nominal}

    def arrange(self, data: Any, params: Params) -> Any:
        return as_codes(data, params.get("levels"))

    def check(self, points: Any, params: Params) -> None:
        if is_sparse(points):
            return
        codes = points[:, _as_flags(params.get("categorical", ()), points.shape[1])]
        if (codes % 1 > 0).any():
            raise ValueError("Under the gower metric, categories in numbers must be whole ones.")

    def settle(self, params: Params, points: Any, alias: str) -> Metric:
        check_squares(points)
        shape = points.shape[1:]
        low, high = (bound.reduce(points, dtype=float) for bound in (np.fmin, np.fmax))
        settled: dict[str, Any] = {
            "categorical": _as_flags(params.get("categorical", ()), shape[0]),
            "ranges": check_array("ranges", params.get("ranges", np.nan_to_num(high - low)), shape),
            "w": check_array("w", params.get("w", np.ones(shape)), shape),
            "has_gaps": bool(np.isnan(points).any()),
        }
        if not settled["w"].any():
            raise ValueError("The gower metric needs a column whose w is above 0.")
        return Metric(self.name, {**params, **settled})

    def has_transform(self, params: Params) -> bool:
        return params.get("has_gaps") is False  # On Dask it is never known, and so is refused.

    def make_transform(self, params: Params, low: Floats, high: Floats) -> Transform:
        stretch, caps = _stretch_and_caps(params)
        rule = Capped(FLAT, 1 / float(params["w"].cumsum()[-1]), terms=(caps,))
        return Mixed(rule, None, stretch, high - low + 1)

    def measure(self, points: Any, metric: Metric) -> Measure:
        stretch, caps = _stretch_and_caps(metric.params)
        encode = partial(np.multiply, stretch)
        return Compiled(points, encode, CappedWithGaps, caps, metric.params["w"])


def _stretch_and_caps(params: Params) -> tuple[Floats, Floats]:
    weights, ranges, categorical = params["w"], params["ranges"], params["categorical"]
    stretch = weights / np.where(categorical, 0.5, np.where(ranges > 0, ranges, np.inf))
    return stretch, np.where(categorical, weights, np.inf)


def _as_flags(chosen: Any, columns: int) -> Flags:
    """Take the positions of some columns, or a flag for each."""
    flags = np.zeros(columns, bool)
    try:
        flags[chosen if isinstance(chosen, np.ndarray) else list(chosen)] = True
    except (IndexError, TypeError) as error:
        raise ValueError(
            f"The metric's categorical must list positions among the {columns} columns, or have "
            f"True or False for each, not {chosen!r}."
        ) from error
    return flags


register(Gower("gower", (), ("categorical", "ranges", "w", "levels", "has_gaps"), takes_nan=True))
