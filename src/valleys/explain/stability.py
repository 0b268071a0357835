"""Whether each cluster would be there in another sample (Hennig 2007)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from valleys.extraction.overlap import jaccard_pairs
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.job import Job
from valleys.space.space import Space

# Clusters a half, given which rows those are and its threads. Returns each old label's overlap.
Refit = Callable[[Space, Integers, int], Floats]


def mean_overlaps(
    space: Space, labels: Integers, refit: Refit, count: int, random: np.random.Generator, job: Job
) -> Floats:
    """Average each cluster's overlap over those of so many halves in which it has rows."""
    overlaps: list[Floats] = []
    # A user's own metric may not be safe in threads.
    with Job(1, job.progress) if space.metric.function else job as job:

        def in_half(halves: list[Floats], at: int, _: int) -> Floats:
            rows = np.flatnonzero(halves[at])
            weights = halves[at][rows]
            sizes = np.bincount(labels[rows] + 1, weights, labels.max() + 2)[1:]
            if weights.sum() < 2:
                return np.where(sizes > 0, 0, np.nan)
            half = space.part(space.points[rows], None if space.weights is None else weights)
            # The two halves of a split run side by side, in the memory of one fit of all rows.
            return np.where(sizes > 0, refit(half, rows, max(1, job.threads // 2)), np.nan)

        with job.stage("Stability", count) as advance:
            while left := count - len(overlaps):
                halves = _split(space, random)[:left]
                overlaps += job.map(partial(in_half, halves), len(halves), 1)
                advance(len(halves))
    return np.nansum(overlaps, axis=0) / np.isfinite(overlaps).sum(axis=0).clip(1)


def _split(space: Space, random: np.random.Generator) -> list[Floats]:
    """Deal the rows into two halves, and return each row's weight in each."""
    if space.weights is None:
        first = (random.permutation(len(space)) % 2).astype(float)
        return [first, 1 - first]
    # A weight counts copies, and each copy is dealt by itself.
    rest, copies = np.modf(space.weights)
    dealt, side = random.binomial(copies.astype(np.int64), 0.5), random.integers(2, size=len(rest))
    return [dealt + rest * side, copies - dealt + rest * (1 - side)]


def best_jaccard(labels: Integers, others: Integers, weights: Floats | None, count: int) -> Floats:
    """For each of ``count`` labels, its greatest intersection over union with one of the others."""
    own, _, overlaps = jaccard_pairs(labels, others, weights)
    best = np.zeros(count)
    np.maximum.at(best, own, overlaps)
    return best
