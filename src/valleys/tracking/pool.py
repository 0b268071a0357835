"""Earlier and later rows in one graph of neighbours, in which a two-sample test finds what changed.

If both come from one source, a row's neighbours are earlier or later ones by chance alone
(Schilling 1986, Henze 1988). Where one sample far outnumbers its share, the data has changed.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc

from valleys.auto.distinct import find_distinct
from valleys.extraction.tree import number
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.space.space import Space

NEIGHBOURS = 8  # From 4 to 10 find as many rows of new classes.
_FARTHEST = 3  # A neighbour counts within so many times the radius of its own neighbourhood.
_SMOOTHING_STEPS = 3
# A region has changed if it has so many times the rows that the other sample predicts.
EXCESS = 2.2
LEVEL = 0.003  # Of the tests. Since neighbours share their counts, false changes are rarer still.


class Sample(NamedTuple):
    """One of the two samples in the pool. Its weights average 1."""

    node_of_row: Integers
    counts: Floats  # By node: the weight of its rows in this sample.
    squares: Floats  # The same for the squares of the weights.

    def by_node(self, labels: Integers) -> Integers:
        """Give each node the label of its rows, and -1 if it has none. Copies have one label."""
        found = np.full(len(self.counts), -1)
        np.maximum.at(found, self.node_of_row, labels)
        return found

    def effective_rows(self, groups: Integers, count: int) -> Floats:
        """How many independent rows each group is worth, by Kish's formula."""
        return ratio(sum_by(groups, self.counts, count) ** 2, sum_by(groups, self.squares, count))


@dataclass(frozen=True, eq=False)
class Pool:
    """Each distinct row is a node, whose ``neighbours`` start with itself."""

    earlier: Sample
    later: Sample
    neighbours: Integers
    is_near: Flags  # Beside those. A far row has nearest neighbours too, which say nothing of it.

    def vote(self, voters: Sample, labels: Integers) -> tuple[Integers, Floats, Floats]:
        """Return the commonest label among each node's neighbours of one sample.

        With it come its votes and all votes. A node that is in that sample keeps its own label.
        """
        ballots = labels[self.neighbours].T.astype(np.int32, order="C")
        weights = ((voters.counts > 0)[self.neighbours] & self.is_near).T.astype(
            np.uint8, order="C"
        )
        weights[0] *= 10 * len(ballots)
        votes = np.zeros_like(weights)
        for ballot, weight in zip(ballots, weights, strict=True):
            votes += (ballots == ballot) * weight
        best, nodes = (votes * (weights > 0)).argmax(axis=0), np.arange(len(labels))
        total = weights.sum(axis=0)
        return np.where(total > 0, ballots[best, nodes], -1), votes[best, nodes], total


class Comparison:
    """Where one sample of a pool has more rows than the other predicts."""

    def __init__(self, pool: Pool, own: Sample, other: Sample) -> None:
        self.own, self.usual_odds = own, other.counts.sum() / own.counts.sum()
        totals, self._nodes = own.counts + other.counts, np.flatnonzero(own.counts)
        counts, around = own.counts[self._nodes], pool.neighbours[self._nodes]
        is_near, beside = pool.is_near[self._nodes], totals[around]
        # A pile next door counts as no more than the node's own, and no row as its own neighbour.
        weights = np.minimum(beside[:, :1] / beside, 1) * is_near
        rows = (weights * beside).sum(axis=1) - own.squares[self._nodes] / counts
        smooth = ratio((weights * other.counts[around]).sum(axis=1), rows)
        self.shares, self.excess = np.zeros((2, len(totals)))
        self.shares[self._nodes] = smooth

        targets = number(own.counts > 0)[around]
        is_edge = is_near & (targets >= 0)
        starts, self._ends = np.append(0, is_edge.sum(axis=1).cumsum()), targets[is_edge]
        self._starts = is_edge.nonzero()[0]
        edges = sparse.csr_array((np.ones(len(self._ends)), self._ends, starts), (len(counts),) * 2)
        degrees = edges @ counts + edges.T @ counts
        # The fewer the others are, the farther one must look to meet enough of them.
        for _ in range(round(_SMOOTHING_STEPS * np.clip(1 / self.usual_odds, 1, 10))):
            smooth = (edges @ (smooth * counts) + edges.T @ (smooth * counts)) / degrees
        self.excess[self._nodes] = self.usual_odds * (1 - smooth) / (smooth + 1e-9)

    def regions(self, groups: Integers, growth: Any = 1.0) -> Integers:
        """Label the connected regions within groups whose excess is significant; else -1.

        ``growth`` is the excess at each node that is explained already.
        """
        regions = np.where(self.excess > EXCESS * growth, groups, -1)
        own, ends = regions[self._nodes], (self._starts, self._ends)
        is_kept = (own[ends[0]] == own[ends[1]]) & (own[ends[0]] >= 0)
        links = np.ones(np.count_nonzero(is_kept)), (ends[0][is_kept], ends[1][is_kept])
        count, found = connected_components(sparse.csr_array(links, (len(own),) * 2), False)
        regions[self._nodes] = np.where(own >= 0, found, -1)

        def mean(values: Any) -> Floats:
            counts = self.own.counts
            return ratio(sum_by(regions, counts * values, count), sum_by(regions, counts, count))

        rows, shares = self.own.effective_rows(regions, count), mean(self.shares)
        others, odds = (
            rows * shares / (1 - shares).clip(1e-9),
            self.usual_odds / mean(growth).clip(1),
        )
        # As in a scan statistic, a region is one of as many as would fit into the data.
        is_real = chance_of_so_few(others, rows, odds) < LEVEL * rows / self.own.counts.sum()
        return np.where(np.append(is_real, False)[regions], regions, -1)


def chance_of_so_few(few: Any, many: Any, odds: Any) -> Floats:
    """The binomial chance of at most ``few`` rows of a sample, at these odds, beside ``many``."""
    chances, is_due = np.ones(len(many)), many > 0
    shares = np.broadcast_to(1 / (1 + odds), len(many))
    chances[is_due] = betainc(many[is_due], few[is_due] + 1, shares[is_due])
    return chances


def sum_by(labels: Integers, values: Floats | None, count: int) -> Floats:
    """Add up the values, or count the rows, for each of so many labels."""
    return np.bincount(labels + 1, values, count + 1)[1 : count + 1].astype(float)


def ratio(values: Floats, wholes: Floats) -> Floats:
    return np.divide(values, wholes, out=np.zeros(len(values)), where=wholes > 1e-12)


def make_pool(earlier: Space, later: Space, job: Job) -> Pool:
    """Pool two spaces of one metric."""
    space = Space(stacked(earlier.points, later.points), later.metric)
    distinct = find_distinct(space, job)
    nodes = np.arange(len(distinct.rows))
    neighbours, distances = nodes[:, None], np.zeros((len(nodes), 1))
    if count := min(NEIGHBOURS, len(nodes) - 1):
        found = nearest_rows(choose_search(space.take(distinct.rows), job), count, None)
        distances, neighbours = np.hstack([distances, found[0]]), np.hstack([neighbours, found[1]])

    def sample(own: Space, rows: Integers) -> Sample:
        weights = np.ones(len(own)) if own.weights is None else own.weights / own.weights.mean()
        return Sample(rows, *(sum_by(rows, each, len(nodes)) for each in (weights, weights**2)))

    samples = map(sample, (earlier, later), np.split(distinct.of_rows, [len(earlier)]))
    is_near = distances <= _FARTHEST * distances[:, -1][neighbours]
    return Pool(next(samples), next(samples), neighbours, is_near)


def stacked(one: Any, other: Any) -> Any:
    return (sparse.vstack if sparse.issparse(other) else np.concatenate)([one, other])
