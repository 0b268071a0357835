"""The sizes of spans of the plot, which count weight."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.space.space import UNIT, as_units


class Scales(NamedTuple):
    """Tells whether a span is large enough for a cluster. Integers keep the answer exact."""

    before: Integers  # The weight to the left of each position, and of the end.
    least: int


def scales_for(weights: Floats | None, rows: Integers, min_cluster_size: float) -> Scales:
    """Weigh spans of ``rows`` against ``min_cluster_size``."""
    if weights is None:
        before, least = np.arange(len(rows) + 1), min_cluster_size
    else:
        units = as_units(weights[rows])
        before, least = np.cumulative_sum(units, include_initial=True), min_cluster_size * UNIT
    return Scales(before, int(np.ceil(min(least, 2.0 * before[-1] + 1))))


@inline
def is_large(scales: Scales, start: Any, stop: Any) -> Any:
    """Tell whether the span, or each of an array of spans, has the size of a cluster."""
    return scales.before[stop] - scales.before[start] >= scales.least


def span_sizes(
    weights: Floats | None, rows: Integers, start: Integers, stop: Integers
) -> NDArray[Any]:
    """Return the length of each span of ``rows``, or its weight."""
    if weights is None:
        return stop - start
    before = np.zeros(len(rows) + 1, weights.dtype)
    _accumulate(weights, rows, before)
    return before[stop] - before[start]


@kernel
def _accumulate(values: NDArray[Any], rows: Integers, before: NDArray[Any]) -> None:
    total = before[0]
    for position in range(len(rows)):
        total += values[rows[position]]
        before[position + 1] = total


def total_size(ordering: Ordering) -> float:
    """Return the number of rows, or their weight."""
    return len(ordering) if ordering.weights is None else float(ordering.weights.sum())
