"""Groups that a plain gap parts off, though too small to fill their lists of neighbours."""

import numpy as np

from valleys.auto.layout.forces import Positions
from valleys.auto.layout.graph import NEIGHBOURS
from valleys.runtime.arrays import Flags, Floats, Integers

# A gap is plain if the ball up to its far side has e to this power times the group's volume.
_LOG_VOLUME = 3
_COMMON = 0.05  # Of the nodes. Texts and images had up to 0.01 in such cliques, and faces 0.8.


def find_cliques(
    neighbours: Integers, lengths: Floats, growth: Floats, is_outlier: Flags
) -> tuple[Integers, Flags]:
    """Find the groups whose members all list one another first, and the rest after a plain gap.

    Returns each node's clique or -1, and whether the gap is plain from the far side too. It is not
    for two near copies within a topic: the rows around them are as far from one another.
    """
    neighbours, lengths = neighbours[:, :NEIGHBOURS], lengths[:, :NEIGHBOURS]
    dimension = np.log(2) / max(np.median(growth), 1e-9)
    factor = np.exp(_LOG_VOLUME / np.clip(dimension, 1, NEIGHBOURS))
    nodes, slots = np.arange(len(lengths)), np.arange(NEIGHBOURS)
    is_gap = (lengths[:, 1:] > factor * lengths[:, :-1]) & (lengths[:, 1:] < np.inf)
    inner = (is_gap * slots[1:].astype(np.uint8)).max(axis=1).astype(np.intp)
    is_inner = (slots < inner[:, None]) & (neighbours >= 0)
    lowest = np.minimum(nodes, neighbours.min(axis=1, where=is_inner, initial=len(nodes)))
    is_closed = (lowest[neighbours] == lowest[:, None]).all(axis=1, where=is_inner)
    is_closed &= (inner > 0) & (np.bincount(lowest)[lowest] == inner + 1)
    is_member = np.bincount(lowest, ~is_closed)[lowest] == 0
    # With no gap on its list, a node's spacing reaches its last neighbour.
    spacings = lengths[nodes, inner - 1]

    def are_apart(limits: Floats) -> Flags:
        is_far = lengths[is_member] > np.append(limits, np.inf)[neighbours[is_member]]
        votes = np.where(is_far, 1, -1).sum(axis=1, where=~is_inner[is_member])
        return np.bincount(lowest[is_member], votes, len(nodes))[lowest] > 0

    is_apart = are_apart(np.where(is_outlier, 0, factor * spacings))
    if is_apart.mean() < _COMMON:  # So few are pairs of outliers, unless their gaps are far wider.
        is_apart = are_apart(factor**3 * spacings)
    return np.where(is_member, lowest, -1), is_apart


def lean_on(is_apart: Flags, neighbours: Integers, affinities: Positions) -> Flags:
    """Mark the single rows between cliques: a third of their affinity goes to those, or to such."""
    is_marked = is_apart
    for _ in range(2 * is_apart.any()):
        is_marked = is_marked | (affinities.sum(axis=1, where=is_marked[neighbours]) > 1 / 3)
    return is_marked
