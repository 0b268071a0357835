"""From a source and the options to clusters: the one way for cluster, plot and explore."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import valleys
from valleys.auto import default_min_samples
from valleys.cli import calls, tables
from valleys.clustering import order_rows, with_selection
from valleys.extract import METHODS, Clusters
from valleys.extraction.borders import label_as_dbscan
from valleys.files.run import Run, Source
from valleys.ordering.value import Ordering
from valleys.space.space import check_space
from valleys.tables.points import Points

# DBSCAN and HDBSCAN* are OPTICS with one method, and with scikit-learn's default min_samples.
_SHORTHANDS = {"dbscan": "threshold", "hdbscan": "stable"}
_SUBSPACE = ("hisc", "hico", "dish")
_IMPLIED = {
    "eps": "threshold",
    "share": "threshold",
    "xi": "xi",
    "spans": "ranges",
    "n_clusters": "auto",
}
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
        clusters = _order_and_extract(source.points, options, parameters)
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
    points: Points, options: Mapping[str, Any], parameters: dict[str, Any]
) -> Clusters:
    algorithm, method, layout = (
        options["algorithm"] or "optics",
        options["method"],
        _layout(options),
    )
    if algorithm in _SHORTHANDS:
        if method not in (None, _SHORTHANDS[algorithm]):
            raise ValueError(f"--algorithm {algorithm} is --method {_SHORTHANDS[algorithm]}.")
        if algorithm == "dbscan" and "eps" not in parameters:
            raise ValueError("--algorithm dbscan needs --eps.")
        if algorithm == "dbscan":
            parameters.setdefault("max_eps", parameters["eps"])
        parameters.setdefault("min_samples", parameters.get("min_cluster_size", 5))
        algorithm, method = "optics", _SHORTHANDS[algorithm]
    if options["within"] is not None and "eps" in parameters:
        # A longer record has more sequences, and no larger ones.
        parameters.setdefault("min_samples", min(5, len(points.values)))
    method = method or _implied_method(parameters) or _default_method(parameters)

    if algorithm == "optics":
        parameters |= {"layout": layout} | ({} if method == "auto" else {"for_auto": False})
        function = valleys.cluster if method == "auto" else order_rows
    else:
        parameters.setdefault("min_samples", default_min_samples(points.values, points.weights))
        function = getattr(valleys, algorithm.replace("-", "_"))
    run = calls.bind(function, parameters, points, options)
    extract = _bind_method(method, parameters, algorithm, options["n_jobs"])
    return run() if function is valleys.cluster else extract(run())


def _layout(options: Mapping[str, Any]) -> bool | str:
    """A distance is in the data's own space, and an algorithm by name runs on that too."""
    if options["layout"] in (None, "auto"):
        return False if options["algorithm"] or tables.typed_distance(options) else "auto"
    if options["layout"] == "yes" and options["algorithm"] not in (None, "optics", "hdbscan"):
        raise ValueError(f"--algorithm {options['algorithm']} takes no --layout.")
    return bool(options["layout"] == "yes")


def _find_subspaces(
    source: Source, options: Mapping[str, Any], parameters: dict[str, Any]
) -> Clusters:
    _layout(options)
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
    is_laid_out = (saved if isinstance(saved, Ordering) else saved.ordering).layout is not None
    if options["layout"] not in (None, "auto", "yes" if is_laid_out else "no"):
        tables.refuse_refit(["layout"])
    if is_laid_out and tables.typed_distance(options) and options["layout"] != "yes":
        raise ValueError(
            "The saved result was laid out, so its distances are not the table's. Give the table, "
            "or --layout yes for a height in the layout."
        )
    if isinstance(saved, Ordering):
        return _bind_method(method, parameters, saved.algorithm, options["n_jobs"])(saved)
    if not (method or parameters):
        return saved
    if saved.ordering.levels is not None and method != "ranges":
        tables.refuse_refit([*parameters, "method"])
    if method is None and saved.method != "auto":
        method, parameters = saved.method, _own_parameters(saved) | parameters
    return _bind_method(method, parameters, saved.ordering.algorithm, options["n_jobs"])(
        saved.ordering
    )


def _own_parameters(clusters: Clusters) -> dict[str, Any]:
    return calls.take(METHODS[clusters.method], dict(clusters.parameters))


def _implied_method(parameters: Mapping[str, Any]) -> str | None:
    return next((method for name, method in _IMPLIED.items() if name in parameters), None)


def _default_method(parameters: Mapping[str, Any]) -> str:
    return "stable" if "min_cluster_size" in parameters else "auto"


def _bind_method(
    method: str | None, parameters: dict[str, Any], algorithm: str, n_jobs: int | None = None
) -> Callable[[Ordering], Clusters]:
    """Check the options now, so that a slip does not wait for the ordering."""
    method = method or _default_method(parameters)
    taken = calls.take(METHODS[method], parameters)
    calls.refuse_unused(parameters, f"{algorithm} with --method {method}", METHODS[method])
    if method == "threshold" and len(taken) != 1:
        raise ValueError("--method threshold needs either --eps or --n-clusters or --share.")
    if method == "ranges" and not taken:
        raise ValueError("--method ranges needs --ranges.")
    taken |= {"n_jobs": n_jobs} if method == "auto" else {}
    return lambda ordering: METHODS[method](ordering, **taken)
