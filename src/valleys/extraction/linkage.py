"""From the plot to a dendrogram and back (Sander, Qin, Lu, Niu and Kovarsky 2003)."""

import numpy as np
from numpy.typing import ArrayLike

from valleys.extraction.checks import check_ordering
from valleys.extraction.mutual import mutual_plot
from valleys.extraction.threshold import LARGEST
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.space.metric import Metric


def linkage(ordering: Ordering, *, mutual: bool = False) -> Floats:
    """Return the dendrogram of the plot as a SciPy linkage matrix.

    Two rows join at the highest bar between them, and the leaves lie in the order of the plot.
    SciPy cannot draw an infinite height, so parts that never join do so at twice the largest of
    ``max_eps`` and the finite heights.

    Parameters
    ----------
    ordering : Ordering
    mutual : bool, default=False
        Give the dendrogram of HDBSCAN* instead, in which no row joins below its core distance.

    Returns
    -------
    ndarray of shape (n_rows - 1, 4)
        Each merge's two parts, its height and its number of rows. The leaves are row numbers.

    Examples
    --------
    >>> import valleys
    >>> valleys.extract.linkage(valleys.optics([[0], [10], [1], [12]], min_samples=2))
    array([[0., 2., 1., 2.],
           [1., 3., 2., 2.],
           [4., 5., 9., 4.]])
    """
    check_ordering(ordering)
    if mutual:
        bars, _, rows, _ = mutual_plot(ordering)
    else:
        bars, rows = ordering.plot, ordering.order
    merges = _argsort(bars[1:]) + 1
    matrix = np.empty((len(merges), 4))
    _join(merges, np.arange(len(rows)), rows.astype(np.intp), matrix)
    heights = bars[merges]
    finite = np.append(heights[: heights.searchsorted(np.inf)][-1:], ordering.max_eps)
    apart = min(2 * float(finite[finite < np.inf].max(initial=0)), LARGEST)
    matrix[:, 2] = np.minimum(heights, apart or 1)
    return matrix


def from_linkage(matrix: ArrayLike) -> Ordering:
    """Turn a dendrogram into a reachability plot, to draw or to extract clusters from.

    Parameters
    ----------
    matrix : array of shape (n_rows - 1, 4)
        A SciPy linkage matrix in which no merge is lower than one of its parts.

    Returns
    -------
    Ordering
        The leaves from left to right, each at the height at which it joins the one before, which
        is its predecessor. A dendrogram has no core distances, so ``min_samples`` is 1.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.extract.from_linkage([[0, 2, 1, 2], [1, 3, 2, 2], [4, 5, 9, 4]])
    >>> ordering.order, ordering.plot
    (array([0, 2, 1, 3]), array([inf,  1.,  9.,  2.]))
    """
    parts, heights = _check_linkage(matrix)
    count = len(parts) + 1
    starts = np.zeros(2 * count - 1, np.intp)
    _lay_out(parts, np.ones_like(starts), starts)
    order, bars = np.empty(count, np.intp), np.full(count, np.inf)
    positions = starts[:count]
    order[positions], bars[starts[parts[:, 1]]] = np.arange(count), heights
    return Ordering(
        order=order,
        reachability=bars[positions],
        core_distances=np.zeros(count),
        predecessor=np.where(np.isinf(bars), -1, np.roll(order, 1))[positions],
        border_distances=np.full(count, np.inf),
        border_source=np.full(count, -1),
        min_samples=1,
        metric=Metric("precomputed"),
        algorithm="from_linkage",
    )


def _argsort(heights: Floats) -> Integers:
    """Sort stably. Two of NumPy's vectorised sorts are quicker than its stable one."""
    indices = np.argsort(heights)
    rising = heights[indices]
    ties = np.cumsum(rising != np.roll(rising, 1)) * len(heights)
    return np.sort(ties + indices) - ties


def _check_linkage(matrix: ArrayLike) -> tuple[Integers, Floats]:
    """Return each merge's two parts and its height."""
    try:
        merges = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError("A linkage matrix is a table of numbers, as SciPy returns it.") from error
    if merges.shape[1:] != (4,):
        raise ValueError(f"A linkage matrix has 4 columns, but this has the shape {merges.shape}.")
    count, parts, heights = len(merges) + 1, merges[:, :2], merges[:, 2]
    uses_each_once = np.array_equal(np.sort(parts, axis=None), np.arange(2 * len(merges)))
    if not uses_each_once or (parts >= count + np.arange(len(merges))[:, None]).any():
        raise ValueError("A linkage matrix must merge each row, and each earlier merge, once.")
    indices = parts.astype(np.intp, order="C")
    wrong = ~(heights[:, None] >= np.append(np.zeros(count), heights)[indices])
    if wrong.any():
        merge = np.argwhere(wrong)[0, 0]
        raise ValueError(
            f"Merge {merge} has the height {heights[merge]:g}. A height must be at least 0, and at "
            "least that of each part, which centroid and median linkage do not ensure."
        )
    return indices, heights


@kernel
def _join(merges: Integers, other_end: Integers, names: Integers, matrix: Floats) -> None:
    """Join the blocks on both sides of each bar. A block is known by its two end positions."""
    for merge in range(len(merges)):
        position = merges[merge]
        first, last = other_end[position - 1], other_end[position]
        matrix[merge, 0], matrix[merge, 1] = names[position - 1], names[position]
        matrix[merge, 3] = last - first + 1
        other_end[first], other_end[last] = last, first
        names[first] = names[last] = len(names) + merge


@kernel
def _lay_out(parts: Integers, sizes: Integers, starts: Integers) -> None:
    """Find the position of the leftmost leaf of each leaf and merge."""
    count = len(parts) + 1
    for merge in range(len(parts)):
        sizes[count + merge] = sizes[parts[merge, 0]] + sizes[parts[merge, 1]]
    for merge in range(len(parts) - 1, -1, -1):
        left, right = parts[merge, 0], parts[merge, 1]
        starts[left], starts[right] = starts[count + merge], starts[count + merge] + sizes[left]
