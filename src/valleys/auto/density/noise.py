"""Which points are too sparse for the cluster on whose slope they lie."""

import numpy as np

from valleys.auto.density.gaps import PLAIN_GAP
from valleys.auto.density.mlp import fitted
from valleys.auto.density.nearest import BLOCK, NEIGHBOURS
from valleys.auto.density.slopes import OUTLIER, Slopes
from valleys.runtime.arrays import Flags
from valleys.runtime.job import Job


def find_noise(slopes: Slopes, job: Job) -> Flags:
    """Mark the points that lie in a background, or far out by themselves."""
    is_noise, mlp = ~slopes.graph.is_reached, fitted("noise")
    is_background = np.zeros_like(is_noise)

    def judge_some(start: int, stop: int) -> None:
        points = slopes.sparse[start:stop]
        statistics = slopes.measure(points)
        is_background[points] = mlp.log_odds(statistics, len(points)) > 0
        is_noise[points] |= statistics["over the usual cluster"] > OUTLIER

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
    is_far = graph.lengths[:, 0] > slopes.peaks[labels] + PLAIN_GAP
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
