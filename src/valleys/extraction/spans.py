"""From spans of the plot to Clustering: their sizes, heights, nesting and labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valleys.extraction.clustering import Clustering
from valleys.extraction.sizes import span_sizes
from valleys.extraction.tree import Tree, look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import kernel


def from_spans(
    ordering: Ordering,
    spans: Integers,
    method: str,
    parameters: Mapping[str, Any],
    labels: Integers | None = None,
) -> Clustering:
    """Make clusters from (start, stop) pairs, each of which becomes a child of one around it.

    Each span gives its entry of ``labels`` to the rows for which it is the innermost. By default
    the spans that hold no other are labelled, from left to right, and all other rows are noise.
    """
    count = len(ordering)
    keys = spans[:, 0] * (count + 1) + (count - spans[:, 1])
    outer_first = np.unique(keys, return_index=True)[1]
    start, stop = spans[outer_first, 0], spans[outer_first, 1]
    parent, innermost = np.empty_like(start), np.empty(count, np.intp)
    _nest(start, stop, parent, innermost)
    if labels is None:
        # A span holds no other if all those that start later also stop later.
        later_stops = np.minimum.accumulate(np.append(stop, count + 1)[::-1])[::-1]
        leaves = np.flatnonzero(stop < later_stops[1:])
        label = np.full(len(start), -1)
        label[leaves] = label_disjoint(spans[outer_first[leaves]])
        # Spans can cross. A labelled one then keeps all of its rows.
        labelled = np.flatnonzero(label >= 0)
        owner = paint(spans[outer_first[labelled]], labelled, count)
        innermost = np.where(owner >= 0, owner, innermost)
    else:
        label = labels[outer_first]
    nodes = np.empty_like(innermost)
    nodes[ordering.order] = innermost
    tree = Tree(
        parent=parent,
        size=span_sizes(ordering.weights, ordering.order, start, stop),
        start=start,
        stop=stop,
        height=highest_bars(ordering.plot, start + 1, stop),
        label=label,
    )
    return Clustering(
        ordering=ordering,
        labels=look_up(label, nodes),
        tree=tree,
        nodes=nodes,
        method=method,
        parameters=parameters,
    )


def connected(ordering: Ordering, spans: Integers) -> Integers:
    """Drop the spans that reach across an infinite bar, and heavy rows that nothing reaches."""
    breaks = np.flatnonzero(np.isinf(ordering.plot))
    is_whole = breaks.searchsorted(spans[:, 0], "right") == breaks.searchsorted(spans[:, 1])
    first = ordering.order[spans[:, 0]]
    is_alone = np.isinf(ordering.reachability[first]) & np.isinf(ordering.core_distances[first])
    return spans[is_whole & ~is_alone]


def label_disjoint(spans: Integers) -> Integers:
    """Number each span that starts after the last numbered one, and give the others -1."""
    labels = np.empty(len(spans), np.intp)
    _label_disjoint(spans, labels)
    return labels


def paint(spans: Integers, values: Integers, count: int) -> Integers:
    """Return each of ``count`` positions' value, or -1, given disjoint spans from left to right."""
    runs = np.full(2 * len(spans) + 1, -1)
    runs[1::2] = values
    return np.repeat(runs, np.diff(spans.ravel(), prepend=0, append=count))


def highest_bars(bars: Floats, start: Integers, stop: Integers) -> Floats:
    """Return the highest bar in each span, or 0. Nested spans must not each read all of theirs."""
    highest = np.zeros(len(start))
    spans = np.arange(len(start))
    # Take the bars at odd ends, then pair up the rest and go on with a plot half as long.
    while len(unfinished := np.flatnonzero(start < stop)):
        spans, start, stop = spans[unfinished], start[unfinished], stop[unfinished]
        highest[spans] = np.maximum(highest[spans], np.maximum(bars[start], bars[stop - 1]))
        start, stop = (start + 1) >> 1, stop >> 1
        bars = np.maximum(bars[:-1:2], bars[1::2])
    return highest


@kernel
def _label_disjoint(spans: Integers, labels: Integers) -> None:
    count = free = 0
    for span in range(len(spans)):
        labels[span] = -1
        if spans[span, 0] >= free:
            labels[span], free = count, spans[span, 1]
            count += 1


@kernel
def _nest(start: Integers, stop: Integers, parent: Integers, innermost: Integers) -> None:
    """Find each span's parent and each position's innermost span. Outer spans come first."""
    current, upcoming = -1, 0
    for position in range(len(innermost)):
        while upcoming < len(start) and start[upcoming] == position:
            while current >= 0 and stop[current] < stop[upcoming]:
                current = parent[current]
            parent[upcoming], current = current, upcoming
            upcoming += 1
        while current >= 0 and stop[current] <= position:
            current = parent[current]
        innermost[position] = current
