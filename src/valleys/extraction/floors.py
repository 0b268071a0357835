"""The yardstick of GLOSH in the condensed tree, where a pile of copies counts as one row."""

import numpy as np

from valleys.extraction.condensed import Condensed
from valleys.extraction.copies import HIGH, MEDIAN, TIGHT, VERY_TIGHT, sort_by
from valleys.extraction.tree import nearest_marked
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel

_BY_CHANCE = 1e-4  # How seldom ordinary rows may pass for a pile.


def floors(tree: Condensed) -> Floats:
    """Return the height at which each node's last descendant vanishes, if a pile counts as one row.

    With no pile that is ``tree.floor``. Within a pile it is inf, so that none of its rows is below.
    """
    nodes, tops, nearest, around = _find_piles(tree)
    if not len(nodes):
        return tree.floor
    is_pile, floor = np.zeros(len(tree), bool), tree.death.copy()
    is_pile[nodes], floor[nodes] = True, around
    _pass_up(tree.parent, is_pile, floor)

    # Too few rows surround some piles to be a yardstick. They take that of the clusters beside
    # them, and if these are all piles as well, their nearest row gets half.
    beside, birth = np.append(np.inf, floor[tree.parent[1:]])[nodes], tree.birth[nodes]
    borrowed = np.where(beside < birth, beside, nearest / 2)
    floor[nodes] = np.where(around < birth, around, np.maximum(borrowed, tops))
    floor[1:][nearest_marked(tree.parent, is_pile)[tree.parent[1:]] >= 0] = np.inf
    return floor


@kernel
def _pass_up(parent: Integers, is_pile: Flags, floor: Floats) -> None:
    for node in range(len(parent) - 1, 0, -1):
        if not is_pile[parent[node]]:
            floor[parent[node]] = min(floor[parent[node]], floor[node])


def _find_piles(tree: Condensed) -> tuple[Integers, Floats, Floats, Floats]:
    """Return the nodes that end in a pile, and three heights for each.

    They are the pile's own, that of the next row, and that by which ``min_samples`` more have
    come, or else the node's birth.
    """
    median, high = _usual_exits(tree)
    ceiling = max(median / TIGHT, high / VERY_TIGHT)
    if tree.floor[0] > ceiling:
        return np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty(0)
    need = max(2, tree.ordering.min_samples)
    nodes, heights, weights = _growth(tree, tree.death <= ceiling, need)
    total = np.cumsum(weights)
    low = np.flatnonzero((heights <= ceiling) & (np.diff(nodes, append=-1) == 0))
    size = total[low] - np.append(0, total)[np.searchsorted(nodes, nodes[low])]
    own, around = heights[low], heights[np.searchsorted(total, total[low] + need * (1 - 1e-9))]
    # On a line, w random rows are g times closer together than the next w with a chance of up to
    # (4 / g)^(w - 1), and in more columns more seldom.
    stands_out = own < around / 4 * _BY_CHANCE ** (1 / np.maximum(size - 1, 1))
    # A group that is large, or far from all others, must be tighter, or else is a cluster.
    is_small = size <= (1 - HIGH) * tree.size[0]
    is_within = (around / TIGHT <= median) & (is_small | (own <= median / TIGHT**2))
    piles = np.flatnonzero(stands_out & (is_within | (own <= high / VERY_TIGHT)))
    piles = piles[np.diff(nodes[low[piles]], append=-1) != 0]  # The largest in each node.
    nodes, nearest = nodes[low[piles]], heights[low[piles] + 1]
    # Rows that are among the sparsest of all must not become the yardstick.
    around = np.where(around[piles] < high, around[piles], tree.birth[nodes])
    return nodes, own[piles], nearest, around


def _usual_exits(tree: Condensed) -> tuple[float, float]:
    is_finite, weights = tree.exits < np.inf, tree.ordering.weights
    exits = tree.exits[is_finite]
    if not len(exits) or (weights is not None and not weights[is_finite].any()):
        return 0, 0
    if weights is not None:
        shares = [MEDIAN, HIGH]
        return tuple(np.quantile(exits, shares, weights=weights[is_finite], method="inverted_cdf"))
    exits.sort()
    median, high = (exits[int(np.ceil(share * len(exits))) - 1] for share in (MEDIAN, HIGH))
    return median, high


def _growth(tree: Condensed, chosen: Flags, last: float) -> tuple[Integers, Floats, Floats]:
    """How some nodes gain weight as the height rises: by node and height, each gain.

    A node starts with its children, takes in its own rows, and gains ``last`` where it is born.
    """
    nodes, rows = np.flatnonzero(chosen), np.flatnonzero(chosen[tree.nodes])
    rows = rows[sort_by(tree.nodes[rows], tree.exits[rows])]
    own = np.ones(len(rows)) if tree.ordering.weights is None else tree.ordering.weights[rows]
    children = np.bincount(tree.parent[1:], tree.size[1:], len(tree))[nodes]
    owners = np.concatenate([nodes, tree.nodes[rows], nodes])
    heights = np.concatenate([tree.death[nodes], tree.exits[rows], tree.birth[nodes]])
    weights = np.concatenate([children, own, np.full(len(nodes), last)])
    order = np.argsort(owners, kind="stable")
    return owners[order], heights[order], weights[order]
