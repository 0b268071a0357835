"""What can be measured of the points that lie well above their clusters' levels.

A point's sparseness is the log of its cluster's density over its own. Beyond the plane, tails widen
as the root of the dimension, and it is divided by that.
"""

from functools import partial

import numpy as np

from valleys.auto.density.background import PERCENT, Scales, background_height
from valleys.auto.density.basins import Basins
from valleys.auto.density.evidence import DEEPEST, Evidence
from valleys.auto.density.gaps import LEAST_INVERSE_DIMENSION
from valleys.auto.density.graph import Graph
from valleys.auto.density.mlp import Statistics
from valleys.auto.density.nearest import BLOCK, Reals
from valleys.auto.density.splits import Splits
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

BODY = 0.5  # A point that is less sparse is noise only with its whole clump.
OUTLIER = np.log(1000)  # One that is sparser than this, even as a border point, is always noise.
DENSER = 3.5  # A point that is so much denser than the background is no part of that.
CUTS = BODY, 1, 2, DENSER


class Slopes:
    """The clusters' levels, and the points that lie well above them."""

    def __init__(
        self, graph: Graph, basins: Basins, evidence: Evidence, label_of_basin: Integers, job: Job
    ) -> None:
        self.graph, self.basins, splits = graph, basins, evidence.splits
        self.labels = job.take(label_of_basin.astype(INDEX), basins.of_point)
        self.floors = graph.heights[basins.lowest]
        inverse = np.clip(graph.inverse_dimension.mean(dtype=float), LEAST_INVERSE_DIMENSION, 1)
        self.unit = np.float32(max(inverse, np.sqrt(inverse / 2)))

        self.sizes = np.bincount(label_of_basin, np.diff(basins.starts))
        self.saddles = _lowest_saddles(splits, label_of_basin)
        below, limits = np.empty(len(self.floors)), self.saddles[label_of_basin]
        job.map(
            partial(_count_below, basins, graph.heights, limits, below), len(limits), BLOCK // 8
        )
        self.below = np.bincount(label_of_basin, below)
        # The lower quartile lies in the body, unless that is a small peak in a wide background.
        ranks = np.c_[self.below / 4, np.minimum(self.below / 20, np.sqrt(self.below) / 2)]
        by_point = self.labels, graph.heights, graph.counts
        labels, heights, counts = (job.take(each, basins.rising) for each in by_point)
        _fill_ranked(labels, heights, counts, ranks, levels := np.zeros_like(ranks, np.float32))
        self.quartiles, self.peaks = levels.T.copy()
        self.levels = np.minimum(self.quartiles, self.peaks + self.unit)
        self.usual = np.float32(np.average(self.levels, weights=self.sizes))

        sample = basins.rising[:: -1 - len(basins.rising) // BLOCK][::-1]
        self.median = graph.heights[sample[len(sample) // 2]]
        self.bodies = np.maximum(self.quartiles, self.usual)
        above = graph.heights[sample] - self.bodies[self.labels[sample]]
        sparseness = above / self.unit
        sample = sample[sparseness <= max(OUTLIER + 1, sparseness.min())]
        self.background = background_height(graph.heights[sample], self.unit)
        self.of_all = self._of_all(sample, sparseness, inverse)
        self.scales = Scales(graph, basins, evidence, sample, self.unit)
        least = min(self.background - DENSER * self.unit, self.usual + OUTLIER * self.unit)
        # Around such a peak, the background may be of any density.
        limits = np.where(self.levels < self.quartiles, -np.inf, np.float32(least))
        limits = np.maximum(
            self.levels + BODY * self.unit, limits.clip(self.median - DENSER * self.unit)
        )[label_of_basin]
        may_be_clump = (self.scales.heights[-1] > limits) & (graph.counts[basins.lowest] == 1)
        limits[may_be_clump] = -np.inf
        self.sparse = np.flatnonzero(graph.radii > job.take(limits, basins.of_point))

    def measure(self, points: Integers) -> Statistics:
        """Return the statistics of some points, of their clusters and of the data as a whole."""
        graph, labels = self.graph, self.labels[points]
        level, (ground, around) = self.levels[labels], self._neighbourhoods(points)
        heights = {
            "radius": graph.radii[points],
            "height": graph.heights[points],
            "as a border point": ground,
            "height around": around,
            "second neighbour": graph.second_lengths[points],
            "last neighbour": graph.lengths[:, -1][points],
            "floor of the basin": self.floors[self.basins.of_point[points]],
            "cluster's saddle": self.saddles[labels].clip(max=level + DEEPEST * self.unit),
            "cluster's peak": self.peaks[labels],
            "cluster's quartile": self.quartiles[labels],
            "median": self.median,
            "background": self.background,
            "usual cluster": self.usual,
        }
        return {
            **self.scales.measure(points, level),
            **{name: (height - level) / self.unit for name, height in heights.items()},
            "over the background": (heights["height"] - self.background) / self.unit,
            "over the usual cluster": (ground - self.bodies[labels]) / self.unit,
            "is in a group": (graph.groups[points] >= 0).astype(np.float32),
            "cluster's size": self.sizes[labels],
            "cluster's points below": self.below[labels],
            "cluster's share below": (self.below / self.sizes)[labels],
            **self.of_all,
        }

    def _of_all(self, sample: Integers, sparseness: Reals, inverse: float) -> dict[str, float]:
        """Unlike tails and curves, a background is even, lies at random and has its own basins."""
        graph, heights = self.graph, self.graph.heights[sample]
        thin = sample[heights >= self.background - self.unit]
        is_floor = graph.heights[thin] == self.floors[self.basins.of_point[thin]]
        radii = graph.radii[thin]
        measured = {
            **{f"percent beyond {cut}": PERCENT * np.mean(sparseness > cut) for cut in CUTS},
            "background's percent": PERCENT * len(thin) / len(sample),
            "background's unevenness": radii.std() / self.unit,
            "background's slope": np.mean(radii - self._neighbourhoods(thin)[1]) / self.unit,
            "background's inverse dimension": graph.inverse_dimension[thin].mean() / inverse,
            "background's two-NN ratio": graph.two_nn_ratios(thin).mean() / inverse,
            "background's share in groups": np.mean(graph.groups[thin] >= 0),
            "background's floors": is_floor.mean(),
            "inverse dimension": inverse,
            "dimension": 1 / inverse,
            "points": len(graph.heights),
            "piles' percent": PERCENT * (1 - len(graph.counts) / graph.counts.sum(dtype=float)),
            "clusters": len(self.sizes),
            "median cluster's size": np.median(self.below),
            "typical point's cluster's size": self.below @ self.below / max(self.below.sum(), 1),
        }
        return {name: float(value) for name, value in measured.items()}

    def _neighbourhoods(self, points: Integers) -> Reals:
        graph, found = self.graph, np.empty((2, len(points)), np.float32)
        arrays = graph.neighbours, graph.lengths, graph.radii, graph.heights
        _look_around(*arrays, points.astype(np.intp), *found)
        return found


def _lowest_saddles(splits: Splits, label_of_basin: Integers) -> Reals:
    """Return the height at which each cluster first meets another."""
    ends = label_of_basin[splits.basins]
    between, saddles = ends[:, 0] != ends[:, 1], np.full(label_of_basin.max() + 1, np.inf)
    np.minimum.at(saddles, ends[between], splits.heights[between, None])
    return saddles.astype(np.float32)


@kernel
def _look_around(
    neighbours: Integers,
    lengths: Reals,
    radii: Reals,
    heights: Reals,
    points: Integers,
    grounds: Reals,
    means: Reals,
) -> None:
    """Find the least height at which each is a core or border point, and its neighbours' mean."""
    for number, point in enumerate(points):
        ground, total = radii[point], 0.0
        for slot in range(neighbours.shape[1]):
            other = neighbours[point, slot]
            ground = min(ground, max(radii[other], lengths[point, slot]))
            total += heights[other]
        grounds[number], means[number] = ground, total / neighbours.shape[1]


@kernel
def _count_below(
    basins: Basins, heights: Reals, limits: Reals, counts: Floats, start: int, stop: int
) -> None:
    """Count each basin's points up to its limit. They rise, so the last are looked at first."""
    for basin in range(start, stop):
        first, last = basins.starts[basin], basins.starts[basin + 1]
        while last > first and heights[basins.points[last - 1]] > limits[basin]:
            last -= 1
        counts[basin] = last - first


@kernel
def _fill_ranked(
    labels: Integers, heights: Reals, counts: Reals, ranks: Floats, levels: Reals
) -> None:
    """Find each cluster's heights at two ranks, which are counted down. The points must rise."""
    for point, label in enumerate(labels):
        for column in range(2):
            if ranks[label, column] >= 0:
                levels[label, column] = heights[point]
                ranks[label, column] -= counts[point]
