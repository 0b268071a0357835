"""An ordering as the automatic method reads it: on a log scale, where the unit drops out."""

from dataclasses import dataclass

import numpy as np

from valleys.extract.condensed import Condensed
from valleys.extract.mutual import Bars
from valleys.extract.sizes import span_sizes, span_sums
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
        By row, the least height at which the row is in a valley of ``min_samples`` rows.
    death : ndarray of float
        By node, the height at which it splits or vanishes. This alone can be inf.
    """

    ordering: Ordering
    mutual: Bars
    core: Floats
    ground: Floats
    bars: Floats
    death: Floats

    def means(self, values: Floats, start: Integers, stop: Integers) -> Floats:
        """Average values, one for each row, over each span of the plot."""
        weights, order = self.ordering.weights, self.ordering.order
        weighted = values if weights is None else values * weights
        return span_sums(weighted, order, start, stop) / span_sizes(weights, order, start, stop)


def read_relief(tree: Condensed, mutual: Bars) -> Relief:
    """Take the logs of the heights, with stand-ins for 0 and inf."""
    ordering = tree.ordering
    border, reachability = ordering.border_distances, ordering.reachability
    steps = reachability[(reachability > 0) & (reachability < np.inf)]
    steps = steps if len(steps) else np.ones(1)
    piles, highest = np.minimum(_pile_height(ordering, steps), tree.birth), steps.max()

    def logs(heights: Floats) -> Floats:
        clipped, is_pile = heights.clip(max=highest), heights == 0
        clipped[is_pile] = piles[tree.nodes[is_pile]]
        return np.log(clipped, out=clipped)

    as_border = np.maximum(border, tree.exits[ordering.border_source])
    return Relief(
        ordering=ordering,
        mutual=mutual,
        core=logs(ordering.core_distances),
        ground=logs(np.minimum(ordering.core_distances, border)),
        bars=logs(np.minimum(tree.exits, as_border)),
        death=np.log(np.where(tree.death > 0, tree.death, piles)),
    )


def _pile_height(ordering: Ordering, steps: Floats) -> float:
    """Return the height that stands in for the 0 of a pile of copies."""
    lowest = steps.min()
    # Rounding piles rows up on a grid, whose step is then the lowest bar, many times over. Such
    # piles are no denser than that step.
    if np.count_nonzero(steps - lowest < lowest / 1000) >= ordering.min_samples:
        return lowest
    # A few piles are as dense as the usual row: valleys where they lie apart, but not in a cluster.
    if 0 < np.count_nonzero(ordering.core_distances == 0) < len(steps):
        return float(np.median(steps))
    return lowest / 10 or lowest  # The least float has no tenth.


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
