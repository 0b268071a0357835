"""Which splits chance would not explain, and how prominent each is. See docs/auto.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from valleys.extract.auto.basins import Basins, find_borders
from valleys.extract.auto.coordinates import find_coordinates
from valleys.extract.auto.dips import (
    BEND,
    BETWEEN,
    LENGTH,
    ONE,
    ONE_RISE,
    OTHER,
    OTHER_RISE,
    SPLIT,
    find_dips,
)
from valleys.extract.auto.graph import BREAK, Graph
from valleys.extract.auto.nearest import Reals
from valleys.extract.auto.splits import FLATNESS, SIZE, SUNK, SUNK_HEIGHT, find_splits
from valleys.extract.auto.windows import adjacency, nearby_depths
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

LEAST_FLATNESS = 0.02  # Beyond 50 dimensions, twelve neighbours cannot tell how many there are.
SLIGHT = 0.12  # A rise in the log density that is too slight to count, however significant.
SHALLOW = 4  # A dip that passes by less than this is a shallow one.
DEEPEST = 50  # A greater log ratio of densities adds no certainty, and would overflow.


class Rule(NamedTuple):
    """Fitted by benchmarks/fit_auto.py, and then tightened so that single shapes stay whole."""

    gap: float = 0.14  # The gap's threshold, less that for so many places,
    gap_small: float = 4.44  # and how much lower it is in a small sample.
    gap_relief: float = 1.34  # How it falls with the number of narrow gaps that pass.
    saddle_points: float = 3.18  # The points that a saddle's density rests on,
    edge_points: float = 0.01  # and how many more for each edge across.
    chance_depth: float = 0.1  # The depth that even a saddle of an even density has.
    nearby: float = 0.7  # The share of the depth that is taken near the saddle.
    gap_borrowed: float = 0.56  # How much the weaker side gains by a stronger other side.
    dip: float = -4.52  # The dip's threshold is this,
    dip_chance: float = 1.49  # plus a multiple of that for so many places,
    dip_small: float = 5.72  # and lower in a small sample.
    both: float = 0.5  # The share of the gap's score that counts towards the dip's,
    large: float = 0.46  # and that of the smaller side's log size.
    dip_flat: float = 8.35  # The threshold grows with 1 / dimension.
    dip_wide: float = 1.83  # Few points in many dimensions can be parted by chance.
    dip_relief: float = 2.0  # These two are as for a gap.
    dip_borrowed: float = 0.8
    rise: float = 2.24  # A dip counts only as far as the radii rise in it, to this power,
    waist: float = 0.58  # and by this much more at a narrow waist that lies on the line.
    longest: float = 1.59  # Beyond this log length, a window is a curve,
    length: float = 0.27  # whose density may vary by this power of its length,
    bend: float = 1.66  # and whose counts vary as it bends.
    shape: float = 0.73  # The threshold grows with the split's longest window.
    tube: float = 9.0  # A long tube has no more ways round than a stripe in the plane.
    any_real: float = 0.68  # How much lower it is once the data is known to have clusters.
    clear: float = 1.73  # A gap that passes by this much is clear,
    caution: float = 0.23  # and each of those makes dips less likely.
    size: float = 0.9  # What a side's log size adds to the prominence,
    edges: float = 0.4  # and what the log of the edges across takes away.


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the rule judges. Depths and sunk points are pairs, and all but the dips are by split."""

    n_points: int
    basins: Integers
    nodes: Integers
    heights: Reals
    smaller: Floats
    edges: Integers
    flatness: Floats
    sunk: Reals
    depths: Floats  # The log of the density in each side over that at the saddle.
    nearby_depths: Floats
    dips: Reals


class Verdict(NamedTuple):
    is_real: Flags
    is_gap: Flags
    prominence: Floats  # Every real split's is above all others.


def gather_evidence(graph: Graph, basins: Basins, job: Job) -> Evidence:
    """Measure all splits. Nothing here depends on the rule's constants."""
    borders = find_borders(graph, basins, job)
    splits, coordinates = job.both(
        lambda: find_splits(graph, basins, borders),
        lambda: find_coordinates(graph.nearest, basins.points, Job(1)) if graph.nearest else None,
        len(basins.points),
    )
    around, sums, saddles = adjacency(basins, borders), splits.sums, splits.heights[:, None]
    sizes, sunk = sums[:, :, SIZE], sums[:, :, SUNK]
    flatness = (sums[:, :, FLATNESS].sum(axis=1) / sizes.sum(axis=1)).clip(LEAST_FLATNESS, 1.2)
    depths = (saddles * sunk - sums[:, :, SUNK_HEIGHT]) / sunk.clip(min=1)
    nearby = depths.copy()
    deep = np.flatnonzero((depths.min(axis=1) > 0.3 * flatness) & (sizes.max(axis=1) > 40))
    nearby[deep] = nearby_depths(graph.heights[basins.points], around, splits, deep)
    dips: Reals = np.empty((0, 9))
    if coordinates is not None:
        dips = find_dips(graph, coordinates, basins, around, splits, flatness, job)
    return Evidence(
        n_points=len(basins.points),
        basins=splits.basins,
        nodes=splits.nodes,
        heights=splits.heights,
        smaller=sizes.min(axis=1),
        edges=splits.edges,
        flatness=flatness,
        sunk=sunk.copy(),
        depths=np.minimum(depths / flatness[:, None], DEEPEST),
        nearby_depths=np.minimum(nearby / flatness[:, None], DEEPEST),
        dips=dips,
    )


def judge(evidence: Evidence, rule: Rule) -> Verdict:
    """Test each split for a gap and for a dip."""
    n, small = evidence.n_points, 1 / np.sqrt(evidence.n_points + 25)
    depths = _gap_scores(evidence, rule)
    gaps = depths - rule.gap + rule.gap_small * small
    dips = _dip_scores(evidence, rule) - rule.dip + rule.dip_small * small
    dips += rule.both * np.minimum(depths, 3)
    dips += rule.large * np.log(evidence.smaller / min(100, n / 12)).clip(-1.2, 1.1)
    dips -= rule.dip_flat * evidence.flatness
    dips -= rule.dip_wide / np.sqrt(evidence.flatness * evidence.smaller)
    # As with a false discovery rate, splits that just pass make others of their kind more likely.
    # Those that pass by far say nothing of such, nor does one split vouch for itself.
    is_open, over = gaps < _by_chance(n) + rule.clear, dips - rule.dip_chance * _by_chance(n)
    narrow = int(np.sum(is_open & (gaps > _by_chance(n))))
    shallow = int(np.sum(is_open & (over > 0) & (over < SHALLOW)))
    gaps -= _by_chance(n / max(1, narrow) ** rule.gap_relief)
    dips -= rule.dip_chance * _by_chance(n / max(1, shallow) ** rule.dip_relief)
    dips += rule.any_real * np.any(np.maximum(gaps, dips) > 0)
    dips -= rule.caution * np.log1p(np.sum(~is_open))
    margin = np.where(evidence.heights > BREAK / 2, BREAK, np.maximum(gaps, dips))
    is_real = _carried_up(evidence.nodes, margin) > 0
    margin += rule.size * np.log(evidence.smaller) - rule.edges * np.log1p(evidence.edges)
    return Verdict(is_real, gaps > 0, _carried_up(evidence.nodes, margin + 100 * is_real))


def _by_chance(places: float) -> float:
    """About the largest of so many standard normal numbers."""
    return float(np.sqrt(2 * np.log(max(places, 2))))


def _gap_scores(evidence: Evidence, rule: Rule) -> Floats:
    """The likelihood ratio of two Poisson rates, a side's and the saddle's, as a z-score."""
    depths = evidence.depths + rule.nearby * (evidence.nearby_depths - evidence.depths)
    depths = (depths - rule.chance_depth).clip(min=0)
    side, saddle = evidence.sunk, (rule.saddle_points + rule.edge_points * evidence.edges)[:, None]
    both = side + saddle
    ratio = both * np.log((side + saddle * np.exp(depths)) / both) - saddle * depths
    scores = np.sqrt(2 * ratio.clip(min=0))
    return _weaker(scores[:, 0], scores[:, 1], rule.gap_borrowed)


def _dip_scores(evidence: Evidence, rule: Rule) -> Floats:
    """The difference of two Poisson counts as a z-score, by Anscombe's roots."""
    dips = evidence.dips
    allowed = rule.length * (dips[:, LENGTH] - rule.longest).clip(min=0) + rule.bend * dips[:, BEND]

    split = dips[:, SPLIT].astype(np.intp)

    fewer = np.minimum(dips[:, ONE], dips[:, OTHER])
    narrowing = (2 - 4 * dips[:, BETWEEN] / fewer).clip(0, 1)
    waist = rule.waist * narrowing * np.exp(-((dips[:, BEND] / 0.15) ** 2))
    # Among thousands of points the edges of a box make rises that are slight, but significant.
    slight = SLIGHT * fewer / (fewer + 500)

    def score(count: Reals, rise: Reals) -> Floats:
        between = np.maximum(
            dips[:, BETWEEN], count * np.exp(-rule.rise * (rise - slight).clip(min=0) - waist)
        )
        return np.sqrt(2) * (np.sqrt(count * np.exp(-allowed) + 3 / 8) - np.sqrt(between + 3 / 8))

    one, other = score(dips[:, ONE], dips[:, ONE_RISE]), score(dips[:, OTHER], dips[:, OTHER_RISE])
    scores = np.zeros(len(evidence.heights))
    np.maximum.at(scores, split, _weaker(one, other, rule.dip_borrowed))
    longest = np.zeros(len(scores))
    np.maximum.at(longest, split, dips[:, LENGTH])
    tube = (0.5 - evidence.flatness).clip(min=0) * (longest - 1).clip(0, 1)
    return scores - rule.shape * (longest - rule.longest).clip(0, 2) - rule.tube * tube


def _weaker(one: Floats, other: Floats, borrowed: float) -> Floats:
    """Both sides must stand, but a strong one vouches for the other up to a point."""
    weaker = np.minimum(one, other)
    return weaker + borrowed * np.minimum(np.abs(one - other), weaker.clip(min=0))


def _carried_up(nodes: Integers, scores: Floats) -> Floats:
    """Raise each split to the lesser of its sides' best: two sides that each hold one stand."""
    raised, best = scores.copy(), np.full(2 * len(scores) + 1, -np.inf)
    _carry(nodes, raised, best)
    return raised


@kernel
def _carry(nodes: Integers, scores: Floats, best: Floats) -> None:
    for split in range(len(scores)):
        one, other = best[nodes[split, 0]], best[nodes[split, 1]]
        scores[split] = max(scores[split], min(one, other))
        best[len(scores) + 1 + split] = max(one, other, scores[split])
