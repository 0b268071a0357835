"""Which points are too sparse for the cluster on whose slope they lie. See docs/auto.md.

A point's sparseness is the log of its cluster's density over its own. Beyond the plane, tails widen
as the root of the dimension, and it is divided by that.
"""

import numpy as np

from valleys.auto.density.basins import Basins
from valleys.auto.density.classifier import Statistics, fitted
from valleys.auto.density.graph import BLOCK, LEAST_FLATNESS, Graph
from valleys.auto.density.nearest import Reals
from valleys.auto.density.splits import Splits
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

BODY = 0.5  # A point that is less sparse is never noise,
OUTLIER = np.log(1000)  # and one that is sparser than this, even as a border point, always.
DENSER = 3.5  # A point that is so much denser than the background is no part of that.
CUTS = 0.5, 1, 1.5, 2, 3, 5
_SAMPLE = 30_000


class Slopes:
    """The clusters' levels, and the points that lie well above them."""

    def __init__(
        self, graph: Graph, basins: Basins, splits: Splits, label_of_basin: Integers
    ) -> None:
        self.graph, self.basins = graph, basins
        self.labels = label_of_basin[basins.of_point]
        self.floors = graph.heights[basins.points[basins.starts[:-1]]]
        flatness = np.clip(graph.flatness.mean(dtype=float), LEAST_FLATNESS, 1)
        self.unit = np.float32(max(flatness, np.sqrt(flatness / 2)))

        self.sizes = np.bincount(label_of_basin, np.diff(basins.starts))
        self.saddles = _lowest_saddles(splits, label_of_basin)
        self.sunk = np.bincount(self.labels, graph.heights <= self.saddles[self.labels])
        # The lower quartile lies in the body, unless that is a small peak in a wide background.
        quartiles, peaks = np.zeros((2, len(self.sizes)), np.float32)
        for levels, share in (quartiles, 4), (peaks, 20):
            ranks = self.sunk.astype(np.intp) // share
            _fill_ranked(basins.rising, self.labels, graph.heights, ranks, levels)
        self.levels = np.minimum(quartiles, peaks + self.unit)
        self.usual = np.float32(np.average(self.levels, weights=self.sizes))

        sample = basins.rising[:: -1 - len(basins.rising) // _SAMPLE][::-1]
        above = graph.heights[sample] - np.maximum(self.levels, self.usual)[self.labels[sample]]
        sparseness = above / self.unit
        sample = sample[sparseness <= max(OUTLIER + 1, sparseness.min())]
        self.background = _background(graph.heights[sample], self.unit)
        self.of_all = self._of_all(sample, sparseness, flatness)
        least = min(self.background - DENSER * self.unit, self.usual + OUTLIER * self.unit)
        limits = np.maximum(self.levels + BODY * self.unit, np.float32(least))
        self.sparse = np.flatnonzero(graph.radii > limits[self.labels])

    def may_be_background(self, points: Integers) -> Flags:
        return self.graph.radii[points] > self.background - DENSER * self.unit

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
            "cluster's saddle": self.saddles[labels].clip(max=level + 50 * self.unit),
            "background": self.background,
            "usual cluster": self.usual,
        }
        return {
            **{name: (height - level) / self.unit for name, height in heights.items()},
            "over the background": (heights["height"] - self.background) / self.unit,
            "over the usual cluster": (ground - np.maximum(level, self.usual)) / self.unit,
            "cluster's size": self.sizes[labels],
            "cluster's share sunk": (self.sunk / self.sizes)[labels],
            **self.of_all,
        }

    def _of_all(self, sample: Integers, sparseness: Reals, flatness: float) -> dict[str, float]:
        """Unlike tails and curves, a background is even, lies at random and has its own basins."""
        graph, heights = self.graph, self.graph.heights[sample]
        thin = sample[heights >= self.background - self.unit]
        is_floor = graph.heights[thin] == self.floors[self.basins.of_point[thin]]
        radii = graph.radii[thin]
        measured = {
            **{f"percent beyond {cut}": 100 * np.mean(sparseness > cut) for cut in CUTS},
            "background's percent": 100 * len(thin) / len(sample),
            "background's unevenness": radii.std() / self.unit,
            "background's slope": np.mean(radii - self._neighbourhoods(thin)[1]) / self.unit,
            "background's flatness": graph.flatness[thin].mean() / flatness,
            "background's pace": graph.paces(thin).mean() / flatness,
            "background's floors": 10 * is_floor.mean(),
            "flatness": flatness,
            "dimension": 1 / flatness,
            "points": len(graph.heights),
            "clusters": len(self.sizes),
            "columns": graph.columns,
        }
        return {name: float(value) for name, value in measured.items()}

    def _neighbourhoods(self, points: Integers) -> Reals:
        graph, found = self.graph, np.empty((2, len(points)), np.float32)
        arrays = graph.neighbours, graph.lengths, graph.radii, graph.heights
        _look_around(*arrays, points.astype(np.intp), *found)
        return found


def find_noise(slopes: Slopes, job: Job) -> Flags:
    """Mark the points that lie in a background, or far out by themselves."""
    is_noise, classifier = ~slopes.graph.is_reached, fitted("noise")

    def judge_some(start: int, stop: int) -> None:
        points = slopes.sparse[start:stop]
        statistics = slopes.measure(points)
        is_far = np.greater(statistics["over the usual cluster"], OUTLIER)
        is_likely = classifier.log_odds(statistics, len(points)) > 0
        is_noise[points] |= is_far | (is_likely & slopes.may_be_background(points))

    job.map(judge_some, len(slopes.sparse), BLOCK // 4)
    return is_noise | _chance_clusters(slopes, is_noise)[slopes.labels]


def _chance_clusters(slopes: Slopes, is_noise: Flags) -> Flags:
    """Mark the clusters that are not twice as dense as the noise, if they are small beside it.

    Where they hold much of what is that sparse, as trees do over a scan's ground, they are real.
    """
    heights, count = slopes.graph.heights, len(slopes.sizes)
    noise = heights[is_noise & slopes.graph.is_reached]
    if not len(noise):
        return np.zeros(count, bool)
    left = slopes.sizes - np.bincount(slopes.labels[is_noise], minlength=count)
    means = np.bincount(slopes.labels, heights * ~is_noise) / left.clip(min=1)
    is_faint = means > np.median(noise) - np.log(2) * slopes.unit
    return is_faint & (4 * left[is_faint].sum() < len(noise))


def _lowest_saddles(splits: Splits, label_of_basin: Integers) -> Reals:
    """Return the height at which each cluster first meets another."""
    ends = label_of_basin[splits.basins]
    between, saddles = ends[:, 0] != ends[:, 1], np.full(label_of_basin.max() + 1, np.inf)
    np.minimum.at(saddles, ends[between], splits.heights[between, None])
    return saddles.astype(np.float32)


def _background(rising: Reals, unit: np.float32) -> np.float32:
    """Return the height that holds most of the volume, if a few far points are not counted."""
    top = rising[max(0, len(rising) - 1 - max(3, len(rising) // 200))]
    volumes = np.exp((np.minimum(rising, top) - top) / unit).cumsum(dtype=float)
    return rising[volumes.searchsorted(0.7 * volumes[-1])]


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
def _fill_ranked(
    rising: Integers, labels: Integers, heights: Reals, ranks: Integers, levels: Reals
) -> None:
    """Find the height of each cluster's point of a given rank. The ranks are counted down."""
    for point in rising:
        if ranks[labels[point]] >= 0:
            levels[labels[point]] = heights[point]
            ranks[labels[point]] -= 1
