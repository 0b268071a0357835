"""From options to the arguments of the library's functions. No option is ignored in silence."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from inspect import signature
from typing import Any

from valleys.auto.layout.choice import may_help
from valleys.cli import streams
from valleys.cli.options import Degrees, Metres
from valleys.cli.tables import flag, given
from valleys.ordering.plan import exact_seconds
from valleys.runtime.job import Job
from valleys.space.metrics.spacetime import speed_for
from valleys.space.space import check_space
from valleys.tables.points import Points

LONG_MINUTES = 3

# These come from the table and from options of their own.
_SUPPLIED = {"X", "ordering", "metric", "metric_params", "sample_weight", "n_jobs", "progress"}
_SUPPLIED |= {"columns", "scale", "time"}


def parameters(options: Mapping[str, Any], names: Iterable[str], points: Points) -> dict[str, Any]:
    """Return the named options that were given and those of --set, with distances as numbers."""
    found = dict(options["settings"]) | given(options, names)
    for name, value in found.items():
        if isinstance(value, Metres):
            if points.metres is None:
                raise ValueError(
                    f"{flag(name)} has a unit, but the metric is {points.metric}. Give a bare "
                    "number, or --crs, or for places --columns LATITUDE,LONGITUDE --metric earth."
                )
            found[name] = value.value / points.metres
        elif isinstance(value, Degrees):
            if points.metric != "sky":
                raise ValueError(
                    f"{flag(name)} is an angle, but the metric is {points.metric}. Give a bare "
                    "number, or for stars --columns RA,DEC --metric sky."
                )
            found[name] = value.value
    if (within := options.get("within")) is not None:
        if not (distance := found.get("eps", found.get("max_eps"))) or "speed" in found:
            raise ValueError("--within needs --eps or --max-eps, the distance that it counts as.")
        found["speed"] = speed_for(distance, getattr(within, "value", within))
    return found


def with_metric(points: Points, parameters: dict[str, Any]) -> Points:
    """Move the metric's own parameters to the points."""
    own = ["speed", *["p"] * (points.metric == "minkowski")]
    moved = {name: parameters.pop(name) for name in own if name in parameters}
    return replace(points, metric_params={**(points.metric_params or {}), **moved} or None)


def take(function: Callable[..., Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the parameters that the function has."""
    return {name: parameters.pop(name) for name in _settable(function) if name in parameters}


def bind(
    function: Callable[..., Any],
    parameters: dict[str, Any],
    points: Points,
    options: Mapping[str, Any],
) -> Callable[[], Any]:
    """Prepare a call on the points, with those of the parameters that the function has."""
    arguments = take(function, parameters)
    arguments |= {"n_jobs": options["n_jobs"], "progress": streams.shows_progress()}
    accepted = signature(function).parameters
    if points.metric != "euclidean":
        if "metric" not in accepted:
            raise ValueError(f"{function.__name__} works only with --metric euclidean.")
        arguments["metric"] = points.metric
    if points.metric_params:
        if "metric_params" not in accepted:
            raise ValueError(f"{function.__name__} takes neither --box nor --time.")
        arguments["metric_params"] = points.metric_params
    if points.weights is not None:
        if "sample_weight" not in accepted:
            raise ValueError(f"{function.__name__} takes no --weight.")
        arguments["sample_weight"] = points.weights

    def call() -> Any:
        if "approximate" in accepted and not arguments.get("approximate"):
            _announce_a_long_wait(points, arguments)
        return function(points.values, **arguments)

    return call


def _announce_a_long_wait(points: Points, arguments: Mapping[str, Any]) -> None:
    space = check_space(points.values, points.metric, arguments.get("metric_params"))
    minutes = exact_seconds(space, arguments["n_jobs"], 60 * LONG_MINUTES) / 60
    layout = arguments.get("layout", False)
    if minutes <= LONG_MINUTES or layout is True or (layout and may_help(space, Job(1))):
        return
    wait = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.0f} hours"
    lines = [f"The exact search will take about {wait}."]
    if not (space.is_precomputed or space.is_chunked) and (transform := space.transform):
        if transform.is_euclidean:
            lines.append("--approximate gives nearly the same result far sooner.")
        lines.append("--scheduler ADDRESS gives the same result on a Dask cluster.")
    streams.echo("\n".join(lines), err=True)


def refuse_unused(parameters: Mapping[str, Any], what: str, function: Callable[..., Any]) -> None:
    for name in parameters:
        known = ", ".join(_settable(function)) or "nothing"
        raise ValueError(f"{name} has no effect on {what}. {function.__name__} takes: {known}.")


def _settable(function: Callable[..., Any]) -> list[str]:
    return [name for name in signature(function).parameters if name not in _SUPPLIED]
