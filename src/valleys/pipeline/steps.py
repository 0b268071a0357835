"""The middle of a fit: order a checked space, and read clusters off the ordering."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import signature
from math import inf
from pkgutil import resolve_name
from typing import Any

from valleys.auto.min_samples import default_min_samples
from valleys.auto.order import order_rows
from valleys.extraction.borders import label_as_dbscan
from valleys.extraction.checks import check_count_and_size
from valleys.extraction.clustering import Clustering
from valleys.pipeline.group_parts import extract
from valleys.pipeline.methods import METHODS, ORDERINGS, SHORTHANDS, SUBSPACES, parameters_of
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.pipeline.settings import Settings
from valleys.runtime.job import Job
from valleys.space.space import Space
from valleys.tables.wording import Message

_USUAL_MIN_SAMPLES = 5  # As in scikit-learn.
_OF_OPTICS = ("min_samples", "max_eps", "approximate")


def cluster_space(space: Space, settings: Settings, job: Job) -> Clustering:
    """Take settings with no unit in them. All are checked before the slow work starts."""
    if settings.algorithm in SUBSPACES:
        return _find_subspaces(space, settings, job)
    clustering = bind_extraction(settings, job)(order(space, settings, job))
    is_dbscan = settings.algorithm == "dbscan"
    return label_as_dbscan(clustering, space, job.threads) if is_dbscan else clustering


def bind_extraction(settings: Settings, job: Job) -> Callable[[FittedOrdering], Clustering]:
    """Give the method the arguments that the algorithm does not take."""
    _check_layout(settings)
    path = ORDERINGS.get(algorithm := settings.algorithm or "optics")
    own = parameters_of(resolve_name(path)) if path else _OF_OPTICS
    others = {name: value for name, value in settings.arguments().items() if name not in own}
    return bind_method(choose_method(settings), others, algorithm, job)


def _check_layout(settings: Settings) -> None:
    algorithm = settings.algorithm or "optics"
    if settings.layout not in ("auto", False) and algorithm not in ("optics", "hdbscan"):
        raise ValueError(Message("{algorithm} takes no {layout}.", algorithm=algorithm))


def order(space: Space, settings: Settings, job: Job) -> FittedOrdering:
    """Run OPTICS, on the rows or on their layout, or else DeLi-Clu or FastOPTICS."""
    count, max_eps = fixed_min_samples(space, settings), fixed_max_eps(settings)
    if path := ORDERINGS.get(settings.algorithm or ""):
        count = default_min_samples(space.points, space.weights) if count is None else count
        found = run_algorithm(
            resolve_name(path), space, settings.arguments() | {"min_samples": count}, job
        )
        return fitted(found, settings=settings, columns=space.columns)
    needs_hierarchy = choose_method(settings) == "auto"
    ordering, layout, hierarchy = order_rows(
        space, count, max_eps, wanted_layout(settings), settings.approximate, job, needs_hierarchy
    )
    return fitted(ordering, settings=settings, layout=layout, hierarchy=hierarchy)


def fixed_min_samples(space: Space, settings: Settings) -> float | None:
    """Return the ``min_samples`` that the settings give or imply, if they do."""
    if settings.min_samples is not None or settings.algorithm in ORDERINGS:
        return settings.min_samples
    if settings.algorithm in SHORTHANDS:
        return settings.min_cluster_size or _USUAL_MIN_SAMPLES
    if "speed" in space.metric.params:
        # A longer record has more sequences of events, and no larger ones.
        return max(1, min(_USUAL_MIN_SAMPLES, int(space.total_weight)))
    return None


def fixed_max_eps(settings: Settings) -> float | str:
    """DBSCAN looks no farther than it cuts."""
    if settings.algorithm == "dbscan" and settings.eps is not None and settings.max_eps == inf:
        return settings.eps
    return settings.max_eps


def wanted_layout(settings: Settings) -> bool | str:
    """A distance is in the data's own space, and an algorithm by name runs on that too."""
    is_ruled_out = settings.algorithm or settings.distance
    return False if is_ruled_out and "layout" not in settings.given() else settings.layout


def choose_method(settings: Settings, default: str = "auto") -> str:
    """Return the method that is named, or else the one that the parameters imply."""
    algorithm, method, given = settings.algorithm or "", settings.method, settings.arguments()
    if algorithm in SHORTHANDS and method not in (None, SHORTHANDS[algorithm]):
        raise ValueError(
            Message("{algorithm} is {method}.", algorithm=algorithm, method=SHORTHANDS[algorithm])
        )
    if algorithm == "dbscan" and "eps" not in given:
        raise ValueError(Message("{algorithm} needs {eps}.", algorithm="dbscan"))
    implied = (name for name, each in METHODS.items() if given.keys() & each.implied_by)
    return SHORTHANDS.get(algorithm) or method or next(implied, default)


def bind_method(
    method: str, arguments: Mapping[str, Any], algorithm: str, job: Job
) -> Callable[[FittedOrdering], Clustering]:
    """Check the arguments now, so that a slip does not wait for the ordering."""
    function = METHODS[method].function
    refuse_unused(arguments, Message("{} with {method}", algorithm, method=method), function)
    check_count_and_size(arguments.get("n_clusters"), arguments.get("min_cluster_size"))
    if method == "threshold" and len(arguments) != 1:
        raise ValueError(
            Message("{method} needs either {eps} or {n_clusters} or {share}.", method="threshold")
        )
    if method == "ranges" and not arguments:
        raise ValueError(Message("{method} needs {spans}.", method="ranges"))
    threads = {"n_jobs": job.threads} if "n_jobs" in signature(function).parameters else {}
    return lambda ordering: extract(function, ordering, **arguments, **threads)


def refuse_unused(arguments: Mapping[str, Any], what: str, function: Callable[..., Any]) -> None:
    """No setting is ignored in silence."""
    known = parameters_of(function)
    for name in arguments:
        if name not in known:
            takes = f"{function.__name__} takes: {', '.join(known) or 'nothing'}."
            raise ValueError(Message("{} has no effect on {}. {}", name, what, takes))


def _find_subspaces(space: Space, settings: Settings, job: Job) -> Clustering:
    _check_layout(settings)
    algorithm, arguments = settings.algorithm or "", settings.arguments()
    function, read = resolve_name(SUBSPACES[algorithm]), None
    others = {name: arguments[name] for name in arguments if name not in parameters_of(function)}
    if settings.method == "ranges" or "spans" in others:  # No other can read a plot of levels.
        read = bind_method("ranges", others, algorithm, job)
    else:
        named = {"method": settings.method} if settings.method not in (None, algorithm) else {}
        refuse_unused(others | named, algorithm, function)
    found = run_algorithm(function, space, arguments, job)
    ordering = fitted(found.ordering, settings=settings, columns=space.columns)
    return read(ordering) if read else replace(found, ordering=ordering)


def run_algorithm(
    function: Callable[..., Any], space: Space, arguments: Mapping[str, Any], job: Job
) -> Any:
    """Call an algorithm that checks its own data, with those of the arguments that it has."""
    accepted, metric = signature(function).parameters, space.metric
    own = {name: arguments[name] for name in arguments.keys() & parameters_of(function)}
    for name, value, refusal in (
        (
            "metric",
            metric.function or metric.name,
            Message("works only with {metric}", metric="euclidean"),
        ),
        ("metric_params", metric.params or None, "takes neither a box nor a time"),
        ("sample_weight", space.weights, Message("takes no {sample_weight}")),
    ):
        if name in accepted:
            own[name] = value
        elif value is not None and (name != "metric" or value != "euclidean"):
            raise ValueError(Message("{} {}.", function.__name__, refusal))
    return function(space.points, **own, n_jobs=job.threads, progress=job.progress)
