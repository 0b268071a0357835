"""From a table's points to outlier scores."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

from valleys import outliers
from valleys.auto import default_min_samples
from valleys.cli import calls
from valleys.extract import Clusters
from valleys.files.run import Source
from valleys.ordering.optics import optics
from valleys.runtime.arrays import Floats

_PARAMETERS = ["min_samples", "n_neighbors", "approximate"]


def score(source: Source, options: Mapping[str, Any]) -> tuple[Floats, dict[str, Any]]:
    """Return a score for each point, and the parameters that were used."""
    method, points = options["method"], source.points
    parameters = calls.parameters(options, _PARAMETERS, points)
    points = calls.with_metric(points, parameters)
    ordering = source.saved.ordering if isinstance(source.saved, Clusters) else source.saved
    if ordering is not None:
        if method == "glosh" and not parameters:
            return outliers.glosh(ordering), {"min_samples": ordering.min_samples}
        ordering.require_points(method)

    function = optics if method == "glosh" else getattr(outliers, method.replace("-", "_"))
    size = "n_neighbors" if method == "lof" else "min_samples"
    if size not in parameters and method == "glosh":
        parameters[size] = default_min_samples(points.values, points.weights)
    elif size not in parameters:
        usual = signature(function).parameters[size].default
        parameters[size] = max(1, min(usual, points.values.shape[0] - 1))
    used = dict(parameters)
    call = calls.bind(function, parameters, points, options)
    calls.refuse_unused(parameters, method, function)
    result = call()
    return outliers.glosh(result) if method == "glosh" else result, used
