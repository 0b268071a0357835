"""The metrics by name, and the Metric value, in which all parameters are settled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.checks import check_mapping, check_squares

BOOLEAN = ("dice", "jaccard", "matching", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_WEIGHTED = ("braycurtis", "canberra", "chebyshev", "correlation", "cosine", "euclidean", "hamming")
PARAMETERS = {
    **dict.fromkeys([*BOOLEAN, *_WEIGHTED, "manhattan", "sqeuclidean"], ("w",)),
    **dict.fromkeys(["earth", "haversine", "precomputed"], ()),
    "mahalanobis": ("V", "VI"),
    "minkowski": ("p", "w"),
    "nan_euclidean": ("squared", "missing_values"),
    "seuclidean": ("V",),
}
ALIASES = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
    "wminkowski": "minkowski",
}


@dataclass(frozen=True, eq=False)
class Metric:
    """A distance between rows.

    Attributes
    ----------
    name : str
        The metric's main name, ``"precomputed"`` for a matrix, or ``"callable"``.
    params : mapping
        Its parameters, numbers or arrays, with those that were estimated from the data.
        ``metric=name, metric_params=params`` gives the same metric again.
    function : callable or None
        The user's own function, where the name is ``"callable"``.
    """

    name: str = "euclidean"
    params: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., float] | None = None

    @property
    def unit(self) -> str:
        """The symbol of the unit of distance, or "" where that is the data's own."""
        return {"earth": "m", "haversine": "rad"}.get(self.name, "")


def settle_metric(metric: Any, params: Mapping[str, Any] | None, points: Any) -> Metric:
    """Check a metric and its parameters against the points, and estimate those that are missing."""
    given = check_mapping("metric_params", params)
    params = {key: value for key, value in given.items() if value is not None}
    name = main_name(metric)
    if name == "callable":
        return Metric(name, params, metric)
    if unknown := sorted(set(params) - set(PARAMETERS[name])):
        raise ValueError(
            f"The {name} metric has no parameter {unknown[0]!r}. "
            f"It takes: {', '.join(PARAMETERS[name]) or 'none'}."
        )
    columns = points.shape[1]
    for key in params.keys() & {"w", "V", "VI"}:
        shape = (columns, columns) if name == "mahalanobis" else (columns,)
        params[key] = _check_array(key, params[key], shape)
    if name == "minkowski":
        return _settle_minkowski(params, raise_weights=metric == "wminkowski")
    if name == "nan_euclidean":
        check_squares(points)
    if name == "seuclidean" and "V" not in params:
        params["V"] = _centred(points).var(axis=0, ddof=min(1, len(points) - 1))
    if name == "mahalanobis" and "VI" not in params:
        params = {"VI": _invert(params["V"] if "V" in params else _covariance(points))}
    return Metric(name, params)


def main_name(metric: Any) -> str:
    """The name under which a metric is known here, given any of its names or a function."""
    if callable(metric):
        return "callable"
    if not isinstance(metric, str) or ALIASES.get(metric, metric) not in PARAMETERS:
        raise ValueError(
            f"Unknown metric {metric!r}. Give a function of two rows, or one of: "
            f"{', '.join(sorted([*PARAMETERS, *ALIASES]))}."
        )
    return ALIASES.get(metric, metric)


def _check_array(key: str, value: Any, shape: tuple[int, ...]) -> Floats:
    array = np.array(value, dtype=float)
    if array.shape != shape:
        raise ValueError(f"The metric's {key} must have the shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all() or (array.ndim == 1 and (array < 0).any()):
        raise ValueError(f"The metric's {key} has values that are negative, NaN or infinite.")
    return array


def _settle_minkowski(params: dict[str, Any], raise_weights: bool) -> Metric:
    power = params.pop("p", 2)
    if not isinstance(power, Real) or not float(power) > 0:
        raise ValueError(f"The minkowski metric needs a p above 0, not {power!r}.")
    if raise_weights and "w" in params:
        params["w"] = params["w"] ** power
    names = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
    if float(power) in names:
        return Metric(names[float(power)], params)
    return Metric("minkowski", {**params, "p": float(power)})


def _centred(points: Any) -> Floats:
    check_squares(points)
    return np.subtract(points, points.min(axis=0), dtype=float)


def _covariance(points: Any) -> Floats:
    return np.atleast_2d(np.cov(_centred(points), rowvar=False, ddof=min(1, len(points) - 1)))


def _invert(covariance: Floats) -> Floats:
    """Invert by way of the correlations, so that only truly flat directions are left out."""
    spread = np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), 1))
    units = np.outer(spread, spread)
    return np.linalg.pinv(covariance / units, rcond=1e-12, hermitian=True) / units
