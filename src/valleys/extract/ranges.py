"""Clusters that the user picked from the plot by eye."""

import numpy as np
from numpy.typing import ArrayLike

from valleys.extract.checks import check_ordering
from valleys.extract.clusters import Clusters
from valleys.extract.spans import from_spans
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Integers


def ranges(ordering: Ordering, spans: ArrayLike) -> Clusters:
    """Make a cluster of each given span of the plot.

    Parameters
    ----------
    ordering : Ordering
    spans : sequence of (start, stop)
        Positions in the plot, ``stop`` excluded as in a slice. One span may lie inside another,
        which then keeps the rest of its rows, but two may not overlap in part.

    Returns
    -------
    Clusters
        The labels count the spans in the order given.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [10], [1], [11], [50]], min_samples=2)
    >>> valleys.extract.ranges(ordering, [(0, 2), (2, 4)]).labels
    array([ 0,  1,  0,  1, -1])
    """
    check_ordering(ordering, allow_levels=True)
    pairs = _check_spans(spans, len(ordering))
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


def _check_spans(spans: ArrayLike, count: int) -> Integers:
    message = "spans must be a sequence of (start, stop) pairs of whole numbers."
    try:
        pairs = np.asarray(spans)
    except ValueError as error:
        raise ValueError(message) from error
    if not pairs.size:
        return np.empty((0, 2), np.intp)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
        raise ValueError(message)
    start, stop = pairs.T
    wrong = (start < 0) | (start >= stop) | (stop > count)
    if wrong.any():
        raise ValueError(
            f"A span must be in the range 0 <= start < stop <= {count}, "
            f"not {tuple(pairs[wrong][0].tolist())}."
        )
    return pairs.astype(np.intp)
