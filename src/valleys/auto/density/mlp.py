"""Logistic regression with one hidden layer, from named statistics to log odds.

benchmarks/fit_auto.py fits the coefficients to labelled sets, and writes the files in ``fitted/``.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import compress
from typing import NamedTuple

import numpy as np

from valleys.auto.density.nearest import Reals
from valleys.runtime.kernel import kernel

Statistics = Mapping[str, Reals | float]  # One value for each case, or one for all.
_LANES = 256


class MLP(NamedTuple):
    names: list[str]
    low: Reals  # It is not trusted beyond the values that it was fitted to.
    high: Reals
    weights: Reals  # By hidden unit and statistic.
    biases: Reals
    outputs: Reals
    intercept: float

    def log_odds(self, statistics: Statistics, count: int) -> Reals:
        """Judge so many cases. A statistic that could not be measured counts as 0."""
        values = [statistics.get(name, 0) for name in self.names]
        varies = np.array([isinstance(value, np.ndarray) for value in values])
        own = np.array([*compress(values, varies)], np.float32).reshape(varies.sum(), count)
        np.arcsinh(own, out=own).clip(self.low[varies, None], self.high[varies, None], out=own)
        common = np.arcsinh(np.array([*compress(values, ~varies)], np.float32))
        common = common.clip(self.low[~varies], self.high[~varies])
        biases = self.biases + self.weights[:, ~varies] @ common
        odds, sums = np.full(count, self.intercept, np.float32), np.empty(_LANES, np.float32)
        _add_units(
            own, np.ascontiguousarray(self.weights[:, varies]), biases, self.outputs, sums, odds
        )
        return odds


@cache
def fitted(name: str) -> MLP:
    """Return the classifier of ``splits`` or of ``noise``."""
    saved = json.loads((files(__package__) / "fitted" / f"{name}.json").read_bytes())
    low, high, weights = (
        np.array([each[key] for each in saved["statistics"].values()], np.float32)
        for key in ("low", "high", "weights")
    )
    biases, outputs = np.array([saved["biases"], saved["outputs"]], np.float32)
    return MLP([*saved["statistics"]], low, high, weights.T, biases, outputs, saved["intercept"])


@kernel
def _add_units(
    values: Reals, weights: Reals, biases: Reals, outputs: Reals, sums: Reals, odds: Reals
) -> None:
    """BLAS would start threads of its own, and round a case by its place among the others."""
    for start in range(0, len(odds), len(sums)):
        some = odds[start : start + len(sums)]
        for unit in range(len(biases)):
            for case in range(len(some)):
                sums[case] = biases[unit]
            for statistic in range(len(values)):
                weight, row = weights[unit, statistic], values[statistic][start:]
                for case in range(len(some)):
                    sums[case] += weight * row[case]
            output = outputs[unit]
            for case in range(len(some)):
                some[case] += output * max(sums[case], np.float32(0))
