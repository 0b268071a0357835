"""DBSCAN as a level cut through the plot (Ester et al. 1996; Ankerst et al. 1999)."""

import numpy as np

from valleys.extraction.checks import check_number, check_ordering
from valleys.extraction.clustering import Clustering
from valleys.extraction.sizes import span_sizes
from valleys.extraction.tree import Tree
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import where
from valleys.space.checks import check_count

LARGEST = float(np.finfo(float).max)  # An infinite bar stands above every cut, even one at inf.


def threshold(
    ordering: Ordering,
    eps: float | None = None,
    *,
    n_clusters: int | None = None,
    share: float | None = None,
) -> Clustering:
    """Cut the plot at one height, which gives DBSCAN's clusters with all their border points.

    Parameters
    ----------
    ordering : Ordering
    eps : float, optional
        DBSCAN's radius, from 0 to the ordering's ``max_eps``.
    n_clusters : int, optional
        Instead of ``eps``: cut in the middle of the widest range of heights that gives this many
        clusters. If there is none, the error names the counts that exist.
    share : float, optional
        Instead of ``eps``: cut at the lowest height at which this share of the rows, or of their
        weight, is in clusters. Those are the densest rows, so their clusters are the hot spots.

    Returns
    -------
    Clusters
        Numbered from left to right. ``parameters["eps"]`` is the height of the cut.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12], [25]], min_samples=3)
    >>> valleys.extract.threshold(ordering, eps=1).labels
    array([ 0,  0,  0,  1,  1,  1, -1])
    >>> valleys.extract.threshold(ordering, n_clusters=2).parameters
    {'eps': 4.5}
    >>> valleys.extract.threshold(ordering, share=1).parameters
    {'eps': 13.0}
    """
    check_ordering(ordering)
    if [eps is None, n_clusters is None, share is None].count(False) != 1:
        raise ValueError("threshold needs either eps or n_clusters or share, and only one.")
    if share is not None:
        eps = _height_holding(ordering, check_number("share", share, 0, 1, "(]"))
    if n_clusters is not None:
        eps = _height_for(ordering, check_count("n_clusters", n_clusters))
    eps = check_number("eps, which cannot exceed max_eps,", eps, 0, ordering.max_eps)

    labels, start, stop = cut(ordering.reachability, ordering.core_distances, ordering.order, eps)
    # The cut loses the border points that were visited before the core points near them.
    lost = np.flatnonzero((labels < 0) & (ordering.border_distances <= min(eps, LARGEST)))
    labels[lost] = labels[ordering.border_source[lost]]
    size = span_sizes(ordering.weights, ordering.order, start, stop)
    np.add.at(size, labels[lost], 1 if ordering.weights is None else ordering.weights[lost])
    tree = Tree(
        parent=np.full(len(start), -1),
        size=size,
        start=start,
        stop=stop,
        height=np.full(len(start), eps, dtype=float),
        label=np.arange(len(start)),
    )
    return Clustering(
        ordering=ordering,
        labels=labels,
        tree=tree,
        nodes=labels,
        method="threshold",
        parameters={"eps": eps},
    )


def cut(
    reachability: Floats, core_distances: Floats, order: Integers, eps: float
) -> tuple[Integers, Integers, Integers]:
    """Return the labels of the plain cut, as in scikit-learn, and its clusters' starts and stops.

    Each bar above the cut starts a run, which is a cluster if its first row is a core point.
    """
    eps = min(eps, LARGEST)
    labels, spans = np.empty(len(order), np.intp), np.empty((len(order) + 2, 2), np.intp)
    count = _label_runs(reachability > eps, core_distances <= eps, order, labels, spans)
    return labels, spans[1 : count + 1, 0].copy(), spans[1 : count + 1, 1].copy()


@kernel
def _label_runs(
    is_high: Flags, is_core: Flags, order: Integers, labels: Integers, spans: Integers
) -> int:
    """Return the number of clusters. Their spans follow a spare one, which noise writes to."""
    count, label = 0, -1
    for position in range(len(order)):
        row = order[position]
        label = where(is_high[row], where(is_core[row], count, -1), label)
        spans[count + 1, 0], spans[label + 1, 1] = position, position + 1
        labels[row], count = label, count + (label == count)
    return count


def _height_holding(ordering: Ordering, share: float) -> float:
    """Return the lowest height at which the clusters hold this share."""
    # From this height up, a row is a core point or a border point.
    heights = np.minimum(ordering.core_distances, ordering.border_distances)
    heights, weights = np.minimum(heights, ordering.reachability), ordering.weights
    level = share * (1 - 1e-12)  # In floats, 0.07 of 100 rows is a little more than 7.
    height = float(np.quantile(heights, level, method="inverted_cdf", weights=weights))
    if height == np.inf:
        most = np.average(np.isfinite(heights), weights=weights)
        raise ValueError(
            f"No height puts {100 * share:g}% of the rows in clusters. Within max_eps, "
            f"{np.floor(1000 * most) / 10:g}% can be."
        )
    return height


def _height_for(ordering: Ordering, n_clusters: int) -> float:
    """Return the middle of the widest range of heights that give ``n_clusters``."""
    # A row opens a cluster at each height from its core distance up to below its reachability.
    opens = np.flatnonzero(ordering.core_distances < ordering.reachability)
    births, deaths = np.sort(ordering.core_distances[opens]), np.sort(ordering.reachability[opens])
    # The count is right after j deaths and j + n_clusters births, until the next of either.
    ranges = max(0, len(opens) - n_clusters + 1)
    low = np.maximum(np.append(0, deaths)[:ranges], births[n_clusters - 1 :])
    high = np.minimum(deaths[:ranges], np.append(births, np.inf)[n_clusters:])
    found = np.flatnonzero(low < high)
    if not len(found):
        raise ValueError(f"No height gives {n_clusters} clusters. {_name_counts(births, deaths)}")
    # A birth and a death at one height, as when a cluster grows to the left, do not end a range.
    gaps = np.flatnonzero(high[found[:-1]] < low[found[1:]])
    low, high = low[found[np.append(0, gaps + 1)]], high[found[np.append(gaps, -1)]]
    high = np.minimum(high, ordering.max_eps)
    widest = np.argmax(high - low)
    middle = (low[widest] + high[widest]) / 2
    return float(middle if middle < high[widest] else low[widest])


def _name_counts(births: Floats, deaths: Floats) -> str:
    heights = np.union1d(births, deaths[deaths < np.inf])
    counts = np.unique(
        births.searchsorted(heights, "right") - deaths.searchsorted(heights, "right")
    )
    if not len(counts):
        return "There is no cluster at any height: no row is a core point within max_eps."
    runs = np.split(counts, np.flatnonzero(np.diff(counts) > 1) + 1)
    names = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    if len(names) > 40:
        names[30:-5] = ["..."]
    return f"The counts that exist are {', '.join(names)}."
