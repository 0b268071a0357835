"""Which points are too sparse for the cluster on whose slope they lie. See docs/inside/density.md.

A point's sparseness is the log of its cluster's density over its own. Beyond the plane, tails widen
as the root of the dimension, and it is divided by that.
"""

import numpy as np

from valleys.auto.density.basins import Basins
from valleys.auto.density.evidence import DEEPEST
from valleys.auto.density.gaps import LEAST_INVERSE_DIMENSION
from valleys.auto.density.graph import Graph
from valleys.auto.density.mlp import Statistics, fitted
from valleys.auto.density.nearest import BLOCK, NEIGHBOURS, Reals
from valleys.auto.density.splits import Splits
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

BODY = 0.5  # A point that is less sparse is never noise,
OUTLIER = np.log(1000)  # and one that is sparser than this, even as a border point, always.
LONE = np.log(100)  # One that is sparser than this needs no background around it.
DENSER = 3.5  # A point that is so much denser than the background is no part of that.
CUTS = BODY, 1, 2, DENSER
PERCENT = 100


class Slopes:
    """The clusters' levels, and the points that lie well above them."""

    def __init__(
        self, graph: Graph, basins: Basins, splits: Splits, label_of_basin: Integers
    ) -> None:
        self.graph, self.basins = graph, basins
        self.labels = label_of_basin[basins.of_point]
        self.floors = graph.heights[basins.points[basins.starts[:-1]]]
        inverse = np.clip(graph.inverse_dimension.mean(dtype=float), LEAST_INVERSE_DIMENSION, 1)
        self.unit = np.float32(max(inverse, np.sqrt(inverse / 2)))

        self.sizes = np.bincount(label_of_basin, np.diff(basins.starts))
        self.saddles = _lowest_saddles(splits, label_of_basin)
        self.below = np.bincount(self.labels, graph.heights <= self.saddles[self.labels])
        # The lower quartile lies in the body, unless that is a small peak in a wide background.
        self.quartiles, self.peaks = np.zeros((2, len(self.sizes)), np.float32)
        few = np.minimum(self.below / 20, np.sqrt(self.below) / 2)
        for levels, ranks in (self.quartiles, self.below / 4), (self.peaks, few):
            _fill_ranked(basins.rising, self.labels, graph.heights, graph.counts, ranks, levels)
        self.levels = np.minimum(self.quartiles, self.peaks + self.unit)
        self.usual = np.float32(np.average(self.levels, weights=self.sizes))

        sample = basins.rising[:: -1 - len(basins.rising) // BLOCK][::-1]
        self.median = graph.heights[sample[len(sample) // 2]]
        self.bodies = np.maximum(self.quartiles, self.usual)
        above = graph.heights[sample] - self.bodies[self.labels[sample]]
        sparseness = above / self.unit
        sample = sample[sparseness <= max(OUTLIER + 1, sparseness.min())]
        self.background = _background(graph.heights[sample], self.unit)
        self.of_all = self._of_all(sample, sparseness, inverse)
        least = min(self.background - DENSER * self.unit, self.usual + OUTLIER * self.unit)
        # Around such a peak, the background may be of any density.
        limits = np.where(self.levels < self.quartiles, -np.inf, np.float32(least))
        limits = np.maximum(
            self.levels + BODY * self.unit, limits.clip(self.median - DENSER * self.unit)
        )
        self.sparse = np.flatnonzero(graph.radii > limits[self.labels])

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
            **{name: (height - level) / self.unit for name, height in heights.items()},
            "over the background": (heights["height"] - self.background) / self.unit,
            "over the usual cluster": (ground - self.bodies[labels]) / self.unit,
            "cluster's size": self.sizes[labels],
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
            "background's floors": is_floor.mean(),
            "inverse dimension": inverse,
            "dimension": 1 / inverse,
            "points": len(graph.heights),
            "clusters": len(self.sizes),
        }
        return {name: float(value) for name, value in measured.items()}

    def _neighbourhoods(self, points: Integers) -> Reals:
        graph, found = self.graph, np.empty((2, len(points)), np.float32)
        arrays = graph.neighbours, graph.lengths, graph.radii, graph.heights
        _look_around(*arrays, points.astype(np.intp), *found)
        return found


def find_noise(slopes: Slopes, job: Job) -> Flags:
    """Mark the points that lie in a background, or far out by themselves."""
    is_noise, mlp = ~slopes.graph.is_reached, fitted("noise")
    is_background = np.zeros_like(is_noise)

    def judge_some(start: int, stop: int) -> None:
        points = slopes.sparse[start:stop]
        statistics = slopes.measure(points)
        sparseness = np.asarray(statistics["over the usual cluster"])
        is_background[points] = is_likely = mlp.log_odds(statistics, len(points)) > 0
        is_noise[points] |= sparseness > np.where(is_likely, LONE, OUTLIER)

    job.map(judge_some, len(slopes.sparse), BLOCK)
    if np.count_nonzero(is_background) > slopes.graph.rank:  # Fewer have no density of their own.
        is_noise |= is_background
    is_noise |= _chance_clusters(slopes, is_noise)[slopes.labels]
    return _obey_gaps(slopes, is_noise)


def _obey_gaps(slopes: Slopes, is_noise: Flags) -> Flags:
    """A group too small to have slopes keeps its own points, and takes in no far ones."""
    graph, labels = slopes.graph, slopes.labels
    if graph.groups.max() < 0:
        return is_noise
    is_small = (np.bincount(graph.groups + 1) <= NEIGHBOURS)[graph.groups + 1] & (graph.groups >= 0)
    is_far = graph.lengths[:, 0] > slopes.peaks[labels] + DENSER * slopes.unit
    is_noise |= is_far & (np.bincount(labels, is_small) > 0)[labels]
    return np.where(is_small, ~graph.is_reached, is_noise)


def _chance_clusters(slopes: Slopes, is_noise: Flags) -> Flags:
    """Mark the clusters that are not twice as dense as the noise, if they hold fewer points.

    Where they hold much of what is that sparse, as trees do over a scan's ground, they are real.
    """
    heights, count = slopes.graph.heights, len(slopes.sizes)
    noise = heights[is_noise & slopes.graph.is_reached]
    if not len(noise):
        return np.zeros(count, bool)
    left = slopes.sizes - np.bincount(slopes.labels[is_noise], minlength=count)
    means = np.bincount(slopes.labels, heights * ~is_noise) / left.clip(min=1)
    is_faint = means > np.median(noise) - np.log(2) * slopes.unit
    return is_faint & (left[is_faint].sum() < len(noise))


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
    rising: Integers, labels: Integers, heights: Reals, counts: Reals, ranks: Floats, levels: Reals
) -> None:
    """Find the height of each cluster's point of a given rank. The ranks are counted down."""
    for point in rising:
        if ranks[labels[point]] >= 0:
            levels[labels[point]] = heights[point]
            ranks[labels[point]] -= counts[point]
