"""Handing users the functions below the pipeline, which know neither tables nor results."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec

from valleys.extraction.clustering import Clustering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.group_clusters import GroupedClusters
from valleys.pipeline.group_parts import extract, score_groups
from valleys.pipeline.ordering import PaddedOrdering
from valleys.runtime.arrays import Floats
from valleys.tables.selection import spread

Arguments = ParamSpec("Arguments")


def extracting(
    method: Callable[Arguments, Clustering], module: str
) -> Callable[Arguments, Clusters]:
    """Make an extraction method take the ordering of any result, and return ``Clusters``."""

    def run(ordering: Any, *arguments: Any, **options: Any) -> Clusters:
        own: Any = ordering.complete if isinstance(ordering, PaddedOrdering) else ordering
        kind = GroupedClusters if getattr(own, "groups", None) else Clusters
        found = kind.of(extract(method, own, *arguments, **options))
        return found.complete if own is ordering else found

    return publish(run, method, module)


def scoring(score: Callable[Arguments, Floats], module: str) -> Callable[Arguments, Floats]:
    """Make a score of an ordering's points give NaN to the rows that are no points."""

    def run(ordering: Any, *arguments: Any, **options: Any) -> Floats:
        own, kept = ordering, None
        if isinstance(ordering, PaddedOrdering):
            own, kept = ordering.complete, ordering.kept
        return spread(score_groups(score, own, *arguments, **options), kept, float("nan"))

    return publish(run, score, module)


def publish(wrapper: Callable[..., Any], function: Callable[..., Any], module: str) -> Any:
    """Give a wrapper the function's name, parameters and help, as a member of a public module."""
    returned = wrapper.__annotations__["return"]
    public: Any = wraps(function)(wrapper)
    public.__module__ = module
    public.__signature__ = signature(function).replace(return_annotation=returned)
    return public
