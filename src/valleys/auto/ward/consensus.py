"""The clusters on which the cuts of several layouts agree."""

from collections.abc import Sequence

import numpy as np

from valleys.auto.layout.forces import Positions
from valleys.auto.ward.borders import Nodes, to_nearest_centres
from valleys.auto.ward.components import find_microclusters
from valleys.auto.ward.dendrogram import join_leaves
from valleys.auto.ward.levels import on_plateau, score_levels
from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel


def find_consensus(
    nodes: Nodes, layouts: Sequence[Positions], job: Job
) -> tuple[Integers, Integers]:
    """Returns the nodes' clusters, and their micro-clusters in the first layout."""

    def cut(number: int, _: int) -> tuple[Integers, list[Integers]]:
        own = nodes._replace(points=layouts[number].astype(float))
        leaves = find_microclusters(nodes.neighbours, layouts[number])
        tree = join_leaves(own.points, leaves)
        splits = tree.splits()
        counts = on_plateau(score_levels(tree, splits, own, leaves))
        return leaves, [to_nearest_centres(own, tree.cut(splits[: n - 1])[leaves]) for n in counts]

    found = job.map(cut, len(layouts), 1)
    return majority_partition(np.vstack([cuts for _, cuts in found]).T), found[0][0]


def majority_partition(cuts: Integers) -> Integers:
    """Cluster the rows of a table whose columns are clusterings of them.

    The most frequent rows go first. Each joins the cluster that has claimed most of its labels, or
    founds one and claims them if more are still free. So a patch between clusters founds none.
    """
    mix = np.random.default_rng(0).integers(1 << 62, size=cuts.shape[1])
    _, firsts, items, sizes = np.unique(cuts @ mix, True, True, True)
    order = np.argsort(-sizes, kind="stable")
    labels, owners = np.empty(len(order), np.intp), np.full((cuts.shape[1], cuts.max() + 1), -1)
    _claim(cuts[firsts[order]], owners, labels)
    return labels[order.argsort()][items]


@kernel
def _claim(cuts: Integers, owners: Integers, labels: Integers) -> None:
    count = 0
    for item in range(len(cuts)):
        most, best = 0, -1
        for column in range(cuts.shape[1]):
            owner, votes = owners[column, cuts[item, column]], 0
            for other in range(cuts.shape[1]):
                votes += owners[other, cuts[item, other]] == owner
            if 2 * votes + (owner >= 0) > most:
                most, best = 2 * votes + (owner >= 0), owner
        if best < 0:
            best, count = count, count + 1
            for column in range(cuts.shape[1]):
                if owners[column, cuts[item, column]] < 0:
                    owners[column, cuts[item, column]] = best
        labels[item] = best
