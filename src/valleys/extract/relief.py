"""An ordering as the automatic method reads it: on a log scale, where the unit drops out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.extract.condensed import Condensed
from valleys.extract.mutual import Bars
from valleys.extract.sizes import span_sizes
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers

GIANTS = 4  # So many of the heaviest rows do not sway the typical weight.


@dataclass(frozen=True, eq=False, kw_only=True)
class Relief:
    """The logs of an ordering's heights, all finite. None depends on the walk's direction.

    Attributes
    ----------
    ordering : Ordering
    mutual : Bars
        Its plot of mutual reachability, not on a log scale.
    core : ndarray of float
        By row, the core distance.
    ground : ndarray of float
        By row, the least height at which it is a core or a border point.
    bars : ndarray of float
        By position, the least height at which the row is in a valley of ``min_samples`` rows.
    lowest : float
        The height that stands in for 0.
    """

    ordering: Ordering
    mutual: Bars
    core: Floats
    ground: Floats
    bars: Floats
    lowest: float

    def means(self, values: Floats, start: Integers, stop: Integers) -> Floats:
        """Average values, one for each position, over each span of the plot."""
        weights, order = self.ordering.weights, self.ordering.order
        weighted = values if weights is None else values * weights[order]
        return span_sums(weighted, start, stop) / span_sizes(weights, order, start, stop)


def read_relief(tree: Condensed, mutual: Bars) -> Relief:
    """Take the logs of the heights, with stand-ins for 0 and inf."""
    ordering = tree.ordering
    border, reachability = ordering.border_distances, ordering.reachability
    steps = reachability[(reachability > 0) & (reachability < np.inf)]
    lowest, highest = (steps.min(), steps.max()) if len(steps) else (1.0, 1.0)
    # Rounding piles rows up on a grid, whose step is then the lowest bar, many times over. Such
    # piles are no denser than that step. Any other pile of copies is a valley of its own.
    if np.count_nonzero(steps - lowest < lowest / 1000) < ordering.min_samples:
        lowest = lowest / 10 or lowest  # The least float has no tenth.

    def logs(heights: Floats) -> Floats:
        clipped = heights.clip(lowest, highest)
        return np.log(clipped, out=clipped)

    as_border = np.maximum(border, tree.exits[ordering.border_source])
    return Relief(
        ordering=ordering,
        mutual=mutual,
        core=logs(ordering.core_distances),
        ground=logs(np.minimum(ordering.core_distances, border)),
        bars=logs(np.minimum(tree.exits, as_border)[ordering.order]),
        lowest=lowest,
    )


def typical_weight(weights: Floats | None) -> float:
    """Return the weight that one independent row stands for (Kish's effective sample size).

    Uneven weights make a neighbourhood as noisy as one of fewer rows.
    """
    if weights is None:
        return 1.0
    rank = -1 - min(GIANTS, len(weights) // 20)
    usual = weights.clip(max=np.partition(weights, rank)[rank])
    return float(np.average(usual, weights=usual) if usual.any() else weights.mean())


def count_neighbours(ordering: Ordering) -> float:
    """Return about how many rows lie within a core distance."""
    return max(2, ordering.min_samples / typical_weight(ordering.weights))


def span_sums(values: NDArray[Any], start: Integers, stop: Integers) -> NDArray[Any]:
    """Add up the values in each span."""
    before = np.cumulative_sum(values, include_initial=True)
    return before[stop] - before[start]
