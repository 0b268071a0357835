"""From a source and the options to clusters: the one way for cluster, plot and explore."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import valleys
from valleys.cli import calls, tables
from valleys.clustering import with_selection
from valleys.extract import METHODS, Clusters
from valleys.extract.auto import default_min_samples
from valleys.extract.borders import label_as_dbscan
from valleys.files.run import Run, Source
from valleys.ordering.value import Ordering
from valleys.space.space import check_space

# DBSCAN and HDBSCAN* are OPTICS with one method, and with scikit-learn's default min_samples.
_SHORTHANDS = {"dbscan": "threshold", "hdbscan": "stable"}
_SUBSPACE = ("hisc", "hico", "dish")
_IMPLIED = {"eps": "threshold", "n_clusters": "threshold", "xi": "xi", "spans": "ranges"}
_PARAMETERS = [
    *_IMPLIED,
    "min_samples",
    "max_eps",
    "min_cluster_size",
    "n_neighbors",
    "approximate",
]


def cluster_source(source: Source, options: Mapping[str, Any]) -> Run:
    """Cluster a table, or extract from a saved result, by ``options.clustering_options``."""
    parameters = calls.parameters(options, _PARAMETERS, source.points)
    if source.saved is None:
        source = replace(source, points=calls.with_metric(source.points, parameters))
    if source.saved is not None:
        clusters = _extract_again(source.saved, options, parameters)
    elif options["algorithm"] in _SUBSPACE:
        clusters = _find_subspaces(source, options, parameters)
    else:
        clusters = _order_and_extract(source, options, parameters)
    if options["algorithm"] == "dbscan":
        points, params = source.points, clusters.ordering.metric.params
        space = check_space(points.values, points.metric, params, points.weights)
        clusters = label_as_dbscan(clusters, space, options["n_jobs"])
    if options.get("fill_noise"):
        clusters = clusters.filled(n_jobs=options["n_jobs"])
    if source.saved is None:
        clusters = with_selection(clusters, source.points.selection(source.table))
    return Run(source.table, source.points, clusters)


def _order_and_extract(
    source: Source, options: Mapping[str, Any], parameters: dict[str, Any]
) -> Clusters:
    algorithm, method, points = options["algorithm"] or "optics", options["method"], source.points
    if algorithm in _SHORTHANDS:
        if method not in (None, _SHORTHANDS[algorithm]):
            raise ValueError(f"--algorithm {algorithm} is --method {_SHORTHANDS[algorithm]}.")
        if algorithm == "dbscan" and "eps" not in parameters:
            raise ValueError("--algorithm dbscan needs --eps.")
        if algorithm == "dbscan":
            parameters.setdefault("max_eps", parameters["eps"])
        parameters.setdefault("min_samples", parameters.get("min_cluster_size", 5))
        algorithm, method = "optics", _SHORTHANDS[algorithm]
    if "min_samples" not in parameters:
        parameters["min_samples"] = default_min_samples(points.values, points.weights)

    order = calls.bind(
        getattr(valleys, algorithm.replace("-", "_")), parameters, source.points, options
    )
    extract = _bind_method(method or _implied_method(parameters), parameters, algorithm)
    return extract(order())


def _find_subspaces(
    source: Source, options: Mapping[str, Any], parameters: dict[str, Any]
) -> Clusters:
    algorithm = options["algorithm"]
    function = getattr(valleys, algorithm)
    find = calls.bind(function, parameters, source.points, options)
    if "ranges" in (options["method"], _implied_method(parameters)):
        # Of the methods, only this one can read a plot of levels.
        extract = _bind_method("ranges", parameters, algorithm)
        return extract(find().ordering)
    calls.refuse_unused({**parameters, **tables.given(options, ["method"])}, algorithm, function)
    return find()


def _extract_again(
    saved: Clusters | Ordering, options: Mapping[str, Any], parameters: dict[str, Any]
) -> Clusters:
    tables.refuse_refit(
        tables.given(options, ["algorithm", "min_samples", "max_eps", "approximate"])
    )
    method = options["method"] or _implied_method(parameters)
    if isinstance(saved, Ordering):
        return _bind_method(method, parameters, saved.algorithm)(saved)
    if not (method or parameters):
        return saved
    if saved.ordering.levels is not None and method != "ranges":
        tables.refuse_refit([*parameters, "method"])
    if method is None and saved.method != "auto":
        method, parameters = saved.method, _own_parameters(saved) | parameters
    return _bind_method(method, parameters, saved.ordering.algorithm)(saved.ordering)


def _own_parameters(clusters: Clusters) -> dict[str, Any]:
    return calls.take(METHODS[clusters.method], dict(clusters.parameters))


def _implied_method(parameters: Mapping[str, Any]) -> str | None:
    return next((method for name, method in _IMPLIED.items() if name in parameters), None)


def _bind_method(
    method: str | None, parameters: dict[str, Any], algorithm: str
) -> Callable[[Ordering], Clusters]:
    """Check the options now, so that a slip does not wait for the ordering."""
    method = method or ("stable" if "min_cluster_size" in parameters else "auto")
    taken = calls.take(METHODS[method], parameters)
    calls.refuse_unused(parameters, f"{algorithm} with --method {method}", METHODS[method])
    if method == "threshold" and len(taken) != 1:
        raise ValueError("--method threshold needs either --eps or --n-clusters.")
    if method == "ranges" and not taken:
        raise ValueError("--method ranges needs --ranges.")
    return lambda ordering: METHODS[method](ordering, **taken)
