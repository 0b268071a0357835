"""The checks that all extraction methods make on their arguments."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from valleys.ordering.value import Ordering
from valleys.space.checks import check_count


def check_ordering(ordering: Ordering, allow_levels: bool = False) -> None:
    """Refuse anything but an ordering whose plot is one of distances."""
    if not isinstance(ordering, Ordering):
        advice = " Pass its .ordering." if hasattr(ordering, "ordering") else ""
        raise TypeError(
            f"Expected an Ordering, as from valleys.optics(X), not {type(ordering).__name__}."
            + advice
        )
    if ordering.levels is not None and not allow_levels:
        raise ValueError(
            f"The plot of {ordering.algorithm} has a level besides each distance, and this method "
            "reads distances alone. Use extract.ranges, or the clusters that came with it."
        )


def check_number(name: str, value: object, low: float, high: float, ends: str = "[]") -> float:
    """Return ``value`` if it lies in the range, whose ``ends`` are written as in mathematics."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below:
            return int(value) if isinstance(value, Integral) else number
    raise ValueError(
        f"{name} must be a number in the range {ends[0]}{low}, {high}{ends[1]}, not {value!r}."
    )


def check_count_and_size(n_clusters: Any, min_cluster_size: Any) -> dict[str, Any]:
    """Return those of the two that are given."""
    parameters: dict[str, Any] = {}
    if n_clusters is not None:
        parameters["n_clusters"] = check_count("n_clusters", n_clusters)
    if min_cluster_size is not None:
        parameters["min_cluster_size"] = check_size(min_cluster_size, 2)
    return parameters


def check_size(min_cluster_size: float | None, default: float) -> float:
    """Return the least size of a cluster. One row alone is never dense, so that is at least 2."""
    if min_cluster_size is None:
        return max(2, default)
    return check_number("min_cluster_size", min_cluster_size, 2, np.inf, "[)")
