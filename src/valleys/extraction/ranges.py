"""Clusters that the user picked from the plot by eye."""

from typing import Any

import numpy as np

from valleys.extraction.checks import check_ordering
from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.spans import from_spans
from valleys.extraction.tree import look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Integers


def ranges(ordering: Ordering, spans: Any) -> Clustering:
    """Make a cluster of each given span of the plot.

    Parameters
    ----------
    ordering : Ordering
    spans : sequence of (start, stop)
        Positions in the plot, ``stop`` excluded as in a slice. One span may lie inside another,
        which then keeps the rest of its rows, but two may not overlap in part. A list of spans in
        the place of one makes one cluster of them all.

    Returns
    -------
    Clusters
        The labels count the entries of ``spans`` in the order given.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [10], [1], [11], [50]], min_samples=2)
    >>> valleys.extract.ranges(ordering, [(0, 2), (2, 4)]).labels
    array([ 0,  1,  0,  1, -1])
    >>> valleys.extract.ranges(ordering, [[(0, 2), (4, 5)], (2, 4)]).labels
    array([0, 1, 0, 1, 0])
    """
    check_ordering(ordering, allow_levels=True)
    groups = _check_groups(spans)
    pairs = _check_spans(np.concatenate([np.empty((0, 2), np.intp), *groups]), len(ordering))
    clusters = _one_for_each(ordering, pairs)
    if len(groups) == len(pairs):
        return clusters
    owners = np.repeat(np.arange(len(groups)), [*map(len, groups)])
    parameters = {"spans": [group.tolist() for group in groups]}
    return from_labels(ordering, look_up(owners, clusters.labels), "ranges", parameters)


def _one_for_each(ordering: Ordering, pairs: Integers) -> Clustering:
    clusters = from_spans(
        ordering, pairs, "ranges", {"spans": pairs.tolist()}, labels=np.arange(len(pairs))
    )
    tree = clusters.tree
    # A span that crosses others is nested like a sibling of one of them.
    siblings = np.argsort(tree.parent, kind="stable")
    left, right = siblings[:-1], siblings[1:]
    crossing = (tree.parent[left] == tree.parent[right]) & (tree.start[right] < tree.stop[left])
    if crossing.any():
        one, other = (pairs[tree.label[side[crossing][0]]].tolist() for side in (left, right))
        raise ValueError(
            f"The spans {tuple(one)} and {tuple(other)} overlap in part. A span excludes its stop."
        )
    empty = np.bincount(clusters.labels + 1, minlength=len(pairs) + 1)[1:] == 0
    if empty.any():
        raise ValueError(
            f"The span {tuple(pairs[empty][0].tolist())} has no row of its own: it is given twice, "
            "or the spans inside it take all of its rows."
        )
    return clusters


def _check_groups(spans: Any) -> list[Integers]:
    """Return each cluster's spans, as rows."""
    message = (
        "spans must be a sequence of (start, stop) pairs of whole numbers, or of lists of them."
    )
    try:
        groups = [np.asarray(entry) for entry in spans]
    except (TypeError, ValueError) as error:
        raise ValueError(message) from error
    for group in groups:
        if (
            group.shape[-1:] != (2,)
            or group.ndim > 2
            or group.dtype.kind not in "iu"
            or not group.size
        ):
            raise ValueError(message)
    return [group.reshape(-1, 2).astype(np.intp) for group in groups]


def _check_spans(pairs: Integers, count: int) -> Integers:
    start, stop = pairs.T
    wrong = (start < 0) | (start >= stop) | (stop > count)
    if wrong.any():
        raise ValueError(
            f"A span must be in the range 0 <= start < stop <= {count}, "
            f"not {tuple(pairs[wrong][0].tolist())}."
        )
    return pairs
