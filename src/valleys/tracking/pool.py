"""Earlier and later rows in one graph of neighbours, in which a two-sample test finds what changed.

If both come from one source, a row's neighbours are earlier or later ones by chance alone
(Schilling 1986, Henze 1988). Where one sample far outnumbers its share, the data has changed.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc

from valleys.auto.distinct import find_distinct
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.space.space import Space

NEIGHBOURS = 8  # From 4 to 10 find as many rows of new classes.
_SMOOTHING_STEPS = 3
# A region has changed if it has so many times the rows that the other sample predicts.
EXCESS = 2.2
# Of the tests. Since neighbours share their counts, false changes are far rarer than this.
LEVEL = 0.003


class Sample(NamedTuple):
    """One of the two samples in the pool."""

    node_of_row: Integers
    counts: Floats  # By node: its rows in this sample.

    def by_node(self, labels: Integers) -> Integers:
        """Give each node the label of its rows, and -1 if it has none. Copies have one label."""
        found = np.full(len(self.counts), -1)
        np.maximum.at(found, self.node_of_row, labels)
        return found


@dataclass(frozen=True, eq=False)
class Pool:
    """Each distinct row is a node, whose ``neighbours`` start with itself."""

    earlier: Sample
    later: Sample
    neighbours: Integers

    def vote(self, voters: Sample, labels: Integers) -> tuple[Integers, Floats, Floats]:
        """Return the commonest label among each node's neighbours of one sample.

        With it come its votes and all votes. A node that is in that sample keeps its own label.
        """
        ballots, weights = labels[self.neighbours], (voters.counts > 0)[self.neighbours] * 1.0
        weights[:, 0] *= self.neighbours.shape[1] ** 2
        votes = np.zeros_like(weights)
        for slot in range(ballots.shape[1]):
            votes += (ballots == ballots[:, [slot]]) * weights[:, [slot]]
        nodes, best = np.arange(len(votes)), (votes * (weights > 0)).argmax(axis=1)
        total = weights.sum(axis=1)
        return np.where(total > 0, ballots[nodes, best], -1), votes[nodes, best], total


class Comparison:
    """Where one sample of a pool has more rows than the other predicts."""

    def __init__(self, pool: Pool, own: Sample, other: Sample) -> None:
        self.counts, totals = own.counts, own.counts + other.counts
        self.usual_odds = other.counts.sum() / own.counts.sum()
        # A row is no neighbour of itself. A pile next door counts as no more than the node's own.
        weights = np.minimum(totals[:, None] / totals[pool.neighbours], 1)
        others = (weights * other.counts[pool.neighbours]).sum(axis=1)
        self.shares = others / ((weights * totals[pool.neighbours]).sum(axis=1) - 1).clip(1)

        is_edge = (own.counts > 0)[pool.neighbours] & (own.counts > 0)[:, None]
        ends = is_edge.nonzero()[0], pool.neighbours[is_edge]
        edges = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(len(totals),) * 2)
        self.edges, smooth = edges + edges.T, self.shares
        degrees = (self.edges @ own.counts).clip(1)
        # The fewer the others are, the farther one must look to meet enough of them.
        for _ in range(round(_SMOOTHING_STEPS * np.clip(1 / self.usual_odds, 1, 10))):
            smooth = self.edges @ (smooth * own.counts) / degrees
        self.excess = np.where(own.counts > 0, self.usual_odds * (1 - smooth) / (smooth + 1e-9), 0)

    def regions(self, groups: Integers, growth: Any = 1.0) -> Integers:
        """Label the connected regions within groups whose excess is significant; else -1.

        ``growth`` is the excess at each node that is explained already.
        """
        is_in: Flags = (self.excess > EXCESS * growth) & (groups >= 0)
        edges = self.edges.tocoo()
        is_kept = is_in[edges.row] & is_in[edges.col] & (groups[edges.row] == groups[edges.col])
        links = (edges.data[is_kept], (edges.row[is_kept], edges.col[is_kept]))
        regions = connected_components(sparse.csr_array(links, shape=edges.shape), False)[1]
        regions = np.where(is_in, regions, -1)
        rows = np.bincount(regions + 1, self.counts)[1:]

        def mean(values: Any) -> Floats:
            return np.bincount(regions + 1, self.counts * values)[1:] / rows.clip(1)

        shares, odds = mean(self.shares), self.usual_odds / mean(growth).clip(1)
        chances = chance_of_so_few(rows * shares / (1 - shares).clip(1e-9), rows, odds)
        # As in a scan statistic, a region is one of as many as would fit into the data.
        is_real = chances < LEVEL * rows / self.counts.sum()
        return np.where(np.append(is_real, False)[regions], regions, -1)


def chance_of_so_few(few: Any, many: Any, odds: Any) -> Any:
    """The binomial chance of at most ``few`` rows of a sample, at these odds, beside ``many``."""
    return np.where(many > 0, betainc(np.maximum(many, 1e-9), few + 1, 1 / (1 + odds)), 1)


def make_pool(earlier: Any, later: Space, job: Job, approximate: bool) -> Pool:
    """Pool some points with those of a space, under its metric."""
    stack = sparse.vstack if later.is_sparse else np.concatenate
    space = Space(stack([earlier, later.points]), later.metric)
    distinct, first = find_distinct(space, job), earlier.shape[0]
    nodes = np.arange(len(distinct.rows))
    neighbours = nodes[:, None]
    if count := min(NEIGHBOURS, len(nodes) - 1):
        search = choose_search(replace(space, points=space.points[distinct.rows]), job, approximate)
        neighbours = np.column_stack([nodes, nearest_rows(search, count, None)[1]])
    samples = [
        Sample(rows, np.bincount(rows, minlength=len(nodes)).astype(float))
        for rows in np.split(distinct.of_rows, [first])
    ]
    return Pool(samples[0], samples[1], neighbours)
