"""The default: clusters with no parameter to choose."""

from dataclasses import replace
from typing import Any

import numpy as np

from valleys.extract.background import find_noise
from valleys.extract.checks import check_ordering
from valleys.extract.clusters import Clusters, from_labels
from valleys.extract.condensed import Condensed, condense_plot
from valleys.extract.mutual import mutual_plot
from valleys.extract.relief import read_relief, typical_weight
from valleys.extract.significance import real_valleys
from valleys.extract.spans import paint
from valleys.extract.tree import Tree, look_up, nearest_marked, number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.space.checks import is_sparse


def default_min_samples(points: Any, weights: Floats | None = None) -> int:
    """Return the ``min_samples`` that ``cluster`` uses for these checked points."""
    weight, copies = typical_weight(weights), _typical_copies(points)
    n_rows = points.shape[0] if weights is None else min(len(weights), weights.sum() / weight)
    # More neighbours smooth the plot, but blur narrow gaps. Past 20 they cost more than they give.
    neighbours = min(max(4, 0.75 * (n_rows / copies) ** (1 / 3)), 20, n_rows / 3)
    # Copies say nothing new about the density, but a few piles of them must remain apart.
    rows = max(neighbours, min(neighbours * copies, n_rows / 20), min(2, n_rows))
    if weights is None:
        return round(rows)
    if rows * weight <= 0.5:
        raise ValueError(
            f"A weight counts copies of its row, and these average only {weights.mean():.3g}. "
            "Divide sample_weight by its mean."
        )
    return min(round(rows * weight), max(1, int(weights.sum())))


def _typical_copies(points: Any) -> float:
    """Return how often the median distinct row occurs. One huge pile does not sway that."""
    mix = np.random.default_rng(0).random(points.shape[1]) / points.shape[1]
    # Equal rows have equal sums, and others hardly ever. Unlike BLAS, einsum adds all rows alike.
    sums = points @ mix if is_sparse(points) else np.einsum("ij,j->i", points, mix)
    # A precomputed matrix can hold inf. As NaN, such sums all count as distinct.
    sums = np.asarray(np.where(np.isinf(sums), np.nan, sums))
    return float(np.median(np.unique_counts(sums).counts))


def auto(ordering: Ordering) -> Clusters:
    """Take as clusters the innermost valleys that are deeper than chance would make them.

    The rows on the slopes above a valley join it, unless they are far sparser. Data with no
    significant split is one cluster.

    Parameters
    ----------
    ordering : Ordering

    Returns
    -------
    Clusters
        The tree has the significant splits only, and its leaves are the clusters.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.r_[0:20, 100:120, 1000].reshape(-1, 1)
    >>> valleys.extract.auto(valleys.optics(X, min_samples=4))
    <Clusters by auto(): 2 clusters and 1 noise row among 41 rows>
    """
    check_ordering(ordering)
    # Chance often leaves a few rows close together, so that a wide gap sets them apart.
    fewest = min(5, len(ordering) // 3) * typical_weight(ordering.weights)
    mutual = mutual_plot(ordering)
    condensed = condense_plot(ordering, mutual, max(2, ordering.min_samples, fewest))
    if np.isinf(condensed.exits).all():
        return from_labels(ordering, np.full(len(ordering), -1), "auto", {})
    relief = read_relief(condensed, mutual)
    tree = _pruned(condensed, real_valleys(condensed, relief))
    leaves = np.flatnonzero(tree.label >= 0)
    labels = _basins(condensed, tree)
    labels[find_noise(relief, labels, tree.start[leaves], tree.stop[leaves])] = -1

    # The leaves below a node have consecutive labels.
    before = np.cumulative_sum(np.bincount(labels + 1, ordering.weights)[1:], include_initial=True)
    first, last = np.searchsorted(tree.start[leaves], [tree.start, tree.stop])
    return Clusters(
        ordering=ordering,
        labels=labels,
        tree=replace(tree, size=before[last] - before[first]),
        nodes=look_up(leaves, labels),
        method="auto",
    )


def _pruned(tree: Condensed, kept: Flags) -> Tree:
    """Return the tree of the kept nodes, or else of the root, with its leaves labelled."""
    kept[0] = not kept.any()
    parent = look_up(number(kept), look_up(nearest_marked(tree.parent, kept), tree.parent[kept]))
    return Tree(
        parent=parent,
        size=tree.size[kept],
        start=tree.start[kept],
        stop=tree.stop[kept],
        height=tree.height[kept],
        label=number(~np.isin(np.arange(len(parent)), parent)),
    )


def _basins(condensed: Condensed, tree: Tree) -> Integers:
    """Label each row by the leaf that it lies in, or on whose slopes."""
    ordering, is_leaf = condensed.ordering, tree.label >= 0
    # From the start of any node, and of the plot, the walk goes down into the next leaf.
    entry = tree.start[is_leaf]
    np.minimum.at(entry, np.searchsorted(entry, tree.start), tree.start)
    entry[0] = 0
    spans = np.column_stack([entry, tree.stop[is_leaf]])
    by_position = paint(spans, tree.label[is_leaf], len(ordering))
    labels = np.empty_like(by_position)
    labels[ordering.order] = by_position
    _inherit(ordering.order[by_position < 0], ordering.predecessor, labels)
    labels[np.isinf(condensed.exits)] = -1
    # A border point went to the valley that was visited first. Give it to the one that is nearest.
    return np.where(ordering.border_source < 0, labels, labels[ordering.border_source])


@kernel
def _inherit(rows: Integers, predecessor: Integers, labels: Integers) -> None:
    """Give each of these rows in turn the label of its predecessor."""
    for turn in range(len(rows)):
        if predecessor[rows[turn]] >= 0:
            labels[rows[turn]] = labels[predecessor[rows[turn]]]
