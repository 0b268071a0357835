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
from valleys.extract.auto.splits import FLATNESS, SIZE, SUNK, SUNK_HEIGHT, find_splits
from valleys.extract.auto.windows import adjacency, nearby_depths
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

LEAST_FLATNESS = 0.02  # Beyond 50 dimensions, twelve neighbours cannot tell how many there are.
DEEPEST = 50  # A greater log ratio of densities adds no certainty, and would overflow.


class Rule(NamedTuple):
    """The constants, as benchmarks/fit_auto.py fitted them. Thresholds are z-scores."""

    gap: float = 0.0  # The gap's threshold, less that for so many places,
    gap_small: float = 5.07  # and how much lower it is in a small sample.
    gap_relief: float = 0.4  # How it falls with the number of narrow gaps that pass.
    saddle_points: float = 3.43  # The points that a saddle's density rests on,
    edge_points: float = 0.02  # and how many more for each edge across.
    chance_depth: float = 0.29  # The depth that even a saddle of an even density has.
    nearby: float = 0.73  # The share of the depth that is taken near the saddle.
    gap_borrowed: float = 0.76  # How much the weaker side gains by a stronger other side.
    dip: float = -1.75
    dip_small: float = 11.6
    dip_flat: float = 5.56  # The threshold grows with 1 / dimension.
    dip_relief: float = 0.73
    dip_borrowed: float = 0.85
    rise: float = 2.17  # A dip counts only as far as the radii rise in it, to this power.
    waist: float = 0.23  # or as far as this, which a waist between two bodies has without.
    longest: float = 1.7  # Beyond this log length, a window is a curve,
    length: float = 0.77  # whose density may vary by this power of its length,
    bend: float = 1.61  # and whose counts vary as it bends.
    shape: float = 0.5  # The threshold grows with the split's longest window.
    clear: float = 1.69  # A gap that passes by this much is clear,
    caution: float = 0.06  # and each of those makes dips less likely.
    size: float = 1.17  # What a side's log size adds to the prominence,
    edges: float = 0.18  # and what the log of the edges across takes away.


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the rule judges. Depths and sunk points are pairs, and all but the dips are by split."""

    n_points: int
    basins: Integers
    nodes: Integers
    heights: Floats
    smaller: Floats
    edges: Integers
    flatness: Floats
    sunk: Floats
    depths: Floats  # The log of the density in each side over that at the saddle.
    nearby_depths: Floats
    dips: Floats


class Verdict(NamedTuple):
    is_real: Flags
    is_gap: Flags
    prominence: Floats  # Every real split's is above all others.


def gather_evidence(graph: Graph, basins: Basins, job: Job) -> Evidence:
    """Measure all splits. Nothing here depends on the rule's constants."""
    borders = find_borders(graph, basins, job)
    splits, coordinates = job.both(
        lambda: find_splits(graph, basins, borders),
        lambda: graph.nearest and find_coordinates(graph.nearest, basins.points, Job(1)),
        len(basins.points),
    )
    around, sums, saddles = adjacency(basins, borders), splits.sums, splits.heights[:, None]
    sizes, sunk = sums[:, :, SIZE], sums[:, :, SUNK]
    flatness = (sums[:, :, FLATNESS].sum(axis=1) / sizes.sum(axis=1)).clip(LEAST_FLATNESS, 1.2)
    depths = (saddles * sunk - sums[:, :, SUNK_HEIGHT]) / sunk.clip(min=1)
    nearby = depths.copy()
    deep = np.flatnonzero((depths.min(axis=1) > 0.3 * flatness) & (sizes.max(axis=1) > 40))
    nearby[deep] = nearby_depths(graph.heights[basins.points], around, splits, deep)
    dips = np.empty((0, 9))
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


def margins(evidence: Evidence, rule: Rule) -> tuple[Floats, Floats]:
    """Return by how much each split's gap and deepest dip exceed their thresholds."""
    n = evidence.n_points
    chance = np.sqrt(2 * np.log(n))  # About the largest of n standard normal numbers.
    gaps = _gap_scores(evidence, rule) - (chance + rule.gap - rule.gap_small / np.sqrt(n + 25))
    dips = _dip_scores(evidence, rule) - (chance + rule.dip - rule.dip_small / np.sqrt(n + 25))
    dips -= rule.dip_flat * evidence.flatness
    return gaps, dips


def judge(evidence: Evidence, rule: Rule) -> Verdict:
    """Test each split for a gap and for a dip."""
    gaps, dips = margins(evidence, rule)
    # As in empirical Bayes, splits that pass make others of their kind more likely.
    is_clear = gaps > rule.clear
    narrow, shallow = (np.count_nonzero((each > 0) & ~is_clear) for each in (gaps, dips))
    gaps += rule.gap_relief * np.log1p(narrow)
    dips += rule.dip_relief * np.log1p(shallow) - rule.caution * np.log1p(is_clear.sum())
    margin = np.where(evidence.heights > BREAK / 2, BREAK, np.maximum(gaps, dips))
    is_real = _carried_up(evidence.nodes, margin) > 0
    margin += rule.size * np.log(evidence.smaller) - rule.edges * np.log1p(evidence.edges)
    return Verdict(is_real, gaps > 0, _carried_up(evidence.nodes, margin + 100 * is_real))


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

    def score(count: Floats, rise: Floats) -> Floats:
        between = np.maximum(
            dips[:, BETWEEN], count * np.exp(-(rule.rise * rise + rule.waist).clip(min=0))
        )
        return np.sqrt(2) * (np.sqrt(count * np.exp(-allowed) + 3 / 8) - np.sqrt(between + 3 / 8))

    one, other = score(dips[:, ONE], dips[:, ONE_RISE]), score(dips[:, OTHER], dips[:, OTHER_RISE])
    scores, split = np.zeros(len(evidence.heights)), dips[:, SPLIT].astype(np.intp)
    np.maximum.at(scores, split, _weaker(one, other, rule.dip_borrowed))
    longest = np.zeros(len(scores))
    np.maximum.at(longest, split, (dips[:, LENGTH] - rule.longest).clip(0, 2))
    return scores - rule.shape * longest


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
