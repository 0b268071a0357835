"""Which clusters are new, split, merged or gone.

Two fits of one source differ by chance. So a fresh fit is followed only where the rows themselves
have changed, and elsewhere the earlier clusters stay.
"""

from dataclasses import dataclass, field

import numpy as np

from valleys.extraction.overlap import cross_table, jaccard_pairs
from valleys.extraction.tree import look_up
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.tracking.pool import EXCESS, LEVEL, Comparison, Pool, chance_of_so_few, ratio, sum_by

_DECISIVE, _FEWEST_VOTES = 0.6, 2  # The share of the votes that overrules a prediction.
_TOUCHING = 0.2  # A region touches the clusters that hold this share of its clustered neighbours.
_SOME_EXCESS = 1.5
_GONE = 6  # A cluster has fallen by this factor, for some strays are always nearest to it.
_SAME = 0.7  # The Jaccard overlap at which a fresh cluster is an earlier one.


@dataclass
class Events:
    """What happened to the labels. Those from ``first_new`` on are the later rows' own."""

    first_new: int
    parents: list[int] = field(default_factory=list)  # By such a label: its origin, or -1.
    merged: dict[int, int] = field(default_factory=dict)  # Into which label each has gone.
    gone: list[int] = field(default_factory=list)

    @property
    def count(self) -> int:
        return self.first_new + len(self.parents)

    def add(self, parent: int = -1) -> int:
        self.parents.append(parent)
        return self.count - 1

    def renamed(self, labels: Integers) -> Integers:
        """Apply the merges, and make noise of what is gone."""
        targets = np.arange(self.count)
        targets[list(self.merged)], targets[self.gone] = list(self.merged.values()), -1
        return look_up(targets, labels)


def follow(
    pool: Pool, earlier: Integers, predicted: Integers, fresh: Integers, present: int, count: int
) -> tuple[Integers, Events]:
    """Label the later nodes. Of ``count`` earlier labels, the first ``present`` had rows."""
    voted, votes, total = pool.vote(pool.earlier, earlier)
    # A prediction rests on the last run alone, so along a chain of runs its errors would add up.
    # It never names a cluster that had no row in that run, for which any vote must do.
    is_enough = (votes >= _FEWEST_VOTES) | ((predicted < 0) & (voted >= present))
    labels = np.where(is_enough & (votes >= _DECISIVE * total), voted, predicted)
    labels[pool.later.counts == 0] = -1
    events, losses = Events(count), Comparison(pool, pool.earlier, pool.later)
    _follow_gains(pool, earlier, labels, fresh, losses, events)
    labels = events.renamed(labels)
    _split(pool, labels, fresh, np.unique(earlier[losses.regions(earlier) >= 0]), events)
    _find_gone(pool, events.renamed(earlier), labels, fresh, events)
    return events.renamed(labels), events


def _follow_gains(
    pool: Pool, earlier: Integers, labels: Integers, fresh: Integers, losses: Comparison,
    events: Events,
) -> None:  # fmt: skip
    """A region that gained rows joins clusters, or is part of one, or else is a new one."""
    gains, counts = Comparison(pool, pool.later, pool.earlier), pool.later.counts
    count, growth = events.first_new, _growth(earlier, labels, fresh, losses, events.first_new)
    if (regions := gains.regions(fresh, growth)).max() < 0:
        return
    regions = _widen(regions, fresh, gains.excess > _SOME_EXCESS * growth, counts)
    voted, _, votes = pool.vote(pool.later, fresh)
    # By label: the fresh cluster in which its earlier rows lie, and the rows that it left behind.
    homes = majority(earlier, voted, pool.earlier.counts * (votes > 0), count)
    vacated = (
        sum_by(earlier, pool.earlier.counts * (losses.excess > EXCESS), count) / gains.usual_odds
    )
    before = sum_by(earlier, pool.earlier.counts, count)
    for region, rows in enumerate(np.bincount(regions + 1, counts)[1:]):
        nodes = np.flatnonzero(regions == region)
        near = sum_by(labels[pool.neighbours[nodes][pool.is_near[nodes]]], None, count)
        hosts = np.flatnonzero(homes == fresh[nodes[0]])
        if len(hosts) > 1 and near[hosts].min() > _TOUCHING * near.sum():
            labels[nodes] = largest = int(hosts[before[hosts].argmax()])
            events.merged |= {each: largest for each in hosts.tolist() if each != largest}
            continue
        host = int(near.argmax()) if near.any() else next(iter(hosts), -1)
        is_beside = host in hosts or 2 * counts[nodes] @ (labels[nodes] == host) > rows
        has_moved = host >= 0 and is_beside and 2 * vacated[host] > rows
        labels[nodes] = host if has_moved else events.add()


def _growth(
    earlier: Integers, labels: Integers, fresh: Integers, losses: Comparison, count: int
) -> Floats:
    """By node, how far its cluster's share has risen. That is no new cluster.

    It is measured around the cluster's earlier rows, of which a new one beside it has few.
    """
    shares = sum_by(earlier, losses.own.counts * losses.shares, count)
    rises = (
        shares / (sum_by(earlier, losses.own.counts, count) - shares).clip(1) / losses.usual_odds
    )
    around = look_up(majority(fresh, labels, np.ones(len(fresh)), fresh.max() + 1), fresh)
    return np.append(rises.clip(1), 1)[np.where(labels < 0, around, labels)]


def _widen(regions: Integers, fresh: Integers, has_gained: Flags, counts: Floats) -> Integers:
    """Make one region of those that are most of a fresh cluster, and give it that one's border."""
    count = fresh.max() + 1
    is_most = 2 * sum_by(fresh, counts * (regions >= 0), count) > sum_by(fresh, counts, count)
    is_taken = np.append(is_most, False)[fresh] & has_gained
    regions = np.where(is_taken, regions.max() + 1 + fresh, regions)
    return np.unique(np.append(regions, -1), return_inverse=True)[1][:-1] - 1


def _split(
    pool: Pool, labels: Integers, fresh: Integers, thinned: Integers, events: Events
) -> None:
    """Where a cluster has lost a region, take each fresh cluster in it for a part."""
    counts, count = pool.later.counts, fresh.max() + 1
    owners, sizes = majority(fresh, labels, counts, count), sum_by(fresh, counts, count)
    for label in thinned.tolist():
        parts = np.flatnonzero(owners == label)
        for part in parts[np.argsort(-sizes[parts], kind="stable")][1:]:
            labels[(fresh == part) & ((labels == label) | (labels < 0))] = events.add(label)


def _find_gone(
    pool: Pool, earlier: Integers, labels: Integers, fresh: Integers, events: Events
) -> None:
    count, counts = events.first_new, pool.later.counts
    before, now = sum_by(earlier, pool.earlier.counts, count), sum_by(labels, counts, count)
    odds = counts.sum() / pool.earlier.counts.sum()
    rows = pool.earlier.effective_rows(earlier, count)
    chances = chance_of_so_few(rows * ratio(now, before), rows, odds)
    is_gone = (_GONE * now < odds * before) & (chances * count < LEVEL)
    is_gone &= ~np.isin(np.arange(count), majority(fresh, labels, counts, fresh.max() + 1))
    events.gone = [
        label for label in np.flatnonzero(is_gone).tolist() if label not in events.merged
    ]


def adopt_borders(labels: Integers, fresh: Integers, is_fixed: Flags) -> Integers:
    """Where a fresh cluster is much the same as a carried one, let it settle the border rows."""
    own, carried, overlaps = jaccard_pairs(fresh, labels, None)
    partners = np.full(fresh.max() + 2, -1)
    partners[own[overlaps > _SAME] + 1] = carried[overlaps > _SAME]
    is_free = ((labels < 0) | np.isin(labels, partners)) & ~is_fixed
    return np.where(
        is_free & ((fresh < 0) | (partners[fresh + 1] >= 0)), partners[fresh + 1], labels
    )


def majority(groups: Integers, labels: Integers, counts: Floats, count: int) -> Integers:
    """Return for each of so many groups the label of over half of its rows, or -1."""
    shared = cross_table(groups, labels, counts)
    found = np.full(max(count, groups.max() + 1) + 1, -1)
    is_most = 2 * shared.data > np.bincount(groups + 1, counts)[shared.row]
    found[shared.row[is_most]] = shared.col[is_most] - 1
    return found[1 : count + 1]
