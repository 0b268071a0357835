"""Orderings for the tests of extraction: seeded ones, and ones with a given plot."""

from functools import cache
from typing import NamedTuple

import numpy as np

import naive
import samples
from valleys.ordering.value import Ordering


class Case(NamedTuple):
    ordering: Ordering
    distances: np.ndarray
    rng: np.random.Generator


def cases(count, weighted=True):
    """Yield small textbook orderings of every shape, some with a finite radius or weights."""
    for seed in range(count):
        yield Case(*_case(seed, weighted), np.random.default_rng(seed))


@cache
def _case(seed, weighted):
    rng = np.random.default_rng(seed)
    shape = list(samples.SHAPES)[seed % len(samples.SHAPES)]
    points = samples.points(shape, rng, rng.integers(1, 90), rng.integers(1, 4))
    distances = naive.distances(points)
    max_eps = np.quantile(distances, rng.uniform(0.05, 0.5)) if rng.random() < 0.3 else np.inf
    weights = samples.weights(rng, len(points)) if weighted else None
    min_samples = int(rng.integers(1, min(len(points), 7) + 1))
    return naive.optics_of_matrix(distances, min_samples, max_eps, weights, points), distances


def of_bars(bars, min_samples=2):
    """Return an ordering with this plot, in which each row is reached from the one before."""
    bars = np.asarray(bars, dtype=float)
    return Ordering(
        order=np.arange(len(bars)),
        reachability=bars,
        core_distances=np.minimum(bars, np.append(bars[1:], np.inf)),
        predecessor=np.where(np.isinf(bars), -1, np.arange(len(bars)) - 1),
        border_distances=np.full(len(bars), np.inf),
        border_source=np.full(len(bars), -1),
        min_samples=min_samples,
    )


def line(*values, min_samples, max_eps=np.inf):
    return naive.optics(np.array(values)[:, None], min_samples, max_eps)


def weights_of(ordering):
    return np.ones(len(ordering)) if ordering.weights is None else ordering.weights


def groups(labels):
    """Return the clusters as sorted lists of rows, whatever their labels."""
    return sorted(np.flatnonzero(labels == label).tolist() for label in set(labels[labels >= 0]))


def is_connected(ordering, start, stop):
    """Whether a span holds no infinite bar but its first, and is no row that stands alone."""
    first = ordering.order[start]
    is_alone = min(ordering.reachability[first], ordering.core_distances[first]) == np.inf
    return not is_alone and np.isfinite(ordering.plot[start + 1 : stop]).all()


def spans(clusters):
    return list(zip(clusters.tree.start.tolist(), clusters.tree.stop.tolist(), strict=True))
