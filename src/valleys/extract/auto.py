"""The default: clusters with no parameter to choose."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import valleys
from valleys.extract.background import find_noise
from valleys.extract.clusters import Clusters, from_labels
from valleys.extract.condensed import condense
from valleys.extract.relief import Relief, read_relief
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
        By default the number of rows to the power 0.3, but from 4 to 20, times their mean weight.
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
    (array([100, 200]), 6)
    """
    if min_samples is None:
        min_samples = choose_min_samples(count_rows(X), sample_weight)
    return auto(valleys.optics(X, min_samples, sample_weight=sample_weight, **options))


def choose_min_samples(n_rows: int, weights: ArrayLike | None = None) -> int:
    """Return the ``min_samples`` that ``cluster`` uses for this many rows."""
    # More neighbours smooth the plot, but blur narrow gaps. Past 20 they cost more than they give.
    neighbours = min(max(4, n_rows**0.3), 20, n_rows)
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
    tree = condense(ordering)
    connected = np.isfinite(tree.exits)
    if not connected.any():
        return from_labels(ordering, np.full(len(ordering), -1), "auto", {})
    relief = read_relief(ordering)
    kept = real_valleys(tree, relief)
    kept[0] = not kept.any()
    parent = look_up(number(kept), look_up(nearest_marked(tree.parent, kept), tree.parent[kept]))
    is_leaf = np.bincount(parent + 1, minlength=len(parent) + 1)[1:] == 0
    start, stop = tree.start[kept], tree.stop[kept]
    labels = _label_rows(ordering, relief, connected, start, stop, is_leaf)

    # The leaves below a node have consecutive labels.
    before = np.cumulative_sum(np.bincount(labels + 1, ordering.weights)[1:], include_initial=True)
    first, last = np.searchsorted(start[is_leaf], [start, stop])
    return Clusters(
        ordering=ordering,
        labels=labels,
        tree=Tree(
            parent=parent,
            size=before[last] - before[first],
            start=start,
            stop=stop,
            height=tree.height[kept],
            label=number(is_leaf),
        ),
        nodes=look_up(np.flatnonzero(is_leaf), labels),
        method="auto",
    )


def _label_rows(
    ordering: Ordering,
    relief: Relief,
    connected: Flags,
    start: Integers,
    stop: Integers,
    is_leaf: Flags,
) -> Integers:
    count = len(ordering)
    entry = start[is_leaf]
    np.minimum.at(entry, np.searchsorted(entry, start), start)
    entry[0] = 0
    in_order = paint(np.column_stack([entry, stop[is_leaf]]), np.arange(len(entry)), count)
    in_valley = in_order >= 0
    _inherit(relief.previous, in_order)
    in_order = in_order.clip(0)
    labels = np.empty(count, np.intp)
    labels[ordering.order] = in_order
    source = ordering.border_source
    labels = np.where(connected, labels, -1)
    labels = np.where(source >= 0, labels[source], labels)
    labels[ordering.order[find_noise(relief, in_order, in_valley)]] = -1
    return labels


@kernel
def _inherit(previous: Integers, labels: Integers) -> None:
    """Give each position that has no label that of its predecessor."""
    for position in range(len(labels)):
        if labels[position] < 0 and previous[position] >= 0:
            labels[position] = labels[previous[position]]
