"""Which points are too sparse for the cluster on whose slope they lie. See docs/auto.md."""

from typing import NamedTuple

import numpy as np

from valleys.extract.auto.basins import Basins
from valleys.extract.auto.graph import BLOCK, Graph
from valleys.extract.auto.significance import LEAST_FLATNESS
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

STEP = 0.1
CUTS = np.arange(0, 20, STEP)
PRIOR_POINTS = 30  # A cluster's dimension is shrunk to that of all, as if by so many points.


class Tails(NamedTuple):
    """The constants, as benchmarks/fit_auto.py fitted them. Sparseness is a log density ratio."""

    outlier: float = 7.5  # A point this sparse is always noise.
    widening: float = 0.9  # Beyond the plane, tails widen by this power of the dimension.
    shoulder: float = 5.08  # A shoulder has this many times the points that the slope predicts,
    shoulder_error: float = 1.51  # and this many standard errors more.
    shoulder_cut: float = 0.38  # The cut lies this far into the last step of that slope.
    heavy: float = -0.18  # A share of exp(heavy - heavy_rate * t) beyond t is too heavy a tail,
    heavy_rate: float = 1.03
    heavy_error: float = 1.04  # give or take this over the root of the number of points.
    usual: float = 0.0  # Usually, the share is exp(usual - usual_rate * t).
    usual_rate: float = 1.0
    smooth: float = 0.36  # In a background, this share of a point's height is the smoothed one.
    background: float = 1.79  # A cluster ends where it is this much denser than the background,
    least: float = 1.21  # but no nearer to its body than this.
    curve: float = 0.75  # Sparse points that are flatter than this are the end of a curve.


class Sparseness(NamedTuple):
    """The log of its cluster's density over each point's own, and two sums beyond each cut."""

    values: Floats
    counts: Floats
    flatness: Floats
    dimension: float
    grounds: Floats
    levels: Floats  # These two are those of each point's cluster.
    dimensions: Floats


def measure_sparseness(
    graph: Graph, basins: Basins, label_of_basin: Integers, saddles: Floats, job: Job
) -> Sparseness:
    """Compare each point with the body of its cluster, which has the lowest of these saddles."""
    labels, count = label_of_basin[basins.of_point], len(saddles)
    grounds = np.empty_like(graph.radii)
    arrays = graph.neighbours, graph.lengths, graph.radii
    job.map(lambda *part: _fill_grounds(*arrays, *part, grounds), len(grounds), BLOCK)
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
    counts, flat = (
        np.bincount(bins, each, len(CUTS))[::-1].cumsum()[::-1] for each in (None, graph.flatness)
    )
    return Sparseness(values, counts, flat, float(dimension), grounds, levels, dimensions)


def find_noise(graph: Graph, sparseness: Sparseness, tails: Tails) -> Flags:
    """Mark the points that lie in a background, or far out by themselves."""
    width = max(1, sparseness.dimension / 2) ** tails.widening
    cut = min(_shoulder(sparseness.counts, tails), _heavy_tail(sparseness.counts, width, tails))
    at = min(np.searchsorted(CUTS, cut), len(CUTS) - 1)
    is_line = graph.nearest is not None and graph.nearest.space.points.shape[1] == 1
    is_curve = sparseness.flatness[at] > tails.curve * sparseness.counts[at] and not is_line
    is_noise = (sparseness.values >= tails.outlier * width) | ~graph.is_reached
    if cut == np.inf or is_curve or not sparseness.counts[at]:
        return is_noise
    grounds, dimensions = sparseness.grounds, sparseness.dimensions
    heights = grounds + np.float32(tails.smooth) * (graph.heights - grounds)
    level = np.median(heights[sparseness.values >= CUTS[at]])
    is_background = (level - heights) * dimensions < tails.background * width
    return is_noise | (
        is_background & ((heights - sparseness.levels) * dimensions > tails.least * width)
    )


def _shoulder(beyond: Floats, tails: Tails) -> float:
    """Return where the tail stops falling as fast as it did, or inf.

    A cluster's own tail is log-concave: it falls ever faster. A background puts a shoulder on it.
    """
    steps, starts = np.meshgrid([5, 10, 20], np.arange(1, len(CUTS) - 40))
    first = beyond[starts] - beyond[starts + steps]
    rest = beyond[starts + 2 * steps]
    second = beyond[starts + steps] - rest + 2
    ratio = np.minimum((second + np.sqrt(second)) / (first + 1), 0.99)
    excess = rest - tails.shoulder * second * ratio / (1 - ratio)
    excess -= tails.shoulder_error * np.sqrt(rest) + 0.005 * beyond[0]
    cuts = (starts + (1 + tails.shoulder_cut) * steps) * STEP
    return float(cuts.flat[excess.argmax()]) if excess.max() > 0 else np.inf


def _heavy_tail(beyond: Floats, width: float, tails: Tails) -> float:
    """If the tail is far heavier than a Gaussian's, return where that is outnumbered, or inf."""
    cuts, shares = CUTS[width <= CUTS], beyond[width <= CUTS] / beyond[0]
    excess = shares - np.exp(tails.heavy - tails.heavy_rate * cuts / width)
    if excess.max(initial=0) <= tails.heavy_error / np.sqrt(beyond[0]) + 0.005:
        return np.inf
    return float(cuts[np.argmax(shares - np.exp(tails.usual - tails.usual_rate * cuts / width))])


@kernel
def _fill_grounds(
    neighbours: Integers, lengths: Floats, radii: Floats, start: int, stop: int, grounds: Floats
) -> None:
    """Find the least height at which each point is a core point, or a border point of another."""
    for point in range(start, stop):
        ground = radii[point]
        for slot in range(neighbours.shape[1]):
            ground = min(ground, max(radii[neighbours[point, slot]], lengths[point, slot]))
        grounds[point] = ground


@kernel
def _fill_ranked(
    rising: Integers, labels: Integers, heights: Floats, ranks: Integers, levels: Floats
) -> None:
    """Find the height of each cluster's point of a given rank. The ranks are counted down."""
    for point in rising:
        if ranks[labels[point]] >= 0:
            levels[labels[point]] = heights[point]
            ranks[labels[point]] -= 1
