"""Fitting and saving the MLP of auto/density/mlp.py."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from valleys.auto.density.mlp import MLP

BATCH, RATE = 1024, 6e-3


class Cases(NamedTuple):
    values: np.ndarray  # By case and statistic.
    is_true: np.ndarray
    costs: np.ndarray
    interest: np.ndarray  # Plain cases are drawn less often, and then weigh more.


def fit(names: list[str], cases: Cases, fits: int, units: int, steps: int, ridge: float):
    """Average several fits, which differ in close cases. Together they are one wider layer."""
    values = np.arcsinh(cases.values)
    low, high, mean, spread = values.min(0), values.max(0), values.mean(0), values.std(0) + 1e-3
    standard = cases._replace(values=((values - mean) / spread).astype(np.float32))
    weights, biases, outputs, intercepts = zip(
        *(_descend(standard, units, steps, ridge, seed) for seed in range(fits)), strict=True
    )
    weights, outputs = np.hstack(weights).T / spread, np.hstack(outputs) / fits
    biases = np.hstack(biases) - weights @ mean
    # The ridge penalty leaves some units with nothing to say.
    is_used = np.abs(outputs) * np.linalg.norm(weights * spread, axis=1) > 1e-3
    arrays = low, high, weights[is_used], biases[is_used], outputs[is_used]
    return MLP(names, *(each.astype(np.float32) for each in arrays), np.mean(intercepts))


def _descend(cases: Cases, units: int, steps: int, ridge: float, seed: int) -> list[np.ndarray]:
    """Minimise the weighted log loss by Adam, at a rate that falls to zero."""
    rng, width = np.random.default_rng(seed), cases.values.shape[1]
    chances = cases.costs * cases.interest / (cases.costs @ cases.interest)
    weight = (cases.costs / chances / cases.costs[cases.is_true].sum() / BATCH).astype(np.float32)
    start = rng.normal(0, width**-0.5, (width, units)), np.zeros(units)
    start += rng.normal(0, units**-0.5, units), np.full(1, -3)
    coefficients = weights, biases, outputs, intercept = [each.astype(np.float32) for each in start]
    means, squares = ([0 * each for each in coefficients] for _ in range(2))
    for step, batch in enumerate(rng.choice(len(chances), (steps, BATCH), p=chances), 1):
        values = cases.values.take(batch, axis=0)
        hidden = np.maximum(values @ weights + biases, 0)
        odds = (hidden @ outputs + intercept).clip(-30, 30)
        errors = (1 / (1 + np.exp(-odds)) - cases.is_true[batch]) * weight[batch]
        back = errors[:, None] * outputs * (hidden > 0)
        slopes = values.T @ back + ridge * weights, back.sum(axis=0)
        slopes += errors @ hidden + ridge * outputs, errors.sum()
        rate = np.float32(RATE * min(1, step / 50) * (1 + np.cos(np.pi * step / steps)) / 2)
        for each, mean, square, slope in zip(coefficients, means, squares, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.005 * (slope**2 - square)
            each -= rate * mean / (np.sqrt(square / np.float32(1 - 0.995**step)) + 1e-8)
            each[np.abs(each) < 1e-12] = 0  # Subnormal numbers are a hundred times as slow.
    return coefficients


def save(mlp: MLP, path: Path, checksums: dict[str, str]) -> None:
    """Write JSON with a line for each statistic, and the public sets that were fitted to."""

    def rounded(values) -> list[float] | float:
        return (np.round(np.asarray(values, float), 4) + 0).tolist()

    names, low, high, weights, *_ = mlp
    statistics = ",\n".join(
        f"  {json.dumps(name)}: "
        + json.dumps(dict(zip(("low", "high", "weights"), map(rounded, each), strict=True)))
        for name, *each in zip(names, low, high, weights.T, strict=True)
    )
    rest = ",\n".join(
        f' "{key}": {rounded(getattr(mlp, key))}' for key in ("biases", "outputs", "intercept")
    )
    sets = f' "SHA-256 of the public sets": {json.dumps(checksums, indent=2)}'
    path.write_text(f'{{\n "statistics": {{\n{statistics}\n }},\n{rest},\n{sets}\n}}\n')
