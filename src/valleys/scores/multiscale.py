"""The default outlier score: how far a row lies from the others, at the scale where that is most.

A far burst of 50 rows is dense by its 5 nearest neighbours and sparse by its 100, so no one count
of neighbours serves. The nearest of s random rows is about as far as the nearest 1/s of all rows,
so small groups of rows give the core distances for large counts at little cost. One sample is
dealt into groups of several sizes, and each size gives the mean distance to a group's nearest row.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import inline, kernel
from valleys.runtime.simd import WIDTH, Lanes, load, rows_of_lanes, smaller, spread, store, where
from valleys.scores.gaps import KnownMagnitudes, has_gaps
from valleys.scores.sample import SAMPLE_SIZE, Sample
from valleys.space.formulas import Folded, Formula, Stored, as_blocks, measure
from valleys.space.rules import FLAT, Rule, finish
from valleys.space.space import Space

# Groups of 8, 32, 128 and 512 rows. The largest still come four times in the sample.
LEAST_GROUP, GROWTH, SCALES = 8, 4, 4
BURST_SHARE = 1 / LEAST_GROUP  # No larger burst stands out.
_FARTHEST = 1e150  # Stands for an infinite distance, and leaves room to divide it.
_BLOCK_CELLS = 1 << 27  # Coordinates that are compared between two looks at Ctrl-C.
_STORED_ROWS = 256  # Whose distances to the sample are held at once.


@dataclass(frozen=True, eq=False)
class Multiscale:
    """All that it takes to score a row, which is the same for a fitted row and a later one."""

    sample: Sample
    usual: float  # The median distance at the coarsest scale.
    middles: Floats  # By scale, the median of log(1 + distance / usual), and its deviation.
    deviations: Floats
    sample_scores: Floats  # Beside ``sample.rows``.

    def score(self, space: Space, job: Job) -> Floats:
        return self.judge(mean_distances(self.sample, space, job))

    def judge(self, distances: Floats) -> Floats:
        scores = np.full(distances.shape[1], -np.inf)
        for each, middle, deviation in zip(distances, self.middles, self.deviations, strict=False):
            np.maximum(scores, (np.log1p(each / self.usual) - middle) / deviation, out=scores)
        return scores


def fit_multiscale(sample: Sample, weight: float, job: Job) -> Multiscale:
    """Learn from the sample's own rows what is usual. They stand for rows of this total weight."""
    # A group that holds most of the rows would give no more than the nearest neighbour.
    sizes = LEAST_GROUP * GROWTH ** np.arange(1, SCALES)
    n_scales = 1 + np.count_nonzero(2 * sizes <= max(weight, len(sample.rows)))
    own = mean_distances(sample, sample.space, job)
    distances = own[:n_scales, sample.draws]
    usual = float(np.median(distances[0, distances[0] > 0])) if distances[0].any() else 1.0
    logs = np.log1p(distances / usual)
    middles = np.median(logs, axis=1)
    deviations = np.abs(logs - middles[:, None]).mean(axis=1)
    # Fine scales vary so little that by their own deviation a row at a cluster's edge would outrank
    # a far burst. By the coarsest one's, a row that breaks a close relation would be lost.
    deviations = np.sqrt(deviations * deviations[0])
    model = Multiscale(sample, usual, middles, np.where(deviations, deviations, 1), np.empty(0))
    return replace(model, sample_scores=model.judge(own))


def mean_distances(sample: Sample, space: Space, job: Job) -> Floats:
    """By scale and row, the mean distance to the nearest other row in a group of the sample."""
    out, transform = np.empty((SCALES, len(space) + WIDTH)), sample.space.transform
    draws = read_only(sample.draws), np.where(sample.is_single, math.inf, 0)[sample.draws]
    if transform is None or space.is_sparse:
        to_sample, block = sample.distances(), _STORED_ROWS
        job = Job(1, job.progress) if space.metric.function else job  # It may not be thread-safe.

        def prepare(part: Space) -> tuple[Formula, Floats, Rule]:
            return Stored(len(part)), to_sample(part.points).T.copy(), Rule(FLAT)

    else:
        targets = read_only(transform.coordinates(sample.space.points))
        block = WIDTH * (1 + _BLOCK_CELLS // (WIDTH * SAMPLE_SIZE * targets.shape[1]))

        def prepare(part: Space) -> tuple[Formula, Floats, Rule]:
            rule = KnownMagnitudes(*transform.rule) if has_gaps(part) else transform.rule
            blocks = as_blocks(part.points, np.arange(len(part)), transform.coordinates)
            # Reduced distances find the nearest as well, so only those need a root.
            return Folded(blocks, rule._replace(curve=FLAT, scale=1.0)), targets, rule.plain

    def work(start: int, stop: int) -> None:
        prepared = prepare(space.take(slice(start, stop)))
        _fill_means(*prepared, *draws, rows_of_lanes(SAMPLE_SIZE // LEAST_GROUP), out, start, stop)

    job.map(work, len(space), block, "Scores")
    return out[:, : len(space)]


@kernel
def _fill_means(
    formula: Formula,
    targets: Floats,
    rule: Rule,
    draws: Integers,
    at_zero: Floats,
    nearest: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    """Measure the formula's rows, one in each lane. ``at_zero`` replaces a draw's distance of 0."""
    for block in range((stop - start + WIDTH - 1) // WIDTH):
        for group in range(len(nearest)):
            least = spread(math.inf)
            for draw in range(group * LEAST_GROUP, (group + 1) * LEAST_GROUP):
                distances = measure(formula, targets, draws[draw], block)
                least = smaller(least, where(distances <= 0.0, at_zero[draw], distances))
            store(nearest, (group, 0), least)
        for group in range(len(nearest)):
            for slot in range(WIDTH):
                nearest[group, slot] = finish(rule, nearest[group, slot])
        groups = len(nearest)
        for scale in range(SCALES):
            store(out, (scale, start + block * WIDTH), _average_and_merge(nearest, groups))
            groups //= GROWTH


@inline
def _average_and_merge(nearest: Floats, groups: int) -> Lanes:
    """Return the mean over the groups that hold another row, and join them into larger ones."""
    total, count = spread(0.0), spread(0.0)
    for merged in range(groups // GROWTH):
        least = spread(math.inf)
        for group in range(merged * GROWTH, (merged + 1) * GROWTH):
            distances = load(nearest, (group, 0))
            is_found = distances < _FARTHEST
            total = where(is_found, total + distances, total)
            count = where(is_found, count + 1.0, count)
            least = smaller(least, distances)
        store(nearest, (merged, 0), least)
    return where(count > 0.0, total / count, _FARTHEST)
