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
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import (
    WIDTH,
    larger,
    load,
    multiply_add,
    registers,
    smaller,
    spread,
    store,
)

Statistics = Mapping[str, Reals | float]  # One value for each case, or one for all.
_CASES = 4 * WIDTH  # So many sums fit the registers.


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
        common = np.arcsinh(np.array([*compress(values, ~varies)], np.float32))
        common = common.clip(self.low[~varies], self.high[~varies])
        biases = self.biases + self.weights[:, ~varies] @ common
        limits = np.sinh([self.low[varies], self.high[varies]])
        weights = np.ascontiguousarray(self.weights[:, varies])
        odds = np.full(count + _CASES, self.intercept, np.float32)
        inputs = np.zeros((len(own), _CASES), np.float32)
        _judge(own, limits, weights, biases, self.outputs, inputs, odds)
        return odds[:count]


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
def _judge(
    values: Reals,
    limits: Reals,
    weights: Reals,
    biases: Reals,
    outputs: Reals,
    inputs: Reals,
    odds: Reals,
) -> None:
    """BLAS would start threads of its own, and round a case by its place among the others."""
    for start in range(0, values.shape[1], _CASES):
        for statistic in range(len(values)):
            row, low, high = values[statistic][start:], limits[0, statistic], limits[1, statistic]
            for case in range(smaller(len(row), _CASES)):
                inputs[statistic, case] = _arcsinh(smaller(larger(row[case], low), high))
        for unit in range(len(biases)):
            _add_unit(inputs, weights[unit], biases[unit], outputs[unit], odds[start:])


@inline
def _add_unit(inputs: Reals, weights: Reals, bias: float, output: float, odds: Reals) -> None:
    sums = registers()
    for case in range(0, _CASES, WIDTH):
        store(sums, case, spread(bias))
    for statistic in range(len(weights)):
        for case in range(0, _CASES, WIDTH):
            terms = load(inputs, (statistic, case))
            store(sums, case, multiply_add(terms, weights[statistic], load(sums, case)))
    for case in range(0, _CASES, WIDTH):
        store(odds, case, multiply_add(larger(load(sums, case), 0), output, load(odds, case)))


@inline
def _arcsinh(value: float) -> float:
    """Without AVX-512, NumPy's is ten times as slow. The log of a 16th root has a short series."""
    one = np.float32(1)
    root = np.sqrt(np.sqrt(np.sqrt(np.sqrt(abs(value) + np.sqrt(value * value + one)))))
    ratio, series = (root - one) / (root + one), np.float32(0)
    for power in range(11, 0, -2):
        series = series * ratio * ratio + np.float32(32 / power)
    return np.copysign(ratio * series, value)
