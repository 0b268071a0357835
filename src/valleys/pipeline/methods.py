"""The registry of extraction methods, and the algorithms that make an ordering.

It imports neither, so the command can list them without loading Numba.
"""

from collections.abc import Callable, Mapping
from inspect import signature
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Method(NamedTuple):
    """A function from an ``Ordering`` to a ``Clustering``, and what its callers must know of it."""

    path: str
    counts: Mapping[str, int]  # The parameters that count rows, each with its least value.
    title: str = ""  # In the explorer's menu, which offers the methods that need no parameter.
    implied_by: tuple[str, ...] = ()  # Parameters that choose this method when none is named.

    @property
    def function(self) -> Callable[..., Any]:
        return resolve_name(self.path)


_SIZE = {"min_cluster_size": 2}

METHODS = {
    "auto": Method("valleys.pipeline.auto:auto", _SIZE, "Automatic"),
    "threshold": Method("valleys.extraction.threshold:threshold", {}, implied_by=("eps", "share")),
    "stable": Method(
        "valleys.extraction.stable:stable", _SIZE | {"max_cluster_size": 1}, "Stable (HDBSCAN*)"
    ),
    "xi": Method("valleys.extraction.xi:xi", _SIZE, "Xi (steep walls)", implied_by=("xi",)),
    "maxima": Method("valleys.extraction.maxima:maxima", _SIZE | {"window": 1}, "Local maxima"),
    "gradient": Method("valleys.extraction.gradient:gradient", _SIZE, "Gradient"),
    "ranges": Method("valleys.extraction.ranges:ranges", {}, implied_by=("spans",)),
}

# These two are OPTICS with one method, and with scikit-learn's default min_samples.
SHORTHANDS = {"dbscan": "threshold", "hdbscan": "stable"}
ORDERINGS = {name: f"valleys.ordering.{name}:{name}" for name in ("deliclu", "fast_optics")}
# These find their own clusters.
SUBSPACES = {name: f"valleys.subspace.{name}:{name}" for name in ("hisc", "hico", "dish")}
ALGORITHMS = ("optics", *SHORTHANDS, *ORDERINGS, *SUBSPACES)

_SUPPLIED = {"metric", "metric_params", "sample_weight", "n_jobs", "progress"}


def parameters_of(function: Callable[..., Any]) -> list[str]:
    """The parameters that shape a function's result, beside its data."""
    return [name for name in list(signature(function).parameters)[1:] if name not in _SUPPLIED]
