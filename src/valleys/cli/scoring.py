"""From a table's points to outlier scores."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import valleys
from valleys.cli import calls
from valleys.extract import Clusters
from valleys.extract.auto import choose_min_samples
from valleys.files.run import Source
from valleys.runtime.arrays import Floats


def score(source: Source, options: Mapping[str, Any]) -> tuple[Floats, dict[str, Any]]:
    """Return a score for each point, and the parameters that were used."""
    method, points = options["method"], source.points
    parameters = calls.parameters(
        options, ["min_samples", "n_neighbors", "approximate"], points.metric
    )
    ordering = source.saved.ordering if isinstance(source.saved, Clusters) else source.saved
    if ordering is not None:
        if method == "glosh" and not parameters:
            return valleys.outliers.glosh(ordering), {"min_samples": ordering.min_samples}
        ordering.require_points(method)

    function = (
        valleys.optics if method == "glosh" else getattr(valleys.outliers, method.replace("-", "_"))
    )
    size = "n_neighbors" if method == "lof" else "min_samples"
    if method == "lof":
        usual = signature(function).parameters[size].default
        parameters.setdefault(size, max(1, min(usual, len(points.values) - 1)))
    else:
        parameters.setdefault(size, choose_min_samples(len(points.values), points.weights))
    used = dict(parameters)
    call = calls.bind(function, parameters, points, options)
    calls.refuse_unused(parameters, method, function)
    return valleys.outliers.glosh(call()) if method == "glosh" else call(), used
