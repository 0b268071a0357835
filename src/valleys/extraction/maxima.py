"""The cluster tree of the plot's local maxima (Sander, Qin, Lu, Niu and Kovarsky 2003)."""

from typing import NamedTuple

import numpy as np

from valleys.extraction.checks import check_number, check_ordering, check_size
from valleys.extraction.clustering import Clustering
from valleys.extraction.sizes import Scales, is_large, scales_for, total_size
from valleys.extraction.spans import connected, from_spans
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import inline, kernel
from valleys.space.checks import check_count


class Plot(NamedTuple):
    """The bars, with the sum of the finite ones before each position."""

    bars: Floats
    sums: Floats
    errors: Floats  # What rounding took from the sums: one huge bar must not drown all later ones.


class Nodes(NamedTuple):
    """The tree as it grows. Node 0 is the root, and the peak j adds 2j + 1 and 2j + 2."""

    spans: Integers
    kept: Flags
    can_split: Flags


class Peaks(NamedTuple):
    """The local maxima from left to right, and which of them have split a node so far."""

    positions: Integers
    by_height: Integers
    splits: Integers  # A Fenwick tree that gives the last split before a peak, counted from 1.
    right_of: Integers  # The node that now starts at each split; entry 0 is for the plot's start.


def maxima(
    ordering: Ordering,
    ratio: float = 0.75,
    *,
    min_cluster_size: float | None = None,
    window: int | None = None,
    similar: float = 0.9,
) -> Clustering:
    """Split the plot at its peaks, highest first, where both sides lie well below the peak.

    Parameters
    ----------
    ordering : Ordering
    ratio : float, default=0.75
        A peak splits its cluster if each side's mean height is at most this share of its own.
    min_cluster_size : float, optional
        At least 2. By default 0.5% of the rows, and at least 5.
    window : int, optional
        A peak has no higher bar within this many positions. By default as many as a cluster of
        ``min_cluster_size`` takes up on average.
    similar : float, default=0.9
        A split that reaches this share of the one above it gives siblings, not children.

    Returns
    -------
    Clusters
        The tree's leaves give the labels. A plot that never splits is one cluster, but no
        cluster reaches across an infinite bar.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
    >>> valleys.extract.maxima(ordering, min_cluster_size=3).labels
    array([0, 0, 0, 1, 1, 1])
    """
    check_ordering(ordering)
    ratio = check_number("ratio", ratio, 0, 1, "(]")
    similar = check_number("similar", similar, 0, 1, "(]")
    count, total = len(ordering), total_size(ordering)
    min_cluster_size = check_size(min_cluster_size, max(5, int(np.ceil(total / 200))))
    if window is None:
        window = int(np.ceil(min(count, count * min_cluster_size / max(total, 1))))
    window = check_count("window", window)

    bars = ordering.plot
    peaks = _find_peaks(bars, min(window, count))
    scales = scales_for(ordering.weights, ordering.order, min_cluster_size)
    room = 2 * len(peaks.positions) + 1
    nodes = Nodes(np.empty((room, 2), np.intp), np.zeros(room, bool), np.zeros(room, bool))
    nodes.spans[0] = 0, count
    nodes.kept[0] = nodes.can_split[0] = is_large(scales, 0, count)
    _split(_with_sums(bars), peaks, (float(ratio), float(similar)), scales, nodes)
    parameters = {
        "ratio": ratio,
        "min_cluster_size": min_cluster_size,
        "window": window,
        "similar": similar,
    }
    return from_spans(ordering, connected(ordering, nodes.spans[nodes.kept]), "maxima", parameters)


def _find_peaks(bars: Floats, window: int) -> Peaks:
    from scipy.ndimage import maximum_filter1d  # It takes a fifth of a second to import.

    inner = bars[1:]
    highest = maximum_filter1d(inner, 2 * window + 1, mode="constant")
    positions = 1 + np.flatnonzero(np.isinf(inner) | ((inner > bars[:-1]) & (inner == highest)))
    by_height = np.argsort(-bars[positions], kind="stable")
    return Peaks(positions, by_height, *np.zeros((2, len(positions) + 1), np.intp))


def _with_sums(bars: Floats) -> Plot:
    finite = np.where(np.isinf(bars), 0, bars)
    sums = np.cumulative_sum(finite, include_initial=True)
    return Plot(bars, sums, np.cumulative_sum(finite - np.diff(sums), include_initial=True))


@kernel
def _split(
    plot: Plot, peaks: Peaks, shares: tuple[float, float], scales: Scales, nodes: Nodes
) -> None:
    """Offer each peak, highest first, to the node that it lies in."""
    ratio, similar = shares
    for peak in peaks.by_height:
        before = _last_split(peaks.splits, peak)
        node, position = peaks.right_of[before], peaks.positions[peak]
        if not nodes.can_split[node]:
            continue
        start, stop, height = nodes.spans[node, 0], nodes.spans[node, 1], plot.bars[position]
        if max(_mean(plot, start + 1, position), _mean(plot, position + 1, stop)) > ratio * height:
            continue
        nodes.can_split[node] = False
        left, right = 2 * peak + 1, 2 * peak + 2
        for side, low, high in ((left, start, position), (right, position, stop)):
            nodes.spans[side, 0], nodes.spans[side, 1] = low, high
            nodes.kept[side] = nodes.can_split[side] = is_large(scales, low, high)
        if node > 0 and (nodes.kept[left] or nodes.kept[right]):
            made_at = plot.bars[peaks.positions[(node - 1) // 2]]
            nodes.kept[node] = height < similar * made_at
        peaks.right_of[before], peaks.right_of[peak + 1] = left, right
        _add_split(peaks.splits, peak + 1)


@inline
def _mean(plot: Plot, start: int, stop: int) -> float:
    total = (plot.sums[stop] - plot.sums[start]) + (plot.errors[stop] - plot.errors[start])
    return total / max(1, stop - start)


@inline
def _last_split(splits: Integers, index: int) -> int:
    last = 0
    while index > 0:
        last = max(last, splits[index])
        index &= index - 1
    return last


@inline
def _add_split(splits: Integers, split: int) -> None:
    index = split
    while index < len(splits):
        splits[index] = max(splits[index], split)
        index += index & -index
