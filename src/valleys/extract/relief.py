"""The plot as the automatic method reads it: on a log scale, where the data's unit drops out."""

from dataclasses import dataclass

import numpy as np

from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Relief:
    """What the automatic method knows of each position in the plot.

    Attributes
    ----------
    ground : ndarray of float
        The log of the least height at which the row is in a cluster, as a core or a border point.
        Unlike the reachability, it does not depend on the direction of the walk.
    core : ndarray of float
        The log of the core distance.
    previous : ndarray of int
        The position of the predecessor, or -1.
    weights : ndarray of float
    lowest : float
        The height that stands in for 0, which has no logarithm.
    """

    ground: Floats
    core: Floats
    previous: Integers
    weights: Floats
    lowest: float

    def means(self, values: np.ndarray, start: Integers, stop: Integers) -> Floats:
        """Average the values, one per position, over each span."""
        total = np.cumulative_sum(values * self.weights, include_initial=True)
        weight = np.cumulative_sum(self.weights, include_initial=True)
        return (total[stop] - total[start]) / (weight[stop] - weight[start])


def read_relief(ordering: Ordering) -> Relief:
    """Put the ordering's heights on a log scale, with finite stand-ins for 0 and inf."""
    order, bars = ordering.order, ordering.plot
    bars = bars[(bars > 0) & (bars < np.inf)]
    lowest, highest = (bars.min(), bars.max()) if len(bars) else (1.0, 1.0)
    # Rounding piles rows up on a grid, whose step is then the lowest bar, many times over. Such
    # piles are no denser than that step. Any other pile of copies is a valley of its own.
    if np.count_nonzero(bars < 1.001 * lowest) < ordering.min_samples:
        lowest /= 10
    core = ordering.core_distances
    ground = np.minimum(core, ordering.border_distances)
    return Relief(
        ground=np.log(ground[order].clip(lowest, highest)),
        core=np.log(core[order].clip(lowest, highest)),
        previous=np.append(ordering.positions, -1)[ordering.predecessor[order]],
        weights=np.ones(len(order)) if ordering.weights is None else ordering.weights[order],
        lowest=lowest,
    )
