"""An ordering as the automatic method reads it: on a log scale, where the unit drops out."""

from dataclasses import dataclass

import numpy as np

from valleys.extract.sizes import span_sizes
from valleys.extract.tree import look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Relief:
    """The logs of an ordering's heights, all finite.

    Attributes
    ----------
    ordering : Ordering
    bars : ndarray of float
        By position, the reachability.
    previous : ndarray of int
        By position, the position of the predecessor, or -1.
    ground : ndarray of float
        By row, the least height at which it is in a cluster, as a core or a border point. Unlike
        the reachability, that does not depend on the direction of the walk.
    core : ndarray of float
        By row, the core distance.
    lowest : float
        The height that stands in for 0.
    """

    ordering: Ordering
    bars: Floats
    previous: Integers
    ground: Floats
    core: Floats
    lowest: float

    def means(self, values: Floats | Flags, start: Integers, stop: Integers) -> Floats:
        """Average values, one for each position, over each span of the plot."""
        weights, order = self.ordering.weights, self.ordering.order
        weighted = values if weights is None else values * weights[order]
        before = np.cumulative_sum(weighted, include_initial=True)
        return (before[stop] - before[start]) / span_sizes(weights, order, start, stop)


def read_relief(ordering: Ordering) -> Relief:
    """Take the logs of the heights, with stand-ins for 0 and inf."""
    order, plot, core = ordering.order, ordering.plot, ordering.core_distances
    steps = plot[(plot > 0) & (plot < np.inf)]
    lowest, highest = (steps.min(), steps.max()) if len(steps) else (1.0, 1.0)
    # Rounding piles rows up on a grid, whose step is then the lowest bar, many times over. Such
    # piles are no denser than that step. Any other pile of copies is a valley of its own.
    if np.count_nonzero(steps - lowest < lowest / 1000) < ordering.min_samples:
        lowest /= 10

    def logs(heights: Floats) -> Floats:
        clipped = heights.clip(lowest, highest)
        return np.log(clipped, out=clipped)

    bars, core = logs(plot), logs(core)
    if ordering.weights is not None:
        # Once the first of a row's copies is visited, the others are within its core distance.
        later = np.minimum(bars, core[order])
        bars = later + (bars - later) / np.maximum(ordering.weights[order], 1)
    return Relief(
        ordering=ordering,
        bars=bars,
        previous=look_up(ordering.positions, ordering.predecessor[order]),
        ground=np.minimum(core, logs(ordering.border_distances)),
        core=core,
        lowest=lowest,
    )
