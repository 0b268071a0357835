"""What can be measured of each split. docs/inside/density.md has these statistics.

None depends on the data's unit. Differences of heights are multiplied by the local dimension, which
makes them logs of ratios of densities, unless their name says ``length``.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.auto.density import dips
from valleys.auto.density.basins import Basins, find_borders
from valleys.auto.density.coordinates import find_coordinates
from valleys.auto.density.gaps import LEAST_INVERSE_DIMENSION
from valleys.auto.density.graph import LARGEST_JUMP, SADDLE_POINTS, Graph
from valleys.auto.density.nearest import BLOCK, DENSITY_RANK, Reals
from valleys.auto.density.splits import BELOW, HEIGHT_BELOW, SIZE, Splits, find_splits, sum_by_node
from valleys.auto.density.windows import adjacency
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

DEEPEST = 50  # A greater log ratio of densities adds no certainty, and would overflow.
LIKELY = 3  # As a z-score. A gap that is this far beyond chance is real,
SURE = 5  # and at this, no dip is looked for.
SLIGHT = 0.12  # Among thousands of points, the edges of a box make rises as large as this.

Measured = dict[str, Any]  # Each is an array by split, or one number for all.


class Evidence(NamedTuple):
    splits: Splits
    statistics: Measured
    beyond_chance: Reals  # Each gap's z-score, less the largest that chance would give.
    is_plain: Flags  # Each side holds a group that a plain gap parts off.


def gather_evidence(graph: Graph, basins: Basins, job: Job, has_axes: bool = True) -> Evidence:
    """Find and measure all splits. The fit also needs them as if no coordinates were to be had."""
    borders, nearest = find_borders(graph, basins, job), has_axes and graph.nearest

    def place() -> tuple[Floats, dips.Points | None]:
        axes = find_coordinates(nearest, basins.points, job) if nearest else None
        points = None if axes is None else dips.arrange(graph, axes, basins, job)
        return _sum_basins(graph, basins, job), points

    splits, placed = job.both(
        partial(find_splits, graph, basins, borders, job), place, len(graph.radii)
    )
    sums, points = placed
    measured, inverse = _of_sides(splits, sums)
    measured |= _of_saddles(graph, splits, inverse)
    measured |= {"points": len(basins.points), "rank": graph.rank}
    beyond_chance = measured["best gap"] - np.sqrt(2 * np.log(len(basins.points)))
    is_plain = _between_groups(graph, basins, splits)
    if points is not None:
        around, is_open = adjacency(basins, borders), (beyond_chance <= SURE) & ~is_plain
        found = dips.find_dips(graph, points, around, splits, is_open, inverse, job)
        measured |= _of_dips(found, splits) | _of_shapes(points, splits, inverse)
    return Evidence(splits, measured, beyond_chance, is_plain)


def _between_groups(graph: Graph, basins: Basins, splits: Splits) -> Flags:
    """Mark the splits that have the lowest basin of a group on each side."""
    groups = graph.groups[basins.lowest]
    names, firsts = np.unique(groups, return_index=True)
    is_lowest = np.zeros((len(groups), 1))
    is_lowest[firsts[names >= 0]] = 1
    return _least(sum_by_node(splits, is_lowest)[splits.nodes, 0]) > 0


def _sum_basins(graph: Graph, basins: Basins, job: Job) -> Floats:
    sums = np.zeros((len(basins.starts) - 1, 6))
    terms = graph.inverse_dimension, graph.heights, graph.radii, graph.lengths, graph.counts
    job.map(partial(_add_points, basins, *terms, sums), len(sums), BLOCK // 8)
    return sums


def _of_sides(splits: Splits, of_basins: Floats) -> tuple[Measured, Floats]:
    """Describe the points on each side, and return their inverse dimension too."""
    sizes, sums = splits.sums[:, :, SIZE], sum_by_node(splits, of_basins)
    sides, joined = sums[splits.nodes], sums[len(of_basins) :].T / (sizes[:, 0] + sizes[:, 1])
    inverse, _, _, roughness, two_nn, basins = joined
    inverse = inverse.clip(LEAST_INVERSE_DIMENSION, 1)
    variances = sides[:, :, 2] / sizes - (sides[:, :, 1] / sizes) ** 2
    measured: Measured = {
        **_pair("size", sizes),
        **_pair("unevenness", np.sqrt(variances.clip(min=0)) / inverse[:, None]),
        "inverse dimension": inverse,
        "dimension": 1 / inverse,
        "roughness": roughness / inverse,
        "two-NN ratio": two_nn / inverse,
        "basin size": 1 / basins,
    }
    return measured, inverse


def _of_saddles(graph: Graph, splits: Splits, inverse: Floats) -> Measured:
    """Tell how far each saddle stands above its sides, and above the two points that it joins."""
    saddles, below = splits.heights[:, None].clip(max=DEEPEST), splits.sums[:, :, BELOW]
    lengths = saddles - splits.sums[:, :, HEIGHT_BELOW] / below.clip(min=1)
    depths = (lengths / inverse[:, None]).clip(0, DEEPEST)
    # The likelihood ratio of two Poisson rates, a side's and the saddle's, as a z-score.
    both = below + SADDLE_POINTS
    ratio = both * np.log((below + SADDLE_POINTS * np.exp(depths)) / both) - SADDLE_POINTS * depths
    scores = np.sqrt(2 * ratio.clip(min=0))
    gaps, steps = _least(scores), saddles - graph.heights[splits.points]
    sizes, best = splits.sums[:, 0, SIZE], scores.copy()
    _keep_best(splits.nodes, best)
    return {
        **_pair("depth", depths),
        **_pair("step", steps / inverse[:, None]),
        "gap": gaps,
        "gap, other side": _most(scores),
        "best gap": _least(best),
        "best gap, other side": _most(best),
        "depth as a length": _least(lengths),
        "step as a length": _least(steps),
        "stride as a length": _least(saddles - graph.second_lengths[splits.points]),
        "share below": below[:, 0] / sizes,
        "edges": splits.edges,
        "level": (saddles[:, 0] - graph.heights.mean(dtype=float)) / inverse,
        "inverse dimension of all": float(graph.inverse_dimension.mean(dtype=float)),
        "mean gap": _mean(gaps.clip(max=SURE), sizes),
        "other likely gaps": _others(gaps > LIKELY),
        # One says nothing of the rest: it may only part two sets of data.
        "other sure gaps": (_others(gaps > SURE) - 1).clip(min=0),
    }


def _of_dips(found: Reals, splits: Splits) -> Measured:
    """Describe each split's most telling dip, or give zeros if it has none."""
    counts, rises = found[:, [dips.ONE, dips.OTHER]], found[:, [dips.ONE_RISE, dips.OTHER_RISE]]
    between, length, bend = found[:, [dips.BETWEEN]], found[:, dips.LENGTH], found[:, dips.BEND]
    # Counts also vary along a long or bent curve, but there the heights do not rise with them.
    allowed = 0.25 * (length - 1.6).clip(min=0) + 1.6 * bend
    risen = counts * np.exp(-2 * (rises - SLIGHT * counts / (counts + 500)).clip(min=0))
    cautious = _z_score(counts * np.exp(-allowed)[:, None], np.maximum(between, risen))
    # Both sides must stand, but a strong one vouches for the other up to a point.
    weaker, plain = _least(cautious), _z_score(counts, between)
    scores = weaker + 0.6 * np.minimum(_most(cautious) - weaker, weaker.clip(min=0))

    split, sizes = found[:, dips.SPLIT].astype(np.intp), splits.sums[:, 0, SIZE]
    rising, best, longest = np.argsort(scores), np.full(len(sizes), -1), np.zeros(len(sizes))
    np.maximum.at(best, split[rising], np.arange(len(rising)))
    np.maximum.at(longest, split, length)
    of_best = {
        "dip": scores,
        "plain dip": _least(plain),
        "plain dip, other side": _most(plain),
        "dip's ratio": np.log((_least(counts) + 1) / (between[:, 0] + 1)),
        "dip's rise": _least(rises),
        "window's length": length,
        "window's bend": bend,
    }
    taken = {name: np.append(values[rising], 0)[best] for name, values in of_best.items()}
    return {
        **taken,
        "longest window": longest,
        "mean dip": _mean(taken["dip"], sizes),
        "other dips over 2": _others(taken["dip"] > 2),
        "other likely dips": _others(taken["dip"] > LIKELY),
        "has coordinates": 1,
    }


def _of_shapes(points: dips.Points, splits: Splits, inverse: Floats) -> Measured:
    """Tell how far apart the sides' centres are, and how far each side is from a round ball."""
    sums = sum_by_node(splits, points.basin_sums)
    centre_weights, centres = (
        sums[splits.nodes, dips.WEIGHT],
        sums[:, dips.SUMS :] / sums[:, [dips.WEIGHT]],
    )
    line = centres[splits.nodes[:, 0]] - centres[splits.nodes[:, 1]]
    square = np.einsum("ij,ij->i", line, line)[:, None] + 1e-300
    # As in Ward's method, each join adds the sum of squares between its sides.
    added = square / (1 / centre_weights[:, :1] + 1 / centre_weights[:, 1:])
    within = sum_by_node(splits, points.basin_sums[:, [dips.SCATTER]], added)[splits.nodes, 0]
    spacings = (sums[splits.nodes, dips.SPACING] / centre_weights) ** 2 + 1e-300
    widths = np.log(within / centre_weights + spacings / 100) / 2
    if_round = inverse.clip(max=0.5)[:, None] * np.log(splits.sums[:, :, SIZE] / DENSITY_RANK)
    return {
        **_pair("separation", (np.log(square) / 2 - widths).clip(-9, 9)),
        **_pair("elongation", widths - np.log(spacings) / 2 - if_round),
    }


def _z_score(count: Reals, other: Reals) -> Floats:
    """The difference of two Poisson counts, by Anscombe's roots."""
    return np.sqrt(2 * count + 0.75) - np.sqrt(2 * other + 0.75)


def _mean(scores: Reals, sizes: Reals) -> float:
    """Small splits count less, but no large one outweighs the rest."""
    weights = sizes.clip(max=100)
    return float(np.arcsinh(scores) @ weights / max(weights.sum(), 1))


def _others(passes: Flags) -> Integers:
    """As with a false discovery rate, splits that pass make others more likely."""
    return passes.sum() - passes


def _pair(name: str, pairs: Reals) -> Measured:
    return {f"{name}, smaller side": pairs[:, 0], f"{name}, larger side": pairs[:, 1]}


def _least(pairs: Reals) -> Reals:
    return np.minimum(pairs[:, 0], pairs[:, 1])


def _most(pairs: Reals) -> Reals:
    return np.maximum(pairs[:, 0], pairs[:, 1])


@kernel
def _keep_best(nodes: Integers, scores: Reals) -> None:
    """Raise each side's score to the best within it, since a background dilutes a peak's."""
    for split in range(len(nodes)):
        for side in range(2):
            inner = nodes[split, side] - len(nodes) - 1
            if inner >= 0:
                scores[split, side] = max(scores[split, side], scores[inner, 0], scores[inner, 1])


@kernel
def _add_points(
    basins: Basins,
    inverse_dimension: Reals,
    heights: Reals,
    radii: Reals,
    lengths: Reals,
    counts: Reals,
    sums: Floats,
    start: int,
    stop: int,
) -> None:
    """Sum the inverse dimension, the height and its square, the roughness and the two-NN ratio."""
    second = min(1, lengths.shape[1] - 1)
    for basin in range(start, stop):
        floor, own = heights[basins.points[basins.starts[basin]]], sums[basin]
        for point in basins.points[basins.starts[basin] : basins.starts[basin + 1]]:
            count = counts[point]
            height = floor if heights[point] > floor + dips.WILD else heights[point]
            own[0] += count * inverse_dimension[point]
            own[1] += count * height
            own[2] += count * height * height
            own[3] += count * abs(radii[point] - heights[point])
            own[4] += count * min(lengths[point, second] - lengths[point, 0], LARGEST_JUMP)
        own[5] = 1
