"""From labels to Clustering: where each lies in the plot, and how they nest there."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.spans import highest_bars
from valleys.extraction.tree import Tree, look_up, number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Integers
from valleys.runtime.kernel import kernel


def nested(ordering: Ordering, labels: Integers, parameters: Mapping[str, Any]) -> Clustering:
    """Number the clusters from left to right, and join neighbours by the bars between them."""
    count, bars = int(labels.max()) + 1, ordering.plot
    if not count:
        return from_labels(ordering, labels, "auto", parameters)
    spans = np.zeros((count, 6), np.intp)
    _longest_runs(labels[ordering.order], spans)
    left_first = np.argsort(spans[:, 0])
    labels = look_up(np.argsort(left_first), labels)
    start, stop = spans[left_first, 0], spans[left_first, 1]
    stop = np.minimum(stop, np.append(start[1:], len(bars)))
    # A run can begin on the slope before its valley, so the bars are taken between the middles.
    middles = (start + stop + 1) // 2
    between = np.maximum.reduceat(np.append(bars, 0), middles)[:-1]
    height = highest_bars(bars, start + 1, stop)

    # The leaves come first, and then a node for each pair of neighbours.
    first, last = np.tile(np.arange(2 * count - 1), (2, 1))
    parent, rising = np.full(2 * count - 1, -1), np.argsort(between, kind="stable")
    _join_neighbours(rising, np.arange(count), first, last, parent)
    height = np.append(height, between)
    height = np.where(parent < 0, height, np.minimum(height, height[parent]))
    # The whole is no cluster unless it is the only one, and nothing spans an infinite bar.
    is_node = (np.arange(len(parent)) < count) | ((parent >= 0) & np.isfinite(height))
    nodes = np.flatnonzero(is_node)
    nodes = nodes[np.lexsort((-last[nodes], first[nodes]))]
    place = np.full(len(parent), -1)
    place[nodes] = np.arange(len(nodes))
    before = np.cumulative_sum(np.bincount(labels + 1, ordering.weights)[1:], include_initial=True)
    tree = Tree(
        parent=look_up(place, parent[nodes]),
        size=before[last[nodes] + 1] - before[first[nodes]],
        start=start[first[nodes]],
        stop=stop[last[nodes]],
        height=height[nodes],
        label=number(nodes < count),
    )
    return Clustering(
        ordering=ordering,
        labels=labels,
        tree=tree,
        nodes=look_up(place, labels),
        method="auto",
        parameters=parameters,
    )


@kernel
def _longest_runs(labels: Integers, spans: Integers) -> None:
    """Find for each label the span in which it most outnumbers the rest (Kadane's algorithm).

    A row of ``spans`` holds the best start, stop and lead, and then the current ones.
    """
    for position in range(len(labels)):
        if labels[position] >= 0:
            span = spans[labels[position]]
            span[5] -= position - span[4]
            if span[5] <= 0:
                span[3], span[5] = position, 0
            span[4], span[5] = position + 1, span[5] + 1
            if span[5] > span[2]:
                span[0], span[1], span[2] = span[3], span[4], span[5]


@kernel
def _join_neighbours(
    rising: Integers, top: Integers, first: Integers, last: Integers, parent: Integers
) -> None:
    """Join the runs of leaves on both sides of each bar. ``top`` holds at the ends of a run."""
    for left in rising:
        node, one, other = len(top) + left, top[left], top[left + 1]
        parent[one] = parent[other] = node
        first[node], last[node] = first[one], last[other]
        top[first[node]] = top[last[node]] = node
