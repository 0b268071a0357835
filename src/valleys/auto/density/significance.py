"""Which splits chance would not explain, and how prominent each is. See docs/inside/density.md."""

from typing import NamedTuple

import numpy as np

from valleys.auto.density.evidence import DEEPEST, LIKELY, Evidence
from valleys.auto.density.graph import BREAK
from valleys.auto.density.mlp import fitted
from valleys.auto.density.splits import SIZE
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel

CERTAIN = 6  # Greater log odds make a split no more prominent.
DEPTH_WEIGHT = 1.5  # Of the depth in a prominence, beside the log of the size.
_BLOCK = 1 << 13


class Verdict(NamedTuple):
    is_real: Flags
    is_gap: Flags
    is_break: Flags
    prominence: Floats  # Every real split's is above all others.


def judge(evidence: Evidence, job: Job) -> Verdict:
    """A split is real if its log odds are above 0. Among the likely, large and deep ones lead."""
    splits, statistics, beyond_chance, is_plain = evidence
    is_break = splits.heights > BREAK / 2
    odds = log_odds(evidence, job)
    if "dip" not in statistics:  # There is then nothing but a gap to speak for a split.
        odds[statistics["gap"] < 1] = -CERTAIN
    odds[(beyond_chance > LIKELY) | is_plain | is_break] = CERTAIN
    is_real = _carried_up(splits.nodes, odds) > 0
    stature = np.log(splits.sums[:, 0, SIZE]) + DEPTH_WEIGHT * statistics["depth as a length"]
    prominence = odds.clip(-DEEPEST, CERTAIN) + stature + 200 * is_real + BREAK * is_break
    is_gap = (beyond_chance > 0) | is_plain | is_break
    return Verdict(is_real, is_gap, is_break, _carried_up(splits.nodes, prominence))


def log_odds(evidence: Evidence, job: Job) -> Floats:
    mlp, statistics = fitted("splits"), evidence.statistics
    odds = np.empty(len(evidence.splits.heights))

    def judge_some(start: int, stop: int) -> None:
        some = {
            name: values[start:stop] if isinstance(values, np.ndarray) else values
            for name, values in statistics.items()
        }
        odds[start:stop] = mlp.log_odds(some, stop - start)

    job.map(judge_some, len(odds), _BLOCK)
    # More points than any set of the fit had give chance that many more places.
    most = np.sinh(mlp.high[mlp.names.index("points")])
    return odds - np.log(max(statistics["points"] / most, 1))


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
