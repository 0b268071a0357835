"""Which points are too sparse for the cluster on whose slope they lie. See docs/auto.md."""

from functools import partial
from typing import NamedTuple

import numpy as np

from valleys.extract.auto.basins import Basins
from valleys.extract.auto.graph import BLOCK, Graph
from valleys.extract.auto.nearest import Reals
from valleys.extract.auto.significance import LEAST_FLATNESS
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

STEP = 0.1
CUTS = np.arange(0, 20, STEP)
PRIOR_POINTS = 30  # A cluster's dimension is shrunk to that of all, as if by so many points.


class Tails(NamedTuple):
    """The constants, as benchmarks/fit_auto.py fitted them. Sparseness is a log density ratio."""

    outlier: float = 5.36  # A point this sparse is always noise.
    widening: float = 0.63  # Beyond the plane, tails widen by this power of the dimension.
    shoulder: float = 4.1  # A shoulder has this many times the points that the slope predicts,
    shoulder_error: float = 0.73  # and this many standard errors more.
    clump: float = 3.6  # How many more neighbours share a point's sparseness on a line.
    heavy: float = -0.14  # A share of exp(heavy - heavy_rate * t) beyond t is too heavy a tail,
    heavy_rate: float = 0.92
    heavy_error: float = 0.73  # give or take this over the root of the number of points.
    uneven: float = 0.66  # It is a background only if its log density varies less than this.
    smooth: float = 0.39  # In a background, this share of a point's height is the smoothed one.
    background: float = 2.14  # A cluster ends where it is this much denser than the background,
    least: float = 1.42  # but no nearer to its body than this.


class Sparseness(NamedTuple):
    """The log of its cluster's density over each point's own, and the counts beyond each cut."""

    values: Reals
    counts: Integers
    dimension: float
    grounds: Reals
    levels: Reals  # These two are those of each point's cluster.
    dimensions: Reals


def measure_sparseness(
    graph: Graph, basins: Basins, label_of_basin: Integers, saddles: Reals, job: Job
) -> Sparseness:
    """Compare each point with the body of its cluster, which has the lowest of these saddles."""
    labels, count = label_of_basin[basins.of_point], len(saddles)
    grounds = np.empty_like(graph.radii)
    arrays = graph.neighbours, graph.lengths, graph.radii
    job.map(partial(_fill_grounds, *arrays, grounds), len(grounds), BLOCK)
    heights = graph.heights[basins.points]
    is_sunk = heights <= np.repeat(saddles[label_of_basin], np.diff(basins.starts))
    sunk = np.bincount(label_of_basin, np.add.reduceat(is_sunk, basins.starts[:-1], dtype=int))
    # The lower quartile lies in the body even where most of a cluster's basins are background.
    levels = np.zeros(count, np.float32)
    _fill_ranked(basins.rising, labels, graph.heights, (sunk // 4).astype(np.intp), levels)
    sizes = np.bincount(labels, minlength=count)
    flatness = np.bincount(labels, graph.flatness, count) + PRIOR_POINTS * graph.flatness.mean()
    dimensions = 1 / (flatness / (sizes + PRIOR_POINTS)).clip(LEAST_FLATNESS, 1)
    # Noise is also sparse for the data as a whole, which spares what surrounds a sharp peak.
    usual, dimension = np.average(levels, weights=sizes), np.average(dimensions, weights=sizes)
    levels, dimensions = levels[labels], dimensions.astype(np.float32)[labels]
    values = (grounds - np.maximum(levels, np.float32(usual))) * dimensions
    values[~graph.is_reached] = 0
    bins = (values / np.float32(STEP)).clip(0, len(CUTS) - 1).astype(np.intp)
    counts = np.bincount(bins, minlength=len(CUTS))[::-1].cumsum()[::-1]
    return Sparseness(values, counts, float(dimension), grounds, levels, dimensions)


def find_noise(graph: Graph, sparseness: Sparseness, tails: Tails) -> Flags:
    """Mark the points that lie in a background, or far out by themselves."""
    width = max(1, sparseness.dimension / 2) ** tails.widening
    cut = _shoulder(sparseness, tails)
    heavy = _heavy_tail(sparseness.counts, width, tails)
    if heavy < cut and _unevenness(graph, sparseness, heavy) < tails.uneven * width:
        cut = heavy
    is_noise = (sparseness.values >= tails.outlier * width) | ~graph.is_reached
    sparse = np.flatnonzero(sparseness.values >= cut)
    if not len(sparse) or _is_curve(graph, sparse):
        return is_noise
    grounds, dimensions = sparseness.grounds, sparseness.dimensions
    heights = grounds + np.float32(tails.smooth) * (graph.heights - grounds)
    level = np.median(heights[sparse])
    is_background = (level - heights) * dimensions < tails.background * width
    return is_noise | (
        is_background & ((heights - sparseness.levels) * dimensions > tails.least * width)
    )


def _unevenness(graph: Graph, sparseness: Sparseness, cut: float) -> float:
    """A background has one density. The clusters' own tails thin out farther and farther."""
    sparse = sparseness.values >= cut
    return float(graph.radii[sparse].std() * sparseness.dimension) if sparse.any() else np.inf


def _is_curve(graph: Graph, points: Integers) -> bool:
    """Tell the end of a curve that thins out from points that lie at random."""
    if graph.nearest is None or graph.rank < 3:
        return False
    flatness = graph.flatness[points].mean()
    # At random, the second neighbour is this much farther than the first. At a steady pace, not.
    is_paced = np.mean(graph.lengths[points, 1] - graph.lengths[points, 0]) < flatness / 2
    return bool(is_paced or (flatness > 0.8 and graph.nearest.space.points.shape[1] > 1))


def _shoulder(sparseness: Sparseness, tails: Tails) -> float:
    """Return where the tail stops falling as fast as it did, or inf.

    A cluster's own tail is log-concave: it falls ever faster. A background puts a shoulder on it.
    """
    # Neighbours share their sparseness, the more so the fewer the dimensions.
    beyond, clump = sparseness.counts, 1 + tails.clump / sparseness.dimension**2
    steps, starts = np.meshgrid([5, 10, 20], np.arange(1, len(CUTS) - 40))
    first = beyond[starts] - beyond[starts + steps]
    rest = beyond[starts + 2 * steps]
    second = beyond[starts + steps] - rest + 2 * clump
    ratio = np.minimum((second + np.sqrt(second * clump)) / (first + 1), 0.99)
    excess = rest - tails.shoulder * second * ratio / (1 - ratio)
    excess -= tails.shoulder_error * np.sqrt(rest * clump) + 0.005 * beyond[0]
    cuts = (starts + 1.5 * steps) * STEP
    return float(cuts.flat[excess.argmax()]) if excess.max() > 0 else np.inf


def _heavy_tail(beyond: Integers, width: float, tails: Tails) -> float:
    """If the tail is far heavier than a Gaussian's, return where it is most so, or inf."""
    cuts, shares = CUTS[width <= CUTS], beyond[width <= CUTS] / beyond[0]
    excess = shares - np.exp(tails.heavy - tails.heavy_rate * cuts / width)
    if excess.max(initial=0) <= tails.heavy_error / np.sqrt(beyond[0]) + 0.005:
        return np.inf
    return float(cuts[excess.argmax()])


@kernel
def _fill_grounds(
    neighbours: Integers, lengths: Reals, radii: Reals, grounds: Reals, start: int, stop: int
) -> None:
    """Find the least height at which each point is a core point, or a border point of another."""
    for point in range(start, stop):
        ground = radii[point]
        for slot in range(neighbours.shape[1]):
            ground = min(ground, max(radii[neighbours[point, slot]], lengths[point, slot]))
        grounds[point] = ground


@kernel
def _fill_ranked(
    rising: Integers, labels: Integers, heights: Reals, ranks: Integers, levels: Reals
) -> None:
    """Find the height of each cluster's point of a given rank. The ranks are counted down."""
    for point in rising:
        if ranks[labels[point]] >= 0:
            levels[labels[point]] = heights[point]
            ranks[labels[point]] -= 1
