"""The default: clusters with no parameter to choose."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import valleys
from valleys.extract.background import find_noise
from valleys.extract.clusters import Clusters, from_labels
from valleys.extract.condensed import Condensed, condense
from valleys.extract.relief import read_relief
from valleys.extract.significance import real_valleys
from valleys.extract.spans import paint
from valleys.extract.tree import Tree, look_up, nearest_marked, number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Integers
from valleys.runtime.kernel import kernel
from valleys.space.checks import count_rows


def cluster(
    X: Any,
    min_samples: int | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    **options: Any,
) -> Clusters:
    """Cluster the rows of ``X``, choosing all parameters from the data.

    This is ``optics`` followed by ``extract.auto``.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        One row per point, or their distances if ``metric="precomputed"``.
    min_samples : int, optional
        By default 3/4 of the cube root of the number of rows, kept from 4 to 20, times their mean
        weight.
    sample_weight : array, optional
        The number of copies that each row counts as.
    **options
        The other options of ``optics``, such as ``metric``, ``max_eps`` and ``n_jobs``.

    Returns
    -------
    Clusters
        Its ``ordering`` serves every other method in ``extract``, with no refit.

    Examples
    --------
    >>> import numpy as np, valleys
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[100:] += 10
    >>> clusters = valleys.cluster(X)
    >>> np.bincount(clusters.labels), clusters.ordering.min_samples
    (array([100, 200]), 5)
    """
    if min_samples is None:
        min_samples = choose_min_samples(count_rows(X), sample_weight)
    return auto(valleys.optics(X, min_samples, sample_weight=sample_weight, **options))


def choose_min_samples(n_rows: int, weights: ArrayLike | None = None) -> int:
    """Return the ``min_samples`` that ``cluster`` uses for this many rows."""
    # More neighbours smooth the plot, but blur narrow gaps. Past 20 they cost more than they give.
    neighbours = min(max(4, 0.75 * n_rows ** (1 / 3)), 20, n_rows)
    return max(2, round(neighbours * (1 if weights is None else np.mean(weights))))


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
    condensed = condense(ordering)
    if np.isinf(condensed.exits).all():
        return from_labels(ordering, np.full(len(ordering), -1), "auto", {})
    relief = read_relief(condensed)
    tree = _pruned(condensed, real_valleys(condensed, relief))
    leaves = np.flatnonzero(tree.label >= 0)
    labels = _basins(condensed, tree, relief.previous)
    floors = relief.means(relief.bars, tree.start[leaves], tree.stop[leaves])
    labels[find_noise(relief, labels, floors)] = -1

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


def _basins(condensed: Condensed, tree: Tree, previous: Integers) -> Integers:
    """Label each row by the leaf that it lies in, or on whose slopes."""
    ordering, is_leaf = condensed.ordering, tree.label >= 0
    # From the start of any node, and of the plot, the walk goes down into the next leaf.
    entry = tree.start[is_leaf]
    np.minimum.at(entry, np.searchsorted(entry, tree.start), tree.start)
    entry[0] = 0
    spans = np.column_stack([entry, tree.stop[is_leaf]])
    by_position = paint(spans, tree.label[is_leaf], len(ordering))
    _inherit(previous, by_position)
    labels = np.empty_like(by_position)
    labels[ordering.order] = by_position
    labels[np.isinf(condensed.exits)] = -1
    # A border point went to the valley that was visited first. Give it to the one that is nearest.
    return np.where(ordering.border_source < 0, labels, labels[ordering.border_source])


@kernel
def _inherit(previous: Integers, labels: Integers) -> None:
    """Give each position that has no label that of its predecessor."""
    for position in range(len(labels)):
        if labels[position] < 0 and previous[position] >= 0:
            labels[position] = labels[previous[position]]
