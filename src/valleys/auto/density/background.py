"""The height of a background. One whose rows come in clumps is only sparse on a larger scale."""

import numpy as np

from valleys.auto.density.basins import Basins
from valleys.auto.density.evidence import DEEPEST, Evidence
from valleys.auto.density.graph import PILE, Graph
from valleys.auto.density.mlp import Statistics
from valleys.auto.density.nearest import Reals
from valleys.auto.density.splits import BELOW
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.kernel import kernel

PERCENT = 100
SCALES = PILE, 4 * PILE  # In points.


class Scales:
    """For each scale, the height at which a point is joined to so many others."""

    def __init__(
        self, graph: Graph, basins: Basins, evidence: Evidence, sample: Integers, unit: np.float32
    ) -> None:
        self.graph, self.basins, self.unit = graph, basins, unit
        floors = graph.heights[basins.lowest]
        self.heights = np.array([_joining_heights(count, evidence, floors) for count in SCALES])
        heights = self._of_points(sample)
        rising, clumpiness = np.sort(heights), (heights - graph.heights[sample]) / unit
        self.densest = rising[:, len(sample) // 10]
        self.background = np.array([background_height(each, unit) for each in rising])
        is_thin = heights >= self.background[:, None] - unit
        self.of_all = {
            "background's percent": PERCENT * is_thin.mean(axis=1),
            "background's clumpiness": clumpiness.mean(axis=1, where=is_thin),
            "background's loose share": (clumpiness < 1).mean(axis=1, where=is_thin),
        }

    def measure(self, points: Integers, levels: Reals) -> Statistics:
        """Return the statistics of some points, whose clusters have these levels."""
        heights = self._of_points(points)
        by_scale = {
            "height": (heights - levels) / self.unit,
            "over the densest": (heights - self.densest[:, None]) / self.unit,
            "over the background": (heights - self.background[:, None]) / self.unit,
            **self.of_all,
        }
        return {
            f"{name}, of {count}": each
            for name, values in by_scale.items()
            for count, each in zip(SCALES, values, strict=True)
        }

    def _of_points(self, points: Integers) -> Reals:
        joined = self.heights.take(self.basins.of_point[points], axis=1)
        return np.maximum(self.graph.heights[points], joined)


def background_height(rising: Reals, unit: np.float32) -> np.float32:
    """Return the height that holds most of the volume, if a few far points are not counted."""
    top = rising[max(0, len(rising) - 1 - max(3, len(rising) // 200))]
    volumes = np.exp((np.minimum(rising, top) - top) / unit).cumsum(dtype=float)
    return rising[volumes.searchsorted(0.7 * volumes[-1])]


def _joining_heights(count: int, evidence: Evidence, floors: Reals) -> Reals:
    """Return the height at which each basin is joined to so many points, or to its whole group."""
    splits = evidence.splits
    heights = np.r_[floors, splits.heights.clip(max=DEEPEST)].astype(np.float32)
    is_small = (splits.sums[:, :, BELOW] < count) & ~evidence.is_plain[:, None]
    _inherit(splits.nodes, is_small, heights)
    return heights[: len(floors)]


@kernel
def _inherit(nodes: Integers, is_small: Flags, heights: Reals) -> None:
    """From the root down, a side that is too small takes the height of the node above it."""
    for split in range(len(nodes) - 1, -1, -1):
        for side in range(2):
            if is_small[split, side]:
                heights[nodes[split, side]] = heights[len(nodes) + 1 + split]
